"""From the places in a page's stack to those in the sources, through the scripts' maps."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import urljoin

from playwright.async_api import Error, Page

from workbench.core.syntax.sourcemaps import BadMap, SourceMap
from workbench.tools.browser.capture.script_maps import load_map

MAPPING_SECONDS = 5


class Place(NamedTuple):
    """Lines and columns count from 1."""

    url: str
    line: int
    column: int = 1


class ErrorPlaces:
    def __init__(self, page: Page) -> None:
        self._page = page
        # None for a script that has none. A hot reload gives a script a new URL.
        self._maps: dict[str, SourceMap | None] = {}
        self._loading = asyncio.Lock()

    def forget(self) -> None:
        self._maps = {}

    async def in_sources(self, places: Sequence[Place]) -> list[Place]:
        """A place that no map knows stays as it is."""
        maps = self._maps
        with contextlib.suppress(Error, TimeoutError):
            async with asyncio.timeout(MAPPING_SECONDS), self._loading:
                if wanted := {place.url for place in places} - maps.keys():
                    await self._load(wanted, maps)
        return [_original(place, maps.get(place.url)) for place in places]

    async def _load(self, urls: set[str], maps: dict[str, SourceMap | None]) -> None:
        """The debugger lists the page's scripts as it starts. Left on, it would slow the page."""
        session = await self._page.context.new_cdp_session(self._page)
        scripts: dict[str, dict[str, Any]] = {}
        session.on("Debugger.scriptParsed", lambda script: scripts.__setitem__(script["url"], script))
        try:
            await session.send("Debugger.enable")
            await session.send("Debugger.disable")
            for url in urls:
                maps[url], script = None, scripts.get(url, {})
                if address := script.get("sourceMapURL"):
                    frame = script.get("executionContextAuxData", {}).get("frameId", "")
                    with contextlib.suppress(BadMap):
                        maps[url] = found = await load_map(session, frame, url, address)
                        base = url if address.startswith("data:") else urljoin(url, address)
                        found.sources = [urljoin(base, name) for name in found.sources]
        finally:
            await session.detach()


def _original(place: Place, source_map: SourceMap | None) -> Place:
    found = source_map.original(place.line - 1, place.column - 1) if source_map else None
    return Place(source_map.sources[found.source], found.source_line + 1) if source_map and found else place
