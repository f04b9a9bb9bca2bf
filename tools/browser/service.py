"""The browser of one bench: our own Chromium, a tab adopted from the user's, and the names of the tabs."""

import asyncio
import contextlib
import inspect
import itertools
import re
from pathlib import Path

from playwright.async_api import (
    Browser,
    BrowserContext,
    ConsoleMessage,
    Dialog,
    Error,
    Page,
    Playwright,
    WebError,
)

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.events import BadgeChanged
from workbench.core.sandbox.current import current_sandbox
from workbench.tools.browser.capture.console import Console, formatted
from workbench.tools.browser.capture.workers import listen_to_workers
from workbench.tools.browser.chromium import Chromium, Progress, download, installed
from workbench.tools.browser.domains import Domains
from workbench.tools.browser.driver import start_driver
from workbench.tools.browser.tab import Tab

MOST_TABS = 20
FIRST_TAB = "main"
ADOPTED_TAB = "attached"
_TELLING = re.compile(
    r"element is not \w+|<.*intercepts pointer events|No usable sandbox|Missing X server|error while load.*"
)


def plain(error: Error) -> str:
    """Playwright's message, with only the telling line of its log."""
    message, *logs = re.split(r"\n(?:Call log|Browser logs):", error.message)
    message = re.sub(
        r"^\w+\.\w+: |\n\s+at .*(?:UtilityScript|eval \((?:<anonymous>|eval at evaluate)).*", "", message
    ).strip()
    reasons = _TELLING.findall("".join(logs))
    return f"{message[:2000]} {reasons[-1][:300]}" if reasons else message[:2000]


