"""One running server inside the broker: kept in step with the disk, and asked only once it is ready."""

import asyncio
import contextlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.core.processes.children import Processes
from workbench.tools.lsp.answers import files_in, merged
from workbench.tools.lsp.broker.capabilities import initialize_params
from workbench.tools.lsp.broker.client import Client, ServerDied
from workbench.tools.lsp.broker.file_changes import DELETED, FileChanges
from workbench.tools.lsp.broker.wire import Ask, Diagnose, ServerLaunch
from workbench.tools.lsp.documents import NOT_CHECKED, Declined, Json, Stamp, path_of, read_source, stamp_of
from workbench.tools.lsp.mentions import files_with

MAX_OPEN_FILES = 300
MAX_OPENED_MENTIONS = 200
MAX_ROUNDS = 10
# A server that names no version may publish in stages: its last word is the one before a silence.
QUIET_SECONDS = 0.15
SILENT_SECONDS = 6
SILENT_AGAIN_SECONDS = 1.5
_NOT_PLAIN_C = ("compile_commands.json", "compile_flags.txt", ".clangd", ".cc", ".cpp", ".cxx", ".m", ".mm")
_TSSERVER_SEVERITY = {"error": 1, "warning": 2}


@dataclass
class Document:
    text: str
    version: int
    # None while the text is not the disk's.
    stamp: Stamp | None
    published: list[Json] | None = None
    versioned: bool = False


