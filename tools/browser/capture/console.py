"""A page's console: probes and crashes go to the probe buffer, and the rest is kept for `console`."""

import asyncio
import contextlib
import functools
import itertools
import posixpath
import re
from collections import deque
from collections.abc import Callable, Coroutine
from functools import partial
from urllib.parse import unquote, urlsplit

import msgspec

from workbench.core.bench import Bench
from workbench.core.plaintext import count, encodable, one_line
from workbench.core.probes.capture import wire
from workbench.core.probes.capture.crashes import MESSAGE_CHARACTERS, STACK_FRAMES
from workbench.core.probes.capture.project_frames import ProjectFrames
from workbench.core.probes.event import MARKER
from workbench.core.probes.runs import Run
from workbench.core.system.tasks import BackgroundTasks
from workbench.tools.browser.capture.error_places import ErrorPlaces, Place

KEPT_LINES = 500
LINE_CHARACTERS = 2000
KEPT_NEWS = 10
MOST_PENDING = 200
DETAILS_MARKER = "@WORKBENCH-ERROR@"
BATCH_SECONDS = 0.02
REMEMBERED_PLACES = 2000
# Where servers commonly take their files from.
SERVED_FOLDERS = ("", "public/", "static/", "src/", "www/", "web/")
SOURCE_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".vue", ".svelte")

_FRAME = re.compile(r"^\s+at .*?\(?((?:blob:)?[a-z-]+://\S+?):(\d+):(\d+)\)?$", re.MULTILINE)


class Details(msgspec.Struct):
    """What errors.js says of the error that comes next."""

    message: str = ""
    url: str = ""
    line: int = 0


def formatted(arguments: list[str]) -> str:
    """The line that a console shows for these arguments, the first of which may hold `%s` and the like."""
    first, *rest = arguments or [""]

    def filled(mark: re.Match[str]) -> str:
        if not rest:
            return mark[0]
        argument = rest.pop(0)
        return "" if mark[0] == "%c" else argument

    return " ".join([re.sub(r"%[sdifoOc]", filled, first), *rest])


def _placed(text: str, loc: str | None) -> str:
    return f"{text} ({loc})" if loc else text


