"""Turning a patch into changes, if every line that it names is one the model saw and is still there."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count, encodable
from workbench.core.reading.seen import Clip, Seen, Version, digest_of
from workbench.core.reading.selectors import Span, merge, spell
from workbench.core.reading.source import Source, display_name, is_link, source_from, source_of
from workbench.core.workspace.names import is_taken
from workbench.core.workspace.roots import Roots
from workbench.tools.edit.patch import Operation, Section
from workbench.tools.edit.relocation import Relocation
from workbench.tools.edit.revision import REPORT_CHARACTERS, Plan, Revision, revised, show
from workbench.tools.edit.splicing import Splice, spliced

_SHOWN_AROUND = 3


@dataclass(frozen=True)
class _Anchored:
    """A section whose numbers now refer to the file on disk."""

    path: Path
    section: Section
    source: Source
    seen: set[int]
    note: str = ""


def plan(sections: list[Section], roots: Roots, seen: Seen) -> Plan:
    by_file = _by_file(sections, roots)
    files, faults = [], []
    for path, section in by_file.items():
        try:
            files.append(_anchor(path, section, roots, seen, REPORT_CHARACTERS // len(by_file)))
        except WorkbenchError as error:
            faults.append(str(error))
    if faults:
        raise WorkbenchError("\n".join(["The patch was not applied.", *faults]))
    clips = _cut_clips(files)
    return Plan([_revision(file, seen.clips | clips, roots) for file in files], clips)


def _by_file(sections: list[Section], roots: Roots) -> dict[Path, Section]:
    merged: dict[Path, Section] = {}
    for section in sections:
        if (section.remove or section.move_to) and is_link(roots, section.path):
            raise WorkbenchError(
                f"{section.path} is a symbolic link. Move or remove it with a shell command."
            )
        known = merged.setdefault(roots.resolve(section.path), replace(section, operations=[]))
        if known.tag != section.tag:
            raise WorkbenchError(f"The patch names {section.path} with two tags. Use one version of a file.")
        known.operations += section.operations
        if section.remove or section.move_to:
            if (known.remove, known.move_to) not in ((False, ""), (section.remove, section.move_to)):
                raise WorkbenchError(f"{section.path} takes one MV or REM.")
            known.remove, known.move_to = section.remove, section.move_to
    return merged


def _anchor(path: Path, section: Section, roots: Roots, seen: Seen, budget: int) -> _Anchored:
    name = display_name(roots, section.path)
    version = seen.tagged(path, section.tag)
    source = source_of(path, name, raw=bool(version and not version.cells))
    current = version is not None and version.digest == digest_of(source)
    if version is None or not (current or version.data is not None):
        lines = show(seen, path, source, [_around(each) for each in section.operations], budget)
        which = "that is still remembered" if version else "that you have read"
        raise WorkbenchError(f"#{section.tag} is not a version of {name} {which}. It now reads:\n{lines}")
    tagged = source if current else source_from(version.data or b"", name, raw=not version.cells)
    _check_places(section.operations, len(tagged.lines), name)
    unseen = _unseen(section.operations, version, len(tagged.lines))
    if current and unseen:
        lines = show(seen, path, source, unseen, budget, wide=True)
        noun = "line" if unseen[0][0] == unseen[-1][1] else "lines"
        raise WorkbenchError(
            f"You had not seen {noun} {spell(unseen[:20])} of {name}. "
            f"Check them, then send the patch again (for a line that is cut, use replace):\n{lines}"
        )
    if current:
        return _Anchored(path, section, source, version.seen)
    relocation = Relocation(tagged.lines, source.lines)
    moved = [_relocated(each, relocation, len(tagged.lines)) for each in section.operations]
    if unseen or section.remove or None in moved:
        places = [
            _around(each, relocation.nearest(each.first - 1) + 1 - each.first) for each in section.operations
        ]
        lines = show(seen, path, source, places or [(1, 40)], budget)
        now = seen.version(path, source).tag
        raise WorkbenchError(
            f"{name} changed since you read it (#{version.tag}, now #{now}). It now reads:\n{lines}"
        )
    return _Anchored(
        path,
        replace(section, operations=[each for each in moved if each]),
        source,
        {to + 1 for at, to in relocation.kept.items() if at + 1 in version.seen},
        f"[{name} had changed elsewhere since #{version.tag}; those changes are kept]",
    )


def _around(operation: Operation, shift: int = 0) -> Span:
    return operation.first + shift - _SHOWN_AROUND, operation.last + shift + _SHOWN_AROUND


def _touched(operation: Operation, total: int) -> range:
    """The numbers of the lines that an operation depends on. At a file's edge, the nearest line."""
    return range(max(1, min(operation.first, total)), min(max(operation.last, 1), total) + 1)


def _check_places(operations: list[Operation], total: int, name: str) -> None:
    for operation in operations:
        if operation.replaced[1] > total:
            append = f"PUT >{total}" if total else "PUT <1"
            raise WorkbenchError(f"{operation.text}: {name} has {count(total, 'line')}. {append} appends.")
    for one, other in pairwise(sorted(operations, key=lambda each: each.replaced)):
        if other.replaced[0] < one.replaced[1]:
            raise WorkbenchError(
                f"{one.text} and {other.text} overlap in {name}. Every number refers to the tagged version."
            )


def _unseen(operations: list[Operation], version: Version, total: int) -> list[Span]:
    return merge((at, at) for each in operations for at in _touched(each, total) if at not in version.seen)


def _relocated(operation: Operation, relocation: Relocation, total: int) -> Operation | None:
    touched = _touched(operation, total)
    shift = relocation.shift(touched.start - 1, touched.stop - 1)
    return (
        None
        if shift is None
        else replace(operation, first=operation.first + shift, last=operation.last + shift)
    )


def _cut_clips(files: list[_Anchored]) -> dict[str, Clip]:
    clips: dict[str, Clip] = {}
    for file in files:
        for operation in file.section.operations:
            if operation.verb == "CUT" and operation.clip:
                if operation.clip in clips:
                    raise WorkbenchError(f"Two CUTs use the name @{operation.clip}.")
                lines = [line.rstrip("\r\n") for line in file.source.lines[slice(*operation.replaced)]]
                clips[operation.clip] = Clip(lines, file.source.view.encoding)
    return clips


def _new_lines(operation: Operation, clips: dict[str, Clip], source: Source) -> list[str]:
    if operation.verb == "CUT" or not operation.clip:
        return operation.lines
    clip = clips.get(operation.clip)
    if clip is None:
        raise WorkbenchError(f"{operation.text}: no CUT has kept lines under the name @{operation.clip}.")
    if clip.encoding != source.view.encoding and any(encodable(line) != line for line in clip.lines):
        raise WorkbenchError(
            f"@{operation.clip} has invalid bytes, which the encoding of {source.name} cannot hold."
        )
    return clip.lines


def _revision(file: _Anchored, clips: dict[str, Clip], roots: Roots) -> Revision:
    section, source = file.section, file.source
    if section.remove:
        return Revision(file.path, source, None, file.seen)
    target = roots.destination(section.move_to, file.path) if section.move_to else None
    if target and (is_taken(target) or section.move_to.endswith("/")):
        raise WorkbenchError(f"MV {section.move_to}: that already exists or is a folder. Name a new file.")
    splices = [
        Splice(*each.replaced, _new_lines(each, clips, source), each.side == "<")
        for each in section.operations
    ]
    after = revised(source, spliced(source.view, splices), roots.show(target) if target else "")
    return Revision(file.path, source, after, file.seen, target, file.note)