class ServerConnection:
    def __init__(self, launch: ServerLaunch) -> None:
        self.launch = launch
        self.server = launch.server
        self.client = Client(launch, self._on_message)
        self.capabilities: Json = {}
        self.progress: dict[object, str] = {}
        self.complaint = ""
        self._libraries = list(map(stamp_of, launch.libraries))
        self._quiescent = not self.server.reports_status
        self._documents: dict[str, Document] = {}
        self._versions = itertools.count(1)
        self._news = asyncio.Event()
        # A list only while a command that we sent is running.
        self._offered_edits: list[Json] | None = None
        # What a server that publishes only changes last said of each file.
        self._standing: dict[str, list[Json]] = {}
        self._reports_clean_files, self._was_silent = self.server.indexes_on_open, False
        self._mentions: dict[str, list[str]] = {}
        self._watcher: FileChanges | None = None
        self.started = asyncio.ensure_future(self._start())

    @property
    def spent(self) -> bool:
        return bool(self.client.fault) or self._libraries != list(map(stamp_of, self.launch.libraries))

    @property
    def loading(self) -> bool:
        return not self._quiescent or bool(self.progress)

    async def _start(self) -> None:
        try:
            self._watcher = await asyncio.to_thread(FileChanges, self.launch.root)
            await self.client.start()
            answer = await self.client.request("initialize", initialize_params(self.launch))
            self.capabilities = answer["capabilities"]
            self.client.notify("initialized", {})
            if self.server.settings:
                self.client.notify("workspace/didChangeConfiguration", {"settings": self.server.settings})
        except (WorkbenchError, OSError) as error:
            self.client.fail(str(error))
        except (TypeError, KeyError):
            self.client.fail(f"{self.server.name} is not speaking the language server protocol.")

    async def stop(self) -> None:
        if not self.started.done():
            self.client.fail(f"{self.server.name} was stopped.")
        await asyncio.wait([self.started])
        await self.client.stop()
        if self._watcher:
            self._watcher.close()

    def _on_message(self, method: str, params: Json) -> Any:
        self._news.set()
        if method == "workspace/configuration":
            return [self._setting(item.get("section") or "") for item in params["items"]]
        if method == "workspace/workspaceFolders":
            return initialize_params(self.launch)["workspaceFolders"]
        if method == "workspace/applyEdit":
            if self._offered_edits is None:
                return {"applied": False, "failureReason": "Nobody asked for this edit."}
            self._offered_edits.append(params["edit"])
            return {"applied": True}
        if method == "textDocument/publishDiagnostics":
            document = self._documents.get(path := str(path_of(params["uri"])))
            if self.server.diagnostics == "changes":
                self._standing[path] = params["diagnostics"]
            elif not params["diagnostics"] and not self._was_silent:
                self._reports_clean_files = True
            if document and params.get("version") in (None, document.version):
                document.published = params["diagnostics"]
                document.versioned = params.get("version") is not None
        elif method == "$/progress" and isinstance(value := params.get("value"), dict):
            if value.get("kind") == "begin":
                self.progress[params["token"]] = str(value.get("title", ""))
            elif value.get("kind") == "end":
                self.progress.pop(params["token"], None)
        elif method == "experimental/serverStatus":
            self._quiescent = bool(params.get("quiescent"))
            self.complaint = str(params.get("message") or "") if params.get("health") == "error" else ""
        elif method == "window/showMessage" and params.get("type") == 1:
            self.complaint = str(params.get("message"))
        return None

    def _setting(self, section: str) -> Any:
        found: Any = self.server.settings
        for part in filter(None, section.split(".")):
            found = found.get(part) if isinstance(found, dict) else None
        if found is None and section == self.server.name:
            return self.server.initialization_options if self.server.reports_status else {}
        return found

    async def _until(self, condition: Callable[[], object]) -> None:
        while not condition():
            if self.client.fault:
                raise ServerDied(self.client.fault)
            self._news.clear()
            await self._news.wait()

    async def ready(self) -> None:
        if not self.started.done():
            await asyncio.wait([self.started])
        if self.client.fault:
            raise ServerDied(self.client.fault)

    async def ask(self, order: Ask) -> Any:
        await self._follow_disk()
        mentions = await self._mentioning(order.word)
        answer = await self._ask_with(order, mentions[:MAX_OPENED_MENTIONS])
        # A file outside any project is known only while it is open, so the rest get their turn.
        left, found_more = mentions[MAX_OPENED_MENTIONS:], False
        for _ in range(MAX_ROUNDS):
            known = files_in(answer) if left else set()
            if not (left := [path for path in left if path not in known]):
                return answer
            answer = merged(answer, await self._ask_with(order, left[:MAX_OPENED_MENTIONS]))
            left, found_more = left[MAX_OPENED_MENTIONS:], found_more or files_in(answer) != known
        if left and found_more:
            raise WorkbenchError(
                f"{order.word} is in {len(mentions):,} files, which {self.server.name} sees only in part. "
                "It needs a project file, such as jsconfig.json or compile_commands.json."
            )
        return answer

    async def _ask_with(self, order: Ask, mentions: list[str]) -> Any:
        opened = [*mentions, *order.opened]
        self._synchronise(opened, order.texts)
        if self.server.indexes_on_open:
            await self._published(opened)
        await self._until(lambda: not self.loading)
        if order.method == "workspace/executeCommand":
            return await self._edits_of_command(order)
        answer = await self.client.request(order.method, order.params)
        if order.word and self.loading:
            # The request itself set it loading, so the answer may be from half a project.
            await self._until(lambda: not self.loading)
            answer = await self.client.request(order.method, order.params)
        return answer

    async def _edits_of_command(self, order: Ask) -> list[Json]:
        edits: list[Json] = []
        self._offered_edits = edits
        try:
            await self.client.request(order.method, order.params)
        finally:
            self._offered_edits = None
        return edits

    async def diagnose(self, order: Diagnose) -> dict[str, list[Json]]:
        await self._follow_disk()
        self._synchronise(order.paths, order.texts)
        paths = [path for path in order.paths if path in self._documents]
        await self._until(lambda: self._quiescent)
        if self.server.diagnostics == "tsserver":
            return {path: await self._from_tsserver(path) for path in paths}
        if self.server.diagnostics == "changes":
            with contextlib.suppress(Declined):
                for path in paths:
                    await self.client.request("textDocument/diagnostic", {"textDocument": _identify(path)})
                return {path: self._standing.get(path, []) for path in paths}
        if self.capabilities.get("diagnosticProvider"):
            return {path: await self._pulled(path, alone=len(paths) == 1) for path in paths}
        silent = await self._silent(paths)
        while not all(self._documents[path].versioned for path in paths):
            seen = [self._documents[path].published for path in paths]
            await asyncio.sleep(QUIET_SECONDS)
            if seen == [self._documents[path].published for path in paths]:
                break
        unknown = _not_checked(f"{self.server.name} said nothing of it, as some servers do of a clean file.")
        return {path: unknown if path in silent else self._documents[path].published or [] for path in paths}

    async def _silent(self, paths: Sequence[str]) -> list[str]:
        """Wait for these files' diagnostics. Gives those that an idle, responsive server says nothing of."""
        while True:
            seconds = (
                SILENT_AGAIN_SECONDS if self._was_silent else min(SILENT_SECONDS, self.server.timeout / 2)
            )
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._published(paths), None if self._reports_clean_files else seconds)
                return []
            with contextlib.suppress(Declined):
                await self.client.request(
                    "textDocument/documentSymbol", {"textDocument": _identify(paths[0])}
                )
            if not (self.loading or self._reports_clean_files):
                self._was_silent = True
                return [path for path in paths if self._documents[path].published is None]

    async def _published(self, paths: Sequence[str]) -> None:
        documents = [self._documents[path] for path in paths if path in self._documents]
        await self._until(lambda: all(document.published is not None for document in documents))

    async def _pulled(self, path: str, alone: bool) -> list[Json]:
        try:
            report = await self.client.request("textDocument/diagnostic", {"textDocument": _identify(path)})
        except Declined as error:
            if alone:
                raise
            # One file that is outside the build, say, must not hide the problems of the others.
            return _not_checked(str(error))
        return (report or {}).get("items") or []

    async def _from_tsserver(self, path: str) -> list[Json]:
        """What typescript-language-server publishes is late and has no version, so ask tsserver itself."""
        found: list[Json] = []
        for command in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            arguments = [command, {"file": Path(path).as_uri()}]
            answer = await self.client.request(
                "workspace/executeCommand", {"command": "typescript.tsserverRequest", "arguments": arguments}
            )
            found += (answer or {}).get("body") or []
        return [
            {
                "range": {
                    end: {"line": each[end]["line"] - 1, "character": each[end]["offset"] - 1}
                    for end in ("start", "end")
                },
                "severity": _TSSERVER_SEVERITY.get(each["category"], 4),
                "code": each.get("code"),
                "source": "typescript",
                "message": each["text"],
            }
            for each in found
        ]

    async def _follow_disk(self) -> None:
        assert self._watcher
        if not (changes := self._watcher.changes()):
            return
        self._mentions.clear()
        sources = [path for path in changes if self.server.serves(Path(path))]
        for path in sources:
            if changes[path] == DELETED:
                self._close(path)
        events = [{"uri": Path(path).as_uri(), "type": kind} for path, kind in changes.items()]
        self.client.notify("workspace/didChangeWatchedFiles", {"changes": events})
        if not self.server.indexes:
            # Such a server reads a changed file when it gets round to it, but an opened one at once.
            for path in sources[:MAX_OPENED_MENTIONS]:
                if changes[path] != DELETED and path not in self._documents:
                    self._update(path, None)
        if sources and self.server.indexes_on_open:
            for path in list(self._documents):
                self._close(path)

    async def _mentioning(self, word: str) -> list[str]:
        if not word or self.server.indexes:
            return []
        if word not in self._mentions:
            found = await files_with(Processes(), [word], [Path(self.launch.root)], self.server.extensions)
            # One open file makes a server load that file's whole project, so each folder goes first once.
            counters: defaultdict[Path, Iterator[int]] = defaultdict(itertools.count)
            turns = {path: next(counters[path.parent]) for path in found}
            self._mentions[word] = list(map(str, sorted(found, key=turns.__getitem__)))
        return self._mentions[word]

    def _synchronise(self, wanted: Sequence[str], texts: dict[str, str]) -> None:
        """Afterwards, every open file holds what `texts` says, or else what the disk does."""
        wanted = list(dict.fromkeys([*wanted, *texts]))
        for path in wanted:
            if path in self._documents:
                self._documents[path] = self._documents.pop(path)
        paths = list(dict.fromkeys([*self._documents, *wanted]))
        for path in paths[: -max(MAX_OPEN_FILES, len(wanted))]:
            self._close(path)
            paths.remove(path)
        for path in paths:
            self._update(path, texts.get(path))

    def _update(self, path: str, text: str | None) -> None:
        document = self._documents.get(path)
        stamp = stamp_of(path) if text is None else None
        if text is None:
            if document and stamp and document.stamp == stamp:
                return
            with contextlib.suppress(WorkbenchError):
                text = read_source(Path(path))
        if text is None:
            self._close(path)
        elif document and document.text == text:
            document.stamp = stamp
        else:
            sync = self.capabilities.get("textDocumentSync")
            takes_changes = sync.get("change") if isinstance(sync, dict) else sync != 0
            if self.server.indexes_on_open or not takes_changes:
                self._close(path)
            self._send(path, Document(text, next(self._versions), stamp))

    def _send(self, path: str, document: Document) -> None:
        name = _identify(path) | {"version": document.version}
        if path in self._documents:
            change = {"textDocument": name, "contentChanges": [{"text": document.text}]}
            self.client.notify("textDocument/didChange", change)
            sync = self.capabilities.get("textDocumentSync")
            save = sync.get("save") if isinstance(sync, dict) else None
            if document.stamp and save not in (None, False):
                text = {"text": document.text} if isinstance(save, dict) and save.get("includeText") else {}
                self.client.notify("textDocument/didSave", {"textDocument": _identify(path)} | text)
        else:
            if self.server.name == "clangd" and path.endswith(".h"):
                self._declare_c_header(path)
            content = {"languageId": self.server.language_of(Path(path)), "text": document.text}
            self.client.notify("textDocument/didOpen", {"textDocument": name | content})
        self._documents[path] = document

    def _declare_c_header(self, path: str) -> None:
        """With no build information clangd reads a header as C++, where its functions are other symbols."""
        assert self._watcher
        if not self._watcher.has_any(_NOT_PLAIN_C):
            command = {
                "workingDirectory": self.launch.root,
                "compilationCommand": ["clang", "-xc-header", path],
            }
            settings = {"compilationDatabaseChanges": {path: command}}
            self.client.notify("workspace/didChangeConfiguration", {"settings": settings})

    def _close(self, path: str) -> None:
        if self._documents.pop(path, None):
            self.client.notify("textDocument/didClose", {"textDocument": _identify(path)})


def _identify(path: str) -> Json:
    return {"uri": Path(path).as_uri()}


def _not_checked(reason: str) -> list[Json]:
    top = {"line": 0, "character": 0}
    return [{"range": {"start": top, "end": top}, "severity": 3, "message": f"{NOT_CHECKED}{reason}"}]
