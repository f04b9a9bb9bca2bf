"""Every marker under a path, and the changes that remove those that can go."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count, listed, one_line
from workbench.core.probes.event import MARKER
from workbench.core.probes.marks import FILE_MARK, PROBE_MARK
from workbench.core.workspace import textfile
from workbench.tools.probes import languages

if TYPE_CHECKING:
    from workbench.core.workspace.changes import Change

# ripgrep finds the few files that are worth parsing.
SEARCH = ("--files-with-matches", "--null", "--fixed-strings", "--regexp", MARKER, "--")
LISTED_PER_FILE = 1000
IGNORED_SECONDS = 10
PAGES = (".html", ".htm", ".vue", ".svelte", ".astro")


class Leftover(NamedTuple):
    path: Path
    line: int
    removable: bool
    reason: str
    text: str = ""


class Survey(NamedTuple):
    found: list[Leftover]
    changes: "list[Change]"
    # Files that could not be read whole, each as a sentence.
    skipped: list[str]

    @property
    def removable(self) -> int:
        return sum(each.removable for each in self.found)

    @property
    def summary(self) -> str:
        text = (
            f"{count(len(self.found), 'marker')}, {self.removable:,} removable"
            if self.found
            else "no markers"
        )
        return f"{text}, {count(len(self.skipped), 'file')} skipped" if self.skipped else text

    def listing(self, show: Callable[[Path], str], *, kept_only: bool = False) -> list[str]:
        """A marker in it is spelled without its signs, or a pane that shows the list would capture it."""
        lines = [
            f"{one_line(show(each.path), 1000)}:{each.line}: {'removable' if each.removable else 'kept'} "
            f"({each.reason})  {one_line(each.text, 100).replace(MARKER, MARKER.strip('@'))}".rstrip()
            for each in self.found
            if not (kept_only and each.removable)
        ]
        return lines + [f"skipped: {one_line(sentence, 1000)}" for sentence in self.skipped]


def survey_files(paths: Iterable[Path], show: Callable[[Path], str], *, added_only: bool = False) -> Survey:
    """With `added_only`, output statements that were written by hand stay."""
    result = Survey([], [], [])
    companions: list[Path] = []
    for path in sorted(set(paths)):
        try:
            file = textfile.load(path, show(path))
            if file.text.startswith(f"// {FILE_MARK}"):
                companions.append(path)
            elif MARKER in file.text:
                _survey_file(path, show(path), file, result, added_only)
        except (WorkbenchError, OSError) as error:
            result.skipped.append(str(error))
    if companions or result.changes:
        _survey_companions(companions, result)
    return result


def _survey_file(path: Path, name: str, file: textfile.TextFile, result: Survey, added_only: bool) -> None:
    language = languages.of_file(path, file.text)
    if language is None and path.suffix.lower() in PAGES:
        _survey_page(path, file, result, added_only)
        return
    if language is None:
        rows = [(number, line) for number, line in enumerate(file.lines, 1) if MARKER in line]
        result.found.extend(
            Leftover(path, number, False, "not code", line) for number, line in rows[:LISTED_PER_FILE]
        )
        if more := len(rows[LISTED_PER_FILE:]):
            result.skipped.append(f"the last {count(more, 'marker')} of {name}, which is not code")
        return
    from workbench.core.workspace.changes import Change
    from workbench.tools.probes.stripping.removal import survey

    markers, stripped = survey(file.text, path, language, added_only=added_only)
    if stripped != file.text:
        result.changes.append(Change(path, file.data, file.encode(stripped)))
    result.found.extend(Leftover(path, *marker) for marker in markers)


def _survey_page(path: Path, file: textfile.TextFile, result: Survey, added_only: bool) -> None:
    """Each <script> element is a program of its own."""
    from workbench.core.workspace.changes import Change
    from workbench.tools.probes.stripping.removal import survey

    rows = [(number, line) for number, line in enumerate(file.lines, 1) if MARKER in line]
    found = {number: Leftover(path, number, False, "not code", line) for number, line in rows}

    def strip(element: re.Match[str]) -> str:
        opening, code = element[1], element[2]
        data = re.search(r"""\btype\s*=(?!\s*["']?(?:module|\w+/(?:java|type)script))""", opening or "")
        if not opening or data or MARKER not in code:
            return element[0]
        markers, stripped = survey(code, path, languages.named("ts"), added_only=added_only)
        above = textfile.with_lf(file.text[: element.start(2)]).count("\n")
        found.update({each.line + above: Leftover(path, each.line + above, *each[1:]) for each in markers})
        return opening + stripped + element[3]

    scripts = r"(?is)<!--.*?(?:-->|\Z)|(<script\b[^>]{0,2000}>)(.*?)(</script|\Z)"
    if (text := re.sub(scripts, strip, file.text)) != file.text:
        result.changes.append(Change(path, file.data, file.encode(text)))
    result.found.extend(found.values())


def _survey_companions(named: list[Path], result: Survey) -> None:
    """A file that `debug_probe` added goes with the last probe that needs it, even if it was not named."""
    from workbench.core.workspace.changes import Change
    from workbench.tools.probes.inserting.support import users_of

    after = {change.path: change.after or b"" for change in result.changes}
    folders = {path.parent for path in after}
    beside = [
        path
        for folder in folders
        for path in folder.glob("[Bb]lyck*")
        if re.match("blyck_?probe", path.name, re.I)
    ]
    for path in sorted({*named, *beside}):
        if not _text(path).startswith(f"// {FILE_MARK}") or path.is_symlink():
            continue
        others = [each for each in path.parent.iterdir() if each.suffix in users_of(path)]
        texts = (textfile.decode(after[each]).text if each in after else _text(each) for each in others)
        needed = any(PROBE_MARK in text for text in texts)
        if not needed:
            result.changes.append(Change(path, path.read_bytes(), None))
        if not needed or path in named:
            reason = "other probes still need it" if needed else "file added by debug_probe"
            result.found.append(Leftover(path, 1, not needed, reason))


def _text(path: Path) -> str:
    try:
        return textfile.load(path).text
    except WorkbenchError:
        return ""


def ignored_copies(paths: Iterable[Path], survey: Survey, show: Callable[[Path], str]) -> list[str]:
    """A line for the files, such as a build's output, that hold a marker and that an ignore file hides."""
    from workbench.core.processes.children import run_blocking
    from workbench.core.processes.launch import Launch
    from workbench.core.workspace.closed_paths import is_closed
    from workbench.core.workspace.listing import ripgrep

    def marked(folder: Path, *options: str) -> tuple[set[Path], bool]:
        launch = Launch([*ripgrep(folder), *options, "--binary", *SEARCH, "."], folder)
        done = run_blocking(launch, IGNORED_SECONDS)
        return {folder / os.fsdecode(name) for name in done.stdout.split(b"\0")[:-1]}, done.code >= 0

    copies, lines = set[Path](), []
    for folder in filter(Path.is_dir, paths):
        every, in_time = marked(folder, "--no-ignore", "--glob=!site-packages")
        if unlisted := every - {each.path for each in survey.found}:
            copies |= unlisted - marked(folder)[0]
        if not in_time:
            lines.append(
                f"ignored: not all ignored files of {one_line(show(folder))} could be searched in time"
            )
    if hidden := sorted(path for path in copies if not is_closed(path)):
        names_shown = one_line(listed(map(show, hidden)), 1000)
        lines.append(f"ignored: a marker is also in {names_shown}. If a build put it there, build again.")
    return lines


def survey_blocking(paths: list[Path], show: Callable[[Path], str]) -> Survey:
    """For the command line, which has no event loop."""
    from workbench.core.processes.children import run_blocking
    from workbench.core.processes.launch import Launch
    from workbench.core.workspace.listing import ripgrep

    files = [path for path in paths if not path.is_dir()]
    complaints = []
    for folder in filter(Path.is_dir, paths):
        command = [*ripgrep(folder), "--messages", *SEARCH, "."]
        found = run_blocking(Launch(command, folder))
        files += [folder / os.fsdecode(name) for name in found.stdout.split(b"\0")[:-1]]
        complaints += [line.removeprefix("rg: ") for line in os.fsdecode(found.stderr).splitlines()]
    result = survey_files(files, show)
    result.skipped.extend(complaints)
    return result