class Tabs:
    scope = "workspace"

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.by_name: dict[str, Tab] = {}
        self.current = ""
        self.workers = Console(bench, "browser-workers")
        self._starting: asyncio.Task[Playwright] | None = None
        self._launching: asyncio.Task[BrowserContext] | None = None
        self._own: Chromium | None = None
        self._orphaned: Chromium | None = None
        self._theirs: Browser | None = None
        self._changing = asyncio.Lock()

    @property
    def is_confined(self) -> bool:
        return bool(self._own and self._own.sandbox)

    def named(self, name: str | None) -> Tab:
        if tab := self.by_name.get(name or self.current):
            self.current = tab.name
            return tab
        if not self.by_name:
            raise WorkbenchError("No tab is open. Open a URL first.")
        raise WorkbenchError(
            f"There is no tab {name or self.current!r}. The tabs are: {', '.join(self.by_name)}."
        )

    async def opened(self, name: str | None, progress: Progress) -> Tab:
        """That tab, made if need be."""
        async with self._changing:
            name = name or (self.current if self.current in self.by_name else FIRST_TAB)
            if (tab := self.by_name.get(name)) and tab.stuck and name != ADOPTED_TAB:
                # The new page comes first, since Chromium would end with its last.
                await self._new_tab(name, progress)
                await tab.page.close()
            if name not in self.by_name:
                if name == ADOPTED_TAB:
                    raise WorkbenchError("No tab is attached. Only the user can, with /browser attach.")
                if len(self.by_name) >= MOST_TABS:
                    raise WorkbenchError(f"{MOST_TABS} tabs are open, which is the limit. Close one.")
                await self._new_tab(name, progress)
            return self.named(name)

    async def close(self, tab: Tab) -> None:
        async with self._changing:
            await self._close(tab)

    async def follow_settings(self, progress: Progress, wanted: Tab | None = None) -> None:
        """Chromium takes its settings at the start, so a change restarts it on the same pages.

        Entering or leaving the sandbox restarts it too, with only the `wanted` page.
        """
        async with self._changing:
            settings = self._bench.settings.browser
            domains = Domains(settings.allowed_domains)
            if settings.allowed_domains:
                await self.detach()
            await self._launched()
            if not (own := self._own) or own is self._orphaned:
                return
            crosses = own.sandbox is not current_sandbox()
            if own.settings == settings and not crosses:
                return
            pages = {
                name: tab.page.url
                for name, tab in self.by_name.items()
                if tab.page.context is own.context and (tab is wanted or not crosses)
            }
            current, cookies = self.current, await own.context.cookies()
            await self._end_own()
            if pages:
                # The profile does not keep cookies that last for a session.
                await (await self._context(progress)).add_cookies(cookies)  # type: ignore[arg-type]
            for name, url in pages.items():
                tab = await self._new_tab(name, progress)
                await tab.connect()
                if domains.allows(url):
                    with contextlib.suppress(Error):
                        await tab.page.goto(url, wait_until="commit")
                tab.console.tell("the browser's settings changed, so this page was loaded again")
            self.current = current

    async def pages_at(self, port: int) -> list[Page]:
        """Connects to the user's own Chrome. Follow it with `adopt` or `detach`."""
        await self.detach()
        try:
            self._theirs = await (await self._playwright()).chromium.connect_over_cdp(
                f"http://127.0.0.1:{port}", no_defaults=True, timeout=15_000
            )
        except Error:
            raise WorkbenchError(
                f"No Chrome answers on port {port}. Start it with --remote-debugging-port={port} "
                "and a --user-data-dir other than its default."
            ) from None
        for context in self._theirs.contexts:
            self._listen(context)
        return [page for context in self._theirs.contexts for page in context.pages]

    def adopt(self, page: Page) -> None:
        self._register(ADOPTED_TAB, page, watched=True)
        self.current = ADOPTED_TAB
        self._bench.bus.publish(BadgeChanged("browser", "your Chrome attached"))

    async def detach(self) -> bool:
        theirs, self._theirs = self._theirs, None
        if theirs:
            if tab := self.by_name.get(ADOPTED_TAB):
                self._forget(tab)
            # Over a debugging port, this only disconnects.
            await theirs.close()
        return theirs is not None

    async def aclose(self) -> None:
        try:
            await self.detach()
            await self._launched(2)
            await self._end_own()
        finally:
            if self._starting:
                await (await self._starting).stop()

    async def _playwright(self) -> Playwright:
        self._starting = self._starting or asyncio.create_task(start_driver(self._driver_ended))
        return await asyncio.shield(self._starting)

    def _driver_ended(self) -> None:
        """Its pages say nothing more, not even that they have closed. The next `open` starts afresh."""
        self._starting, self._theirs, self._orphaned = None, None, self._own
        for tab in list(self.by_name.values()):
            self._forget(tab)

    async def _context(self, progress: Progress) -> BrowserContext:
        await self._launched()
        if self._own and (self._own is self._orphaned or self._own.context.is_closed()):
            await self._end_own()
        if self._own:
            return self._own.context
        playwright = await self._playwright()
        program = installed(self._bench) or await download(self._bench, playwright, progress)
        # Esc cannot stop a launch, so it finishes, and the next call uses that browser.
        self._launching = asyncio.create_task(self._launch(playwright, program))
        return await asyncio.shield(self._launching)

    async def _launched(self, timeout: float | None = None) -> None:
        if self._launching and not self._launching.done():
            await asyncio.wait([self._launching], timeout=timeout)

    async def _launch(self, playwright: Playwright, program: str) -> BrowserContext:
        own = Chromium(self._bench)
        try:
            await own.start(playwright, program)
        except Error as error:
            raise WorkbenchError(f"Chromium did not start: {plain(error)}") from None
        self._own = own
        self._listen(own.context)
        await own.context.add_init_script(path=Path(__file__).parent / "capture" / "errors.js")
        if own.context.browser:
            await listen_to_workers(own.context.browser, self.workers)
        return own.context

    async def _free_page(self, progress: Progress) -> Page:
        context = await self._context(progress)
        taken = [tab.page for tab in self.by_name.values()]
        return next((page for page in context.pages if page not in taken), None) or await context.new_page()

    async def _new_tab(self, name: str, progress: Progress) -> Tab:
        try:
            page = await self._free_page(progress)
        except Error:
            if self._own is None or self._own.context.pages:
                raise
            # A Chromium that has died closes its pages a moment before its context.
            await self._end_own()
            page = await self._free_page(progress)
        tab = self._tab_of(page)
        assert tab
        del self.by_name[tab.name]
        self.by_name[name] = tab
        tab.rename(name)
        return tab

    async def _close(self, tab: Tab) -> None:
        if tab.name == ADOPTED_TAB:
            await self.detach()
        elif any(other is not tab and other.name != ADOPTED_TAB for other in self.by_name.values()):
            await tab.page.close()
        else:
            await self._end_own()
        self._forget(tab)

    async def _end_own(self) -> None:
        own, self._own = self._own, None
        if own:
            for tab in [tab for tab in self.by_name.values() if tab.page.context is own.context]:
                self._forget(tab)
            await own.aclose()

    def _register(self, name: str, page: Page, *, watched: bool) -> Tab:
        tab = self.by_name[name] = Tab(self._bench, name, page, watched=watched)
        page.on("close", lambda _: self._forget(tab))
        return tab

    def _forget(self, tab: Tab) -> None:
        if self.by_name.get(tab.name) is tab:
            del self.by_name[tab.name]
            if tab.name == ADOPTED_TAB:
                self._bench.bus.publish(BadgeChanged("browser", ""))
            if self.current == tab.name:
                self.current = next(reversed(self.by_name), "")

    def _tab_of(self, page: Page | None) -> Tab | None:
        """Each page of our own browser gets a name, pop-ups too. Of the user's, only the adopted one."""
        if known := next((tab for tab in self.by_name.values() if tab.page is page), None):
            return known
        if page is None or page.is_closed() or not self._own or page.context is not self._own.context:
            return None
        name = next(name for number in itertools.count(2) if (name := f"tab-{number}") not in self.by_name)
        return self._register(name, page, watched=self._own.visible)

    def _listen(self, context: BrowserContext) -> None:
        """On the context, because a pop-up can speak before its page is announced."""

        def message(said: ConsoleMessage) -> None:
            if tab := self._tab_of(said.page):
                text, place = said.text, said.location
                if "%" in text:
                    text = formatted([str(argument) for argument in said.args]) or text
                tab.console.message(said.type, text, place["url"], place["line"] + 1, place["column"] + 1)

        # Playwright asks for it again with every message.
        message.__signature__ = inspect.signature(message)  # type: ignore[attr-defined]

        def crash(report: WebError) -> None:
            if tab := self._tab_of(report.page):
                error, place = report.error, report.location
                text = f"{error.name}: {error.message}" if error.name else error.message
                tab.console.crash(text, error.stack or "", place["url"], place["line"] + 1)

        # With no listener, Playwright would dismiss the dialogs of the user's other tabs.
        async def dialog(asked: Dialog) -> None:
            if tab := self._tab_of(asked.page):
                await tab.on_dialog(asked)
            elif self._own and context is self._own.context:
                await asked.dismiss()

        def opened(page: Page) -> None:
            self._tab_of(page)

        context.on("page", opened)
        context.on("console", message)
        context.on("weberror", crash)
        context.on("dialog", dialog)
