"""Asking one language server, in our own terms: paths, lines and columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from workbench.tools.lsp.broker import wire
from workbench.tools.lsp.broker.link import Link
from workbench.tools.lsp.documents import Json, line_at, lines_of, path_of, server_text, to_column, to_units
from workbench.tools.lsp.servers import catalog

_SEVERITIES = {1: "error", 2: "warning", 3: "info", 4: "hint"}


class Place(NamedTuple):
    """Lines count from 1, and columns, in characters, from 0."""

    path: Path
    line: int
    column: int


class Diagnostic(NamedTuple):
    path: Path
    line: int
    column: int
    end_line: int
    end_column: int
    severity: str
    message: str
    code: str

    @property
    def headline(self) -> str:
        return self.message.strip().split("\n\n")[0]


class Token(NamedTuple):
    line: int
    column: int
    end_column: int
    kind: str
    modifiers: tuple[str, ...]


@dataclass(frozen=True)
class Handle:
    """One server for one package. It starts when first asked."""

    link: Link
    launch: wire.ServerLaunch

    @property
    def server(self) -> catalog.Server:
        return self.launch.server

    async def ask(
        self,
        method: str,
        params: Json,
        opened: Iterable[Path] = (),
        texts: Mapping[Path, str] | None = None,
        word: str = "",
    ) -> Any:
        order = wire.Ask(self.launch.key, method, params, tuple(map(str, opened)), _named(texts), word)
        return await self.link.send(order, self.launch)

    async def ask_at(
        self,
        method: str,
        place: Place,
        extra: Json | None = None,
        texts: Mapping[Path, str] | None = None,
        word: str = "",
    ) -> Any:
        lines = _lines(place.path, texts)
        units = to_units(line_at(lines, place.line - 1), place.column)
        position = {"position": {"line": place.line - 1, "character": units}}
        params = document(place.path) | position | (extra or {})
        return await self.ask(f"textDocument/{method}", params, [place.path], texts, word)

    async def definitions(self, place: Place, texts: Mapping[Path, str] | None = None) -> list[Place]:
        return places(await self.ask_at("definition", place, texts=texts), texts)

    async def capabilities(self) -> Json:
        found: Json = await self.link.send(wire.Capabilities(self.launch.key), self.launch)
        return found

    async def raw_diagnostics(
        self, paths: Iterable[Path], texts: Mapping[Path, str] | None = None
    ) -> dict[str, list[Json]]:
        order = wire.Diagnose(self.launch.key, tuple(map(str, paths)), _named(texts))
        found: dict[str, list[Json]] = await self.link.send(order, self.launch)
        return found

    async def diagnostics(
        self, paths: Iterable[Path], texts: Mapping[Path, str] | None = None
    ) -> list[Diagnostic]:
        found = []
        for name, items in (await self.raw_diagnostics(paths, texts)).items():
            lines = _lines(Path(name), texts) if items else ()
            for item in items:
                start, end = (_spot(lines, item["range"][side]) for side in ("start", "end"))
                severity = _SEVERITIES.get(item.get("severity") or 1, "error")
                code = str(item.get("code") or "")
                found.append(Diagnostic(Path(name), *start, *end, severity, str(item["message"]), code))
        return sorted(set(found))


def document(path: Path) -> Json:
    return {"textDocument": {"uri": path.as_uri()}}


def places(answer: Any, texts: Mapping[Path, str] | None = None) -> list[Place]:
    """From any of the shapes in which LSP gives locations."""
    by_file: dict[str, set[tuple[int, int]]] = {}
    for item in [answer] if isinstance(answer, dict) else answer or ():
        start = (item.get("targetSelectionRange") or item["range"])["start"]
        by_file.setdefault(item.get("uri") or item["targetUri"], set()).add(
            (start["line"], start["character"])
        )
    found = []
    for uri, starts in sorted(by_file.items()):
        lines = _lines(path := path_of(uri), texts)
        found += [
            Place(path, line + 1, to_column(line_at(lines, line), units)) for line, units in sorted(starts)
        ]
    return found


def _spot(lines: Sequence[str], position: Json) -> tuple[int, int]:
    return position["line"] + 1, to_column(line_at(lines, position["line"]), position["character"])


def _lines(path: Path, texts: Mapping[Path, str] | None) -> Sequence[str]:
    return server_text(texts[path]).split("\n") if texts and path in texts else lines_of(path)


def _named(texts: Mapping[Path, str] | None) -> dict[str, str]:
    return {str(path): server_text(text) for path, text in (texts or {}).items()}


async def tokens_of(handle: Handle, path: Path, text: str, first: int, last: int) -> list[Token] | None:
    provider = (await handle.capabilities()).get("semanticTokensProvider")
    if not provider:
        return None
    lines = server_text(text).split("\n")
    last = min(last, len(lines))
    method, params = "full", document(path)
    if provider.get("range") not in (None, False):
        end = {"line": last - 1, "character": to_units(lines[last - 1], len(lines[last - 1]))}
        method, params = (
            "range",
            params | {"range": {"start": {"line": first - 1, "character": 0}, "end": end}},
        )
    answer = await handle.ask(f"textDocument/semanticTokens/{method}", params, texts={path: text})
    data = (answer or {}).get("data") or []
    kinds, modifiers = provider["legend"]["tokenTypes"], provider["legend"]["tokenModifiers"]
    tokens, line, units = [], 0, 0
    for down, across, length, kind, flags in zip(*[iter(data)] * 5, strict=False):
        line, units = line + down, across + (0 if down else units)
        if first <= line + 1 <= last and kind < len(kinds):
            start, stop = to_column(lines[line], units), to_column(lines[line], units + length)
            marks = tuple(name for bit, name in enumerate(modifiers) if flags >> bit & 1)
            tokens.append(Token(line + 1, start, stop, kinds[kind], marks))
    return tokens