class Console:
    def __init__(self, bench: Bench, pane_id: str, sources: ErrorPlaces | None = None) -> None:
        self._bench, self.pane_id, self.sources = bench, pane_id, sources
        self._pending = BackgroundTasks()
        self._lines: deque[str] = deque(maxlen=KEPT_LINES)
        self._total = 0
        self._news: deque[str] = deque(maxlen=KEPT_NEWS)
        self._dropped_news = self._new_probes = 0
        self._run: Run | None = None
        self._batch: list[wire.Probe] = []
        self._batch_size = 0
        self.loaded("")

    def loaded(self, url: str) -> None:
        """Each load of a page is a run of its own, so `debug_diff` can compare two."""
        self._flush()
        if self.sources:
            self.sources.forget()
        self._url, self._run, self._details = url, None, Details()
        self._loc = functools.lru_cache(REMEMBERED_PLACES)(self._find_loc)
        self._places = ProjectFrames(self._bench.roots, None)

    def message(self, kind: str, text: str, url: str, line: int, column: int = 1) -> None:
        if text.startswith(DETAILS_MARKER):
            with contextlib.suppress(msgspec.DecodeError):
                self._details = msgspec.json.decode(
                    encodable(text.removeprefix(DETAILS_MARKER)), type=Details
                )
            return
        if MARKER in text and (probes := wire.read_lines(encodable(text).encode() + b"\n")):
            for probe in probes:
                probe.loc = probe.loc or self._loc(url, line)
                if probe.level in ("assert", "error"):
                    self.tell(f"{probe.level} probe {probe.label} at {probe.loc}: {probe.vals}")
            self._deliver(probes, len(text))
        elif kind == "error" and url.endswith("/favicon.ico"):
            return
        elif kind in ("error", "assert") and not text.startswith("Failed to load resource"):
            self._with_places(
                [Place(url, line, column)],
                lambda places: self.tell(_placed(f"console {kind}: {text}", self._loc(*places[0][:2]))),
            )
        self._keep(f"{kind}: {text}")

    def crash(self, message: str, stack: str, url: str = "", line: int = 0) -> None:
        details, self._details = self._details, Details()
        if message == "Object":
            message = details.message or message
        elif not url and message.startswith("SyntaxError"):
            url, line = details.url, details.line
        frames = [Place(found[1], int(found[2]), int(found[3])) for found in _FRAME.finditer(stack[:20_000])]
        run = self.run()
        self._with_places(frames or ([Place(url, line)] if url else []), partial(self._crashed, run, message))

    def _with_places(self, places: list[Place], then: Callable[[list[Place]], None]) -> None:
        async def map_first(sources: ErrorPlaces) -> None:
            then(await sources.in_sources(places))

        if self.sources and places and len(self._pending) < MOST_PENDING:
            self.later(map_first(self.sources))
        else:
            then(places)

    def later(self, work: Coroutine[None, None, None]) -> None:
        """Work that ends in an event. A result waits for it."""
        self._pending.start(work)

    async def settle(self) -> None:
        await self._pending.wait()

    def _crashed(self, run: Run, message: str, frames: list[Place]) -> None:
        locs = [self._loc(url, line) for url, line, _ in frames]
        own = (self._in_project(url, line) for url, line, _ in frames)
        loc = next(filter(None, itertools.chain(own, locs)), None)
        vals: dict[str, object] = {"message": message[:MESSAGE_CHARACTERS], "kind": "browser"}
        if locs:
            vals["stack"] = list(dict.fromkeys(locs))[:STACK_FRAMES]
        self.add(run, "crash", vals, "error", loc)
        self.tell(f"crash at {loc}: {message}" if loc else f"crash: {message}")
        self._keep(_placed(f"uncaught: {message}", loc))

    def add(self, run: Run, label: str, vals: dict[str, object], level: str, loc: str | None = None) -> None:
        """`run` is the load that it belongs to, which may be over by now."""
        self._flush()
        probe, size = wire.from_values(label, vals, level, loc)
        self._new_probes += 1
        self._bench.probes.append([probe], run, "preview", self.pane_id, size)

    def tell(self, news: str) -> None:
        """Something that the next result must mention."""
        if (line := one_line(news, 300)) not in self._news:
            self._dropped_news += len(self._news) == KEPT_NEWS
            self._news.append(line)

    def take_news(self) -> tuple[list[str], int]:
        self._flush()
        news, probes = list(self._news), self._new_probes
        if self._dropped_news:
            news.insert(0, f"{count(self._dropped_news, 'earlier note')} not shown")
        self._news.clear()
        self._dropped_news = self._new_probes = 0
        return news, probes

    def text(self) -> str:
        lost = self._total - len(self._lines)
        notice = [f"[{count(lost, 'earlier line')} not kept]"] if lost else []
        return "\n".join([*notice, *self._lines])

    def _keep(self, line: str) -> None:
        self._total += 1
        self._lines.append(line if len(line) <= LINE_CHARACTERS else f"{line[:LINE_CHARACTERS]}…")

    def _deliver(self, probes: list[wire.Probe], size: int) -> None:
        """Lines come one at a time, and all that watch the buffer work once for each delivery."""
        if not self._batch:
            asyncio.get_running_loop().call_later(BATCH_SECONDS, self._flush)
        self._batch += probes
        self._batch_size += size

    def _flush(self) -> None:
        probes, size, self._batch, self._batch_size = self._batch, self._batch_size, [], 0
        if not probes:
            return
        self._new_probes += len(probes)
        self._bench.probes.append(probes, self.run(), "preview", self.pane_id, size)

    def run(self) -> Run:
        """That of this load of the page."""
        if self._run is None:
            buffer = self._bench.probes
            capture = buffer.begin_run(
                source="preview",
                pane_id=self.pane_id,
                command=f"browser {self._url[:300]}",
                cwd=self._bench.roots.cwd,
            )
            capture.close()
            self._run = buffer.run_info(capture.session_id)
            assert self._run
        return self._run

    def _find_loc(self, url: str, line: int) -> str | None:
        if not url or url.startswith("data:"):
            return None
        return self._in_project(url, line) or f"{url.partition('?')[0][:300]}:{line}"

    def _in_project(self, url: str, line: int) -> str | None:
        try:
            parts = urlsplit(url)
        except ValueError:
            return None
        path = posixpath.normpath(
            unquote(f"{parts.path}index.html" if parts.path.endswith("/") else parts.path)
        )
        if "\0" in path or "/node_modules/" in path:
            return None
        if parts.scheme == "file" or path.startswith("/@fs/"):
            return self._places(path.removeprefix("/@fs"), line)
        found = (self._places(folder + path.lstrip("/"), line) for folder in SERVED_FOLDERS)
        if place := next(filter(None, found), None):
            return place
        is_source = parts.hostname in ("localhost", "127.0.0.1", "::1") and path.endswith(SOURCE_SUFFIXES)
        return self._places.ending_in(path.lstrip("/"), line) if is_source else None
