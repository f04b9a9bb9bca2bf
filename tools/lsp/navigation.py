"""The read-only `lsp` actions: definitions, references, hover, symbols and diagnostics."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.outputs import clip
from workbench.core.plaintext import count, one_line
from workbench.core.tool import Result
from workbench.core.views import Location, LocationsView, MarkdownView, TextView, View
from workbench.tools.lsp.documents import Json, line_at, lines_of, path_of
from workbench.tools.lsp.handle import Diagnostic, Handle, Place, document
from workbench.tools.lsp.mentions import files_with
from workbench.tools.lsp.references import Symbol, references, require_source
from workbench.tools.lsp.servers import catalog
from workbench.tools.lsp.service import LanguageServers

MAX_CHECKED_FILES = 300
MAX_SEARCHED_PACKAGES = 16
MAX_SYMBOLS = 200
MAX_CARD_LOCATIONS = 500
LINE_CHARACTERS = 200
_KIND_NAMES = """symbol file module namespace package class method property field constructor enum interface
function variable constant string number boolean array object key null member struct event operator type"""
_KINDS = _KIND_NAMES.split()
# What these hold is local to them.
_BODIES = ("method", "constructor", "function")


def _listed(heading: str, summary: str, rows: Sequence[Location], notes: Sequence[str] = ()) -> Result:
    text = "\n".join([heading, *(f"{row.path}:{row.line}: {row.text}" for row in rows), *notes])
    views: tuple[View, ...] = (LocationsView(tuple(rows[:MAX_CARD_LOCATIONS])), *map(TextView, notes))
    return Result(clip(text), summary, views if rows else ())


def _rows(servers: LanguageServers, found: Sequence[Place]) -> list[Location]:
    rows: list[Location] = []
    path, name, last = None, "", 0
    lines: Sequence[str] = ()
    for place in found:
        if place.path is not path and place.path != path:
            path, name, lines, last = (
                place.path,
                servers.bench.roots.show(place.path),
                lines_of(place.path),
                0,
            )
        if place.line != last:
            rows.append(Location(name, place.line, line_at(lines, place.line - 1).strip()[:LINE_CHARACTERS]))
        last = place.line
    return rows


def _unknown(symbol: Symbol, what: str) -> WorkbenchError:
    return WorkbenchError(
        f"{symbol.handle.server.name} has no {what} for {symbol.word} on line {symbol.place.line}. "
        "It may be in a comment or a string, or not resolve (see diagnostics)."
    )


def definition(servers: LanguageServers, symbol: Symbol) -> Result:
    if not (rows := _rows(servers, symbol.definitions)):
        raise _unknown(symbol, "definition")
    return _listed(f"{symbol.word} is defined at:", f"{Path(rows[0].path).name}:{rows[0].line}", rows)


async def uses(servers: LanguageServers, symbol: Symbol) -> Result:
    if not (found := await references(servers, symbol)):
        raise _unknown(symbol, "references")
    rows = _rows(servers, found)
    summary = f"{count(len(found), 'reference')} in {count(len({row.path for row in rows}), 'file')}"
    return _listed(f"{symbol.word}: {summary}", summary, rows, symbol.gaps[:5])


async def hover(symbol: Symbol) -> Result:
    contents = ((await symbol.handle.ask_at("hover", symbol.place)) or {}).get("contents") or []
    parts = [_markdown(part) for part in (contents if isinstance(contents, list) else [contents])]
    if not (text := clip("\n\n".join(parts).strip(), 8000)):
        raise _unknown(symbol, "description")
    first = next((line for line in text.split("\n") if line.strip() and not line.startswith("```")), "")
    return Result(text, one_line(first, 60), (MarkdownView(text),))


def _markdown(part: str | Json) -> str:
    if isinstance(part, str):
        return part
    return f"```{part['language']}\n{part['value']}\n```" if "language" in part else str(part["value"])


def _kind(item: Json) -> str:
    return _KINDS[item["kind"]] if 0 < item["kind"] < len(_KINDS) else _KINDS[0]


def _outline(items: Sequence[Json], prefix: str = "") -> Iterator[tuple[int, str]]:
    for item in items:
        span = item.get("selectionRange") or item["location"]["range"]
        yield span["start"]["line"] + 1, f"{_kind(item)} {prefix}{one_line(item['name'])}"
        if _kind(item) not in _BODIES:
            yield from _outline(item.get("children") or (), f"{prefix}{one_line(item['name'])}.")


async def file_symbols(servers: LanguageServers, path: Path, query: str) -> Result:
    require_source(servers, path)
    handle, name = await servers.handle_for(path), servers.bench.roots.show(path)
    outline = sorted(_outline(await handle.ask("textDocument/documentSymbol", document(path), [path]) or ()))
    rows = [Location(name, line, text) for line, text in outline if query.lower() in text.lower()]
    return _listed(count(len(rows), "symbol"), count(len(rows), "symbol"), rows)


async def _by_server(
    servers: LanguageServers, paths: Sequence[Path], notes: list[str]
) -> list[tuple[Handle, list[Path]]]:
    groups: dict[str, tuple[Handle, list[Path]]] = {}

    @cache
    def has_marker(folder: Path, suffix: str) -> bool:
        choice = servers.choice_for(folder / f"any{suffix}")
        return bool(choice and (choice.program or choice.marked))

    faults: dict[tuple[Path, str], str] = {}
    for path in paths:
        if has_marker(path.parent, path.suffix) and (path.parent, path.suffix) not in faults:
            try:
                handle = await servers.handle_for(path)
                groups.setdefault(handle.launch.key, (handle, []))[1].append(path)
            except WorkbenchError as error:
                faults[path.parent, path.suffix] = str(error)
    notes += dict.fromkeys(faults.values())
    if paths and not groups:
        await servers.handle_for(paths[0])
    if len(groups) > MAX_SEARCHED_PACKAGES:
        notes.append(
            f"Only {MAX_SEARCHED_PACKAGES} of {len(groups)} packages were asked. Give a narrower path."
        )
    return list(groups.values())[:MAX_SEARCHED_PACKAGES]


async def workspace_symbols(servers: LanguageServers, folders: Sequence[Path], query: str) -> Result:
    extensions = catalog.known_extensions(servers.trusted_roots)
    paths = await files_with(servers.bench.processes, [query], folders, extensions, loosely=True)
    notes: list[str] = []
    found: set[tuple[bool, str, int, str]] = set()
    for handle, files in await _by_server(servers, paths, notes):
        opened = [] if handle.server.indexes else files[:MAX_SYMBOLS]
        for item in await handle.ask("workspace/symbol", {"query": query}, opened) or ():
            path = path_of(item["location"]["uri"])
            line = item["location"].get("range", {}).get("start", {}).get("line", 0) + 1
            if query.lower() in item["name"].lower() and any(map(path.is_relative_to, folders)):
                text = f"{_kind(item)} {one_line(item['name'])}"
                found.add((item["name"] != query, servers.bench.roots.show(path), line, text))
    if len(found) > MAX_SYMBOLS:
        notes.append(f"Only the first {MAX_SYMBOLS} are listed.")
    rows = [Location(*entry[1:]) for entry in sorted(found)[:MAX_SYMBOLS]]
    return _listed(
        f"{count(len(found), 'symbol')} matching {query}", count(len(found), "symbol"), rows, notes
    )


def describe(diagnostic: Diagnostic) -> str:
    code = f" [{diagnostic.code}]" if diagnostic.code else ""
    return f"{diagnostic.severity}: {one_line(diagnostic.headline, 400)}{code}"


async def diagnostics(servers: LanguageServers, targets: Sequence[Path]) -> Result:
    notes: list[str] = []
    if targets[0].is_dir():
        extensions = catalog.known_extensions(servers.trusted_roots)
        paths = [path for folder in targets for path in await servers.files(folder, extensions)]
        groups = await _by_server(servers, list(dict.fromkeys(paths)), notes)
    else:
        require_source(servers, targets[0])
        groups = [(await servers.handle_for(targets[0]), [targets[0]])]
    checked = sum(len(files) for _, files in groups)
    if not 0 < checked <= MAX_CHECKED_FILES:
        raise WorkbenchError(
            f"Found {checked:,} source files; diagnostics takes 1 to {MAX_CHECKED_FILES}. Give another path."
        )
    found = [
        each
        for handle, files in groups
        for each in await handle.diagnostics(files)
        if each.severity != "hint"
    ]
    rows = [Location(servers.bench.roots.show(each.path), each.line, describe(each)) for each in found]
    summary = count(len(rows), "problem") if rows else "no problems"
    return _listed(f"{summary.capitalize()} in {count(checked, 'file')}", summary, rows, notes)
