"""Which of a page's scripts holds a probe's line, and where. A URL names no file, so the text decides."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from workbench.core.syntax.sourcemaps import SourceMap
from workbench.core.watch.javascript import placing
from workbench.core.watch.javascript.script import Script, Unwatchable, same_text
from workbench.core.watch.points import Point
from workbench.core.workspace import textfile

PAGES = (".html", ".htm")


class Site(NamedTuple):
    """A probe in one script. Its start and end are each a line and a column there, counted from 0."""

    start: tuple[int, int]
    end: tuple[int, int]
    placement: placing.Placement


def _parts(address: str) -> tuple[str, ...]:
    path = unquote(urlsplit(address).path)
    return tuple(each for each in PurePosixPath(path).parts if each not in ("/", "..", "@fs"))


def is_named(address: str, path: Path) -> bool:
    return _parts(address)[-1:] == (path.name,)


def _ends_like(address: str, path: Path) -> bool:
    parts = _parts(address)
    return bool(parts) and path.parts[-len(parts) :] == parts


def sites(
    point: Point, text: str, url: str, source: str, source_map: SourceMap | None, inline: bool
) -> list[Site]:
    """`text` is that of the probe's line, which it follows through edits."""
    assert point.path is not None
    written = textfile.with_lf(textfile.load(point.path).text)
    script, index, above = _script(point.path, written, url, source, source_map, inline)
    if script is None:
        return []
    file = script.open_source(index)
    line = placing.current_line(written, point.line, text)
    if inline and not above < line <= len(script.outline.line_starts):
        return []

    def position(offset: int) -> tuple[int, int]:
        row, column = script.outline.position(offset)
        return row - above, column

    found = placing.place(script, file, line, point.expr, point.condition)
    return [Site(position(each.start), position(each.end), each) for each in found]


def _script(
    path: Path, written: str, url: str, source: str, source_map: SourceMap | None, inline: bool
) -> tuple[Script | None, int, int]:
    """The script, the index of the probe's file among its sources, and how many lines were put above it."""
    if path.suffix in PAGES:
        at = written.find(source) if inline and source.strip() else -1
        above = written.count("\n", 0, max(at, 0))
        return Script.as_written(path, "\n" * above + source) if at >= 0 else None, 0, above
    if inline:
        return None, 0, 0
    named = [
        index for index, name in enumerate(source_map.sources if source_map else []) if is_named(name, path)
    ]
    for index in named:
        assert source_map is not None
        content = source_map.contents[index]
        if (
            same_text(content, written)
            if content is not None
            else _ends_like(source_map.sources[index], path)
        ):
            paths = {
                name: path if number == index else Path(name)
                for number, name in enumerate(source_map.sources)
            }
            return Script(path, source, (source_map, paths.__getitem__)), index, 0
    if is_named(url, path) and _is_nearly(written, source):
        return Script.as_written(path, source), 0, 0
    addresses = [url, *(name for name in (source_map.sources if source_map else []) if len(_parts(name)) > 1)]
    if any(_ends_like(each, path) for each in addresses):
        raise Unwatchable(
            f"the page runs another version of {path.name}, or one with no source map: build it again"
        )
    return None, 0, 0


def _is_nearly(written: str, served: str) -> bool:
    """A dev server rewrites a plain script's imports, and moves no line."""
    ours, theirs = written.rstrip().splitlines(), served.removeprefix("\ufeff").splitlines()
    return len(theirs) >= len(ours) and all(
        other.endswith(line) or ("import" in line or "from" in line)
        for line, other in zip(ours, theirs, strict=False)
    )
