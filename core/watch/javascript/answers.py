"""Answering a Node process that asks what to do with a script."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.core.recording.storage.format import SourceFile
from workbench.core.syntax.sourcemaps import map_of_file
from workbench.core.watch import reports
from workbench.core.watch.javascript import placing
from workbench.core.watch.javascript.rewriting import Rewriter
from workbench.core.watch.javascript.script import VITE_CONFIG, Original, Script, Unwatchable
from workbench.core.watch.plan import NODE_SUFFIXES, is_own

SCRIPT_CHARACTERS = 8 << 20
_BUILD_FOLDERS = ("dist", "build", "out")

Json = dict[str, Any]


class Answer:
    """`note` is told what is placed and what cannot be watched."""

    def __init__(self, plan: Json, path: Path, note: Callable[[reports.Report], None]) -> None:
        self._plan, self._path, self._note = plan, path, note
        self._roots = [Path(root) for root in plan["roots"]]
        numbered = list(enumerate(plan["points"]))
        self._probes = [(number, each) for number, each in numbered if each.get("language") == "node"]
        self._traces = [(number, each) for number, each in numbered if each["kind"] == "trace"]
        self.probes: list[Json] = []
        self.insertions: list[tuple[int, str]] = []
        self.traced: set[int] = set()
        # By file id, for the recording.
        self.sources: dict[str, SourceFile] = {}

    def work_out(self, text: str) -> None:
        try:
            if len(text) > SCRIPT_CHARACTERS:
                raise Unwatchable(f"{self._path.name} is larger than {SCRIPT_CHARACTERS >> 20} MiB")
            script = Script(self._path, text, map_of_file(self._path, text))
        except WorkbenchError as error:
            self.refuse(text, str(error))
            return
        if script.sources == [self._path]:
            self._suspect_unmapped(text)
        files = list(filter(None, (self._open(script, index) for index in range(len(script.sources)))))
        for file in files:
            self._place_probes(script, file)
        if files and (self._plan["record"] or self._traces):
            self._rewrite(script, files)

    def as_json(self) -> Json:
        return {"probes": self.probes, "insertions": self.insertions, "traces": sorted(self.traced)}

    def refuse(self, text: str, cause: str) -> None:
        """For a script whose sources are not known: any of the points may be in it."""
        traces = [number for number, each in self._traces if each["word"] in text]
        probes = [
            number for number, each in self._probes if self._may_hold(Path(each["path"]), each["text"], text)
        ]
        self._note(reports.Unwatched(str(self._path), probes + traces, cause, self._records(self._path)))

    def _may_hold(self, source: Path, line: str, text: str) -> bool:
        """Whether this script could be the source's compiled form, or a bundle with that line in it."""
        if "node_modules" in self._path.parts and "node_modules" not in source.parts:
            return False
        if source.name.partition(".")[0] == self._path.name.partition(".")[0]:
            return True
        minified = len(text) > 300 * (text.count("\n") + 1)
        words = re.findall(r"(?<![:<] )\b[a-z]\w{3,}", line)
        return self._is_built and (minified or all(word in text for word in words if word != "const"))

    @property
    def _is_built(self) -> bool:
        return not set(_BUILD_FOLDERS).isdisjoint(self._path.parts[-4:-1])

    def _suspect_unmapped(self, text: str) -> None:
        """Compiled output with no map may be where a probe's line really runs."""
        for number, probe in self._probes:
            source = Path(probe["path"])
            compiled = source.suffix != self._path.suffix or self._is_built
            is_output = self._path.suffix in (".js", ".mjs", ".cjs") and "sourceMappingURL=" not in text
            if (
                source != self._path
                and compiled
                and is_output
                and self._may_hold(source, probe["text"], text)
            ):
                cause = (
                    f"{self._path.name} ran, and has no source map to tell "
                    f"whether it was built from {source.name}"
                )
                self._note(reports.Unwatched(str(self._path), [number], cause))

    def _records(self, path: Path) -> bool:
        is_wanted = bool(self._plan["record"]) and not VITE_CONFIG.search(self._path.name)
        return is_wanted and is_own(path, self._roots)

    def _traces_for(self, path: Path) -> list[tuple[int, Json]]:
        own = is_own(path, self._roots)
        return [
            (number, each)
            for number, each in self._traces
            if own
            or each["anywhere"]
            or ("." in each["name"] and each["name"].partition(".")[0] in path.parts)
        ]

    def _open(self, script: Script, index: int) -> Original | None:
        path = script.sources[index]
        probes = [number for number, each in self._probes if each["path"] == str(path)]
        traces = [number for number, each in self._traces_for(path) if each["word"] in script.text]
        if not (probes or ((traces or self._records(path)) and path.suffix in (*NODE_SUFFIXES, ""))):
            return None
        try:
            return script.open_source(index)
        except Unwatchable as error:
            self._note(reports.Unwatched(str(path), probes + traces, str(error), self._records(path)))
            return None

    def _place_probes(self, script: Script, file: Original) -> None:
        for number, probe in self._probes:
            if probe["path"] != str(file.path):
                continue
            line = placing.current_line(file.text, probe["line"], probe["text"])
            try:
                placements = placing.place(script, file, line, probe["expr"], probe["condition"])
            except Unwatchable as error:
                self._note(reports.Unwatched(str(file.path), [number], str(error)))
            else:
                self.probes += [{"point": number, **each._asdict()} for each in placements]

    def _rewrite(self, script: Script, files: Sequence[Original]) -> None:
        if script.outline.find("ERROR"):
            self.refuse(script.text, f"{self._path.name} has syntax that the watcher's parser does not know")
            return
        rewriter = Rewriter(
            script, lambda file: self._records(file.path), self._matching, self._plan["record"]
        )
        alone = len(script.sources) == 1 and self._records(files[0].path)
        self.insertions = rewriter.insertions(files[0] if alone else None)
        self.sources = {rewriter.ids[file]: source for file, source in rewriter.files.items()}
        for file, name, numbers in rewriter.skipped:
            cause = f"{name} declares a function's name twice, so it cannot be rewritten"
            self._note(reports.Unwatched(str(file.path), numbers, cause, self._records(file.path)))

    def _matching(self, file: Original, name: str) -> list[tuple[int, str]]:
        found = []
        for number, trace in self._traces_for(file.path):
            if _names(trace["name"], file.path, name):
                self.traced.add(number)
                self._note(reports.Placed(number, 0))
                found.append((number, name if trace["glob"] else trace["name"]))
        return found


def _names(pattern: str, path: Path, name: str) -> bool:
    """`total`, `Cart.total`, `cart.total` by its file, and `lodash.chunk` by a folder above it."""
    parts = name.split(".")
    if "." not in pattern:
        return not parts[-1].startswith("<") and fnmatchcase(parts[-1], pattern)
    module = [*path.parts[1:-1], path.name.partition(".")[0], *parts]
    spellings = [".".join(module[start:]) for start in range(len(module) - 1)]
    spellings += [f"{folder}.{name}" for folder in path.parts[1:-1]]
    return not parts[-1].startswith("<") and any(fnmatchcase(each, pattern) for each in spellings)
