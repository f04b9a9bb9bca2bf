"""Probes in a page, as DevTools breakpoints that never pause. Each script waits until its own are set."""

import asyncio
import contextlib
import json
import re
from collections.abc import Coroutine, Sequence
from functools import cache
from typing import Any

import msgspec
from playwright.async_api import CDPSession, Error

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.probes.listing import listed_events
from workbench.core.syntax.sourcemaps import SourceMap
from workbench.core.system.tasks import BackgroundTasks
from workbench.core.watch import reports
from workbench.core.watch.delivery import add_events
from workbench.core.watch.environment import INSIDE
from workbench.core.watch.findings import Findings
from workbench.core.watch.plan import MOST_EVENTS, NODE_SUFFIXES
from workbench.core.watch.points import NOT_LOADED, NOT_WATCHED, Point
from workbench.core.workspace import textfile
from workbench.tools.browser.capture import placing
from workbench.tools.browser.capture.console import Console
from workbench.tools.browser.capture.script_maps import load_map

BINDING = "__workbenchReport"
_BORROWED = re.compile(r"/node_modules/|/@(?:vite|react-refresh|id)\b")
_UNMAPPED_BUNDLE = re.compile(r"/(?:assets|dist|build|static)/|bundle|\.min\.js")

Json = dict[str, Any]


@cache
def _hooks() -> str:
    """The Node watcher's own events and values, as a function of the plan."""
    values, events = (
        (INSIDE / f"node/{name}.cjs").read_text(encoding="utf-8") for name in ("values", "events")
    )
    return f"""(plan) => {{
      const report = (kind, fields) => {BINDING}(JSON.stringify({{ is: kind, ...fields }}));
      const modules = {{ "./reports.cjs": {{ plan, report }}, "./tests.cjs": {{ currentName: () => "" }} }};
      const load = (run, module = {{}}) => (run(module, (name) => modules[name] ?? {{}}), module.exports);
      modules["./values.cjs"] = load((module, require) => {{ {values} }});
      const value = load((module, require) => {{ {events} }});
      Object.defineProperty(globalThis, "__workbench", {{ value, configurable: true }});
    }}"""


async def _until_closed(work: Coroutine[None, None, None]) -> None:
    with contextlib.suppress(Error):
        await work


class _PageFindings(Findings):
    unmapped = ""

    def absence(self, number: int, point: Point, so_far: str) -> str:
        if self.unmapped:
            return f"{NOT_WATCHED}: {self.unmapped} ran, and has no source map to tell what it was built from"
        return f"{NOT_LOADED}{so_far}: no script of the page came from its file (workers are not watched)"


