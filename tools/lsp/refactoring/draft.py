"""A server's workspace edits, gathered in memory until they can be written all at once."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from workbench.core.errors import WorkbenchError
from workbench.core.outputs import clip
from workbench.core.plaintext import count
from workbench.core.tool import Call, Result, Tier, write_access
from workbench.core.views import DiffView, TextView, View
from workbench.core.workspace import textfile
from workbench.core.workspace.changes import Change, ShownDiffs
from workbench.core.workspace.names import is_taken
from workbench.core.workspace.roots import Roots
from workbench.tools.lsp.answers import steps
from workbench.tools.lsp.documents import Json, apply_edits, path_of

MAX_MOVED_FILES = 2000


@dataclass
class Draft:
    roots: Roots
    title: str
    notes: list[str] = field(default_factory=list)
    edits: Counter[Path] = field(default_factory=Counter)
    _before: dict[Path, bytes | None] = field(default_factory=dict)
    _after: dict[Path, bytes | None] = field(default_factory=dict)
    _origins: dict[Path, Path] = field(default_factory=dict)

    def _data(self, path: Path) -> bytes | None:
        if path not in self._before:
            data = textfile.read_bytes(path, self.roots.show(path)) if is_taken(path) else None
            self._before[path] = self._after[path] = data
        return self._after[path]

    def _file(self, path: Path) -> textfile.TextFile:
        return textfile.decode(self._data(path) or b"", self.roots.show(path))

    def text(self, path: Path) -> str:
        return self._file(path).text

    def original(self, path: Path) -> str:
        return textfile.decode(self._before[path] or b"").text

    def texts(self) -> dict[Path, str]:
        return {path: self.text(path) for path in self.edits if self._after[path] is not None}

    def set_text(self, path: Path, text: str, edits: int) -> None:
        self._after[path] = self._file(path).encode(text)
        self.edits[path] += edits

    def edit(self, path: Path, edits: Sequence[Json]) -> None:
        if edits and self._data(path) is None:
            raise WorkbenchError(f"The language server wants to edit {self.roots.show(path)}, which is gone.")
        if edits:
            file = self._file(path)
            self.set_text(path, apply_edits(file.text, edits, file.newline), len(edits))

    def _files_in(self, old: Path) -> list[Path]:
        files = (
            sorted(each for each in old.rglob("*") if not each.is_dir() or each.is_symlink())
            if old.is_dir()
            else [old]
        )
        if len(files) > MAX_MOVED_FILES:
            raise WorkbenchError(
                f"{self.roots.show(old)} holds over {MAX_MOVED_FILES:,} files: too many to move."
            )
        if link := next(filter(Path.is_symlink, files), None):
            raise WorkbenchError(f"{self.roots.show(link)} is a link. Move it with a shell command.")
        return files

    def move(self, old: Path, new: Path) -> None:
        for source in self._files_in(old):
            target = new / source.relative_to(old)
            if self._data(target) is not None:
                raise WorkbenchError(f"{self.roots.show(target)} already exists.")
            self._after[target], self._after[source] = self._data(source), None
            self._origins[target] = self._origins.pop(source, source)
            self.edits[target] = self.edits.pop(source, 0)

    def add(self, workspace_edit: Json | None) -> None:
        for step in steps(workspace_edit):
            options = step.get("options") or {}
            if step.get("kind") == "rename":
                if self._make_room(new := self._path(step["newUri"]), options):
                    self.move(self._path(step["oldUri"]), new)
            elif step.get("kind") == "create":
                if self._make_room(path := self._path(step["uri"]), options):
                    self._after[path] = b""
            elif step.get("kind") == "delete":
                self._delete(self._path(step["uri"]), options)
            else:
                self.edit(self._path(step["textDocument"]["uri"]), step["edits"])

    def _make_room(self, path: Path, options: Json) -> bool:
        """Whether to go on with a step that makes this file."""
        if not path.is_dir() and self._data(path) is None:
            return True
        if options.get("overwrite"):
            self._delete(path, {})
        elif not options.get("ignoreIfExists"):
            raise WorkbenchError(f"{self.roots.show(path)} already exists, so nothing was written.")
        return bool(options.get("overwrite"))

    def _delete(self, path: Path, options: Json) -> None:
        for each in self._files_in(path) if options.get("recursive") else [path]:
            if self._data(each) is None and not options.get("ignoreIfNotExists"):
                raise WorkbenchError(
                    f"The language server wants to delete {self.roots.show(each)}, which is gone."
                )
            self._after[each] = None

    def _path(self, uri: str) -> Path:
        if not uri.startswith("file:"):
            raise WorkbenchError(f"The language server wants to change {uri}, which is not a file.")
        return self.roots.resolve(path_of(uri))

    def changes(self) -> list[Change]:
        return [
            Change(path, self._before[path], after, self._origins.get(path))
            for path, after in sorted(self._after.items())
            if after != self._before[path]
        ]

    async def finish(self, call: Call, apply: bool) -> Result:
        """Show the changes, or make them."""
        bench, changes = call.bench, self.changes()
        if not changes:
            raise WorkbenchError(" ".join([f"{self.title} would change nothing.", *self.notes]))
        paths = [change.path for change in changes]
        notes = list(self.notes)
        if apply:
            if (access := write_access(bench, paths)).tier is Tier.EXEC:
                await call.caller.require("lsp", self.title, access)
            written = await bench.writer.apply(
                changes, approved=call.remembered(ShownDiffs).pop(call.id, None)
            )
            diff = written.diff
            notes += filter(None, [written.notes])
        else:
            diff = await asyncio.to_thread(bench.writer.preview, changes)
            try:
                write_access(bench, paths)
            except WorkbenchError as error:
                notes.append(f"It cannot be applied: {error}")
        diff = self.counted(diff)
        summary = f"{count(self.edits.total(), 'edit')} in {count(len(diff.files), 'file')}"
        state = "Applied." if apply else "Nothing is written yet: repeat with apply=true."
        lines = [f"{self.title}: {summary}. {state}", *(f"{file.path}: {file.note}" for file in diff.files)]
        if not apply:
            lines += [f"--- {file.path}\n{file.hunks}" for file in diff.files if file.hunks]
        views: tuple[View, ...] = (diff, *map(TextView, notes))
        return Result(clip("\n".join(lines + notes)), summary if apply else f"preview: {summary}", views)

    def counted(self, diff: DiffView) -> DiffView:
        counts = {
            self.roots.show(path): count(number, "edit") for path, number in self.edits.items() if number
        }
        notes = ("; ".join(filter(None, (counts.get(file.path), file.note))) for file in diff.files)
        return DiffView(tuple(replace(file, note=note) for file, note in zip(diff.files, notes, strict=True)))
