"""The diagnostics that a write introduced, in the written files and in those that use them."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.syntax import languages
from workbench.core.workspace import textfile
from workbench.core.workspace.changes import Change
from workbench.tools.lsp.documents import MAX_SOURCE_BYTES, NOT_CHECKED, line_at, lines_of, server_text
from workbench.tools.lsp.handle import Diagnostic, Handle
from workbench.tools.lsp.mentions import files_with
from workbench.tools.lsp.navigation import describe
from workbench.tools.lsp.servers.catalog import known_extensions
from workbench.tools.lsp.servers.discovery import NoServer
from workbench.tools.lsp.service import LanguageServers

WAIT_SECONDS = 3.0
# For a write that has to start its server.
FIRST_WAIT_SECONDS = 8.0
MAX_WRITTEN_FILES = 40
MAX_DEPENDENTS = 12
MAX_REPORTED = 20
_PACKAGE_FILES = ("__init__", "index", "mod", "lib")
# Nobody counts on a check of these.
PROSE_AND_DATA = (
    ".md",
    ".markdown",
    ".txt",
    ".json",
    ".jsonc",
    ".toml",
    ".yaml",
    ".yml",
    ".html",
    ".css",
    ".tex",
)


async def introduced(servers: LanguageServers, changes: Sequence[Change]) -> str:
    groups: dict[str, tuple[Handle, list[Change]]] = {}
    unserved: list[str] = []
    try:
        for change in changes:
            if handle := servers.handle_if_ready(change.path):
                groups.setdefault(handle.launch.key, (handle, []))[1].append(change)
            elif change.after is not None:
                unserved.append(_why_unserved(servers, change.path))
    except WorkbenchError as error:
        return f"Not checked for errors: {error}"
    found: list[Diagnostic] = []
    notes = await asyncio.gather(
        *(_check(servers, handle, batch, found) for handle, batch in groups.values())
    )
    notes += dict.fromkeys(unserved)
    found.sort(key=lambda each: (each.severity != "error", each))
    lines = [
        f"{servers.bench.roots.show(each.path)}:{each.line}: {describe(each)}"
        for each in found[:MAX_REPORTED]
    ]
    if len(found) > MAX_REPORTED:
        lines.append(f"… and {len(found) - MAX_REPORTED:,} more")
    return "\n".join([*(["New diagnostics:", *lines] if found else []), *filter(None, notes)])


def _why_unserved(servers: LanguageServers, path: Path) -> str:
    """Empty for a file that nobody would expect to be checked, such as plain text."""
    if path.suffix.lower() in PROSE_AND_DATA:
        return ""
    try:
        if choice := servers.choice_for(path):
            choice.launch()
    except NoServer as lack:
        return f"Not checked for errors: {lack}"
    is_code = path.suffix.lower() in known_extensions(servers.trusted_roots) or languages.of_path(path)
    return f"Not checked for errors: {servers.why_none(path)}" if is_code else ""


async def _check(
    servers: LanguageServers, handle: Handle, changes: list[Change], found: list[Diagnostic]
) -> str:
    seconds = WAIT_SECONDS if handle.launch.key in servers.tried_on_write else FIRST_WAIT_SECONDS
    servers.tried_on_write.add(handle.launch.key)
    before = await asyncio.to_thread(_old_texts, changes)
    written = [change.path for change in changes if change.after is not None and change.path in before]
    show = servers.bench.roots.show
    notes = [
        f"{show(change.path)} was not checked for errors: it is too large, or is not text."
        for change in changes
        if change.after is not None and change.path not in before
    ]
    if len(written) > MAX_WRITTEN_FILES:
        notes.append(f"Only {MAX_WRITTEN_FILES} of the files were checked for errors.")
    moved = {change.path: change.moved_from for change in changes if change.moved_from in before}
    try:
        async with asyncio.timeout(seconds):
            paths = written[:MAX_WRITTEN_FILES] + await _dependents(servers, handle, changes)
            now = _serious(heard := await handle.diagnostics(paths))
            notes += (
                f"{show(each.path)} was not checked for errors: {each.message.removeprefix(NOT_CHECKED)}"
                for each in heard
                if each.message.startswith(NOT_CHECKED) and each.path in written
            )
            # Most writes leave no problem at all, and then there is no need to know what was there before.
            suspects = {moved.get(each.path) or each.path for each in now}
            existed = [path for path in suspects if before.get(path, True)]
            then = _serious(await handle.diagnostics(existed, before)) if existed else []
            found += _new(now, then, before, moved)
    except TimeoutError:
        return f"Not checked for errors: {handle.server.name} took over {seconds:g} s. Use lsp diagnostics."
    except WorkbenchError as error:
        return f"Not checked for errors: {error}"
    return "\n".join(notes)


def _old_texts(changes: Sequence[Change]) -> dict[Path, str]:
    texts = {}
    for change in changes:
        if max(len(change.before or b""), len(change.after or b"")) <= MAX_SOURCE_BYTES:
            try:
                texts[change.path] = server_text(textfile.decode(change.before or b"").text)
            except textfile.NotText:
                continue
    return texts


def _serious(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    return [each for each in diagnostics if each.severity in ("error", "warning")]


async def _dependents(servers: LanguageServers, handle: Handle, changes: Sequence[Change]) -> list[Path]:
    """Files that name a changed module, nearest first. Only for servers that can be asked about them."""
    old = [change.path for change in changes if change.before]
    if not old or not (
        handle.server.diagnostics == "tsserver" or (await handle.capabilities()).get("diagnosticProvider")
    ):
        return []
    go = old[0].suffix == ".go"
    words = {path.parent.name if go or path.stem in _PACKAGE_FILES else path.stem for path in old}
    found = await files_with(
        servers.bench.processes, words, [Path(handle.launch.root)], handle.server.extensions
    )
    candidates = {*found, *(old[0].parent.glob("*.go") if go else ())} - {change.path for change in changes}
    return sorted(candidates, key=lambda path: (path.parent != old[0].parent, path))[:MAX_DEPENDENTS]


def _new(
    now: list[Diagnostic], then: list[Diagnostic], before: dict[Path, str], moved: dict[Path, Path]
) -> list[Diagnostic]:
    """Lines move, so problems are told apart by their words: first with their line's text, then without."""
    old_lines = {path: text.split("\n") for path, text in before.items()}

    def kind(each: Diagnostic) -> tuple[Path, str, str]:
        return moved.get(each.path) or each.path, each.code, re.sub(r"(line |:)\d+", "", each.headline)

    def source(each: Diagnostic, lines: Sequence[str] | None = None) -> str:
        return line_at(lines or lines_of(each.path), each.line - 1).strip()

    same_line = Counter((kind(each), source(each, old_lines.get(each.path))) for each in then)
    unmatched = Counter(map(kind, then))
    changed = []
    for each in now:
        if same_line[key := (kind(each), source(each))] > 0:
            same_line[key] -= 1
            unmatched[kind(each)] -= 1
        else:
            changed.append(each)
    new = []
    for each in changed:
        unmatched[kind(each)] -= 1
        if unmatched[kind(each)] < 0:
            new.append(each)
    return new