class PageProbes:
    def __init__(self, bench: Bench, console: Console, points: Sequence[Point]) -> None:
        """Reads the probes' files, so make it in a thread."""
        self._bench, self._console = bench, console
        self._texts: dict[int, str] = {}
        for number, point in enumerate(points):
            if point.path and not point.problem and point.path.suffix in (*NODE_SUFFIXES, *placing.PAGES):
                self._texts[number] = textfile.load(point.path).lines[point.line - 1].strip()
            else:
                point.problem = point.problem or "a page runs only JavaScript"
        self._findings = _PageFindings(points, bench.roots)
        self._session: CDPSession | None = None
        self._placing, self._resuming = BackgroundTasks(), BackgroundTasks()
        self._told_seq, self._told_remarks, self._new_events = bench.probes.last_seq, set[str](), 0

    async def start(self, session: CDPSession) -> None:
        """For the loads that follow."""
        self._session = session
        await session.send("Runtime.enable")
        await session.send("Runtime.addBinding", {"name": BINDING})
        # The browser evaluates nothing while a script waits for its breakpoints, so the hooks go first.
        points = [
            {"label": each.label, "expr": each.expr, "path": str(each.path)} for each in self._findings.points
        ]
        plan = json.dumps({"points": points, "most_events": MOST_EVENTS})
        await session.send("Page.enable")
        await session.send("Page.addScriptToEvaluateOnNewDocument", {"source": f"({_hooks()})({plan})"})
        await session.send("Debugger.enable", {"maxScriptsCacheSize": 0})
        session.on("Runtime.bindingCalled", self._reported)
        session.on(
            "Debugger.scriptParsed", lambda script: self._placing.start(_until_closed(self._place(script)))
        )
        session.on("Debugger.paused", lambda _: self._resuming.start(_until_closed(self._resume())))
        await session.send(
            "Debugger.setInstrumentationBreakpoint", {"instrumentation": "beforeScriptExecution"}
        )

    async def stop(self) -> None:
        if self._session:
            with contextlib.suppress(Error):
                await self._session.detach()

    def news(self) -> list[str]:
        """The events since the last time, and what has become of the probes that gave none."""
        lines: list[str] = []
        if self._new_events:
            run_id = self._console.run().session_id
            lines = listed_events(self._bench.probes, run_id, self._told_seq, self._new_events)[0]
        self._told_seq, self._new_events = self._bench.probes.last_seq, 0
        remarks = [each for each in self._findings.remarks(running=True) if each not in self._told_remarks]
        self._told_remarks.update(remarks)
        return lines + remarks

    async def _resume(self) -> None:
        assert self._session
        await self._placing.wait()
        await self._session.send("Debugger.resume")

    def _reported(self, called: Json) -> None:
        # The page can call the binding too.
        with contextlib.suppress(msgspec.MsgspecError, LookupError, UnicodeError):
            report = reports.decode(called["payload"].encode(errors="replace"))
            if isinstance(report, reports.Event | reports.Passed | reports.Capped):
                self._findings.note(report)
            if isinstance(report, reports.Event):
                self._new_events += 1
                add_events(self._bench, self._console.run(), self._console.pane_id, [report], self._texts)

    async def _place(self, script: Json) -> None:
        assert self._session
        url, address, points = script["url"], script.get("sourceMapURL"), self._findings.points
        inline = bool(script["startLine"] or script["startColumn"])
        wanted = [
            number
            for number in self._texts
            if not _BORROWED.search(url) or "node_modules" in str(points[number].path)
        ]
        if not url or not wanted:
            return
        source_map: SourceMap | None = None
        try:
            frame = script.get("executionContextAuxData", {}).get("frameId", "")
            source_map = await load_map(self._session, frame, url, address) if address else None
        except WorkbenchError:
            self._findings.unmapped = url[:200]
        source = None
        for number in wanted:
            path = points[number].path
            assert path is not None
            names = [url, *(source_map.sources if source_map else ())]
            if not any(placing.is_named(name, path) for name in names) and not (
                inline and path.suffix in placing.PAGES
            ):
                if not address and not inline and _UNMAPPED_BUNDLE.search(url):
                    self._findings.unmapped = url[:200]
                continue
            asked = {"scriptId": script["scriptId"]}
            source = source or (await self._session.send("Debugger.getScriptSource", asked))["scriptSource"]
            try:
                sites = await asyncio.to_thread(
                    placing.sites, points[number], self._texts[number], url, source, source_map, inline
                )
                for site in sites:
                    await self._set(number, script, site)
            except (WorkbenchError, Error) as error:
                self._findings.note(reports.Unwatched(str(path), [number], str(error)))

    async def _set(self, number: int, script: Json, site: placing.Site) -> None:
        assert self._session

        def located(row: int, column: int) -> tuple[int, int]:
            return row + script["startLine"], column + (0 if row else script["startColumn"])

        line, column = located(*site.start)
        _, _, shown, expr, condition = site.placement
        reads = "".join(f",()=>({code}\n)" for code in (expr, condition) if code)
        # V8 takes one breakpoint at a place, so probes that share one are set together.
        earlier, hits = script.setdefault("breakpoints", {}).pop((line, column), (None, []))
        hits.append(f"__workbench.hit({number},{shown}{reads})")
        if earlier:
            await self._session.send("Debugger.removeBreakpoint", {"breakpointId": earlier})
        location = {"scriptId": script["scriptId"], "lineNumber": line, "columnNumber": column}
        made = await self._session.send(
            "Debugger.setBreakpoint", {"location": location, "condition": ",".join(hits)}
        )
        actual = made["actualLocation"]
        if (actual["lineNumber"], actual["columnNumber"]) > located(*site.end):
            await self._session.send("Debugger.removeBreakpoint", {"breakpointId": made["breakpointId"]})
            raise WorkbenchError("the browser has no place to stop on that line")
        script["breakpoints"][line, column] = made["breakpointId"], hits
        self._findings.note(reports.Placed(number, shown))
