"""One named tab: what it hears from its page, and what can be done to it."""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator

from playwright.async_api import CDPSession, Dialog, Error, Frame, Locator, Page, Request

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.tools.browser.console import Console
from workbench.tools.browser.domains import Domains, refusal

FIND_SECONDS = 3
QUIET_SECONDS = 0.1
SETTLE_SECONDS = 2
_REFERENCE = re.compile(r"\[?(?:ref=|@)?((?:f\d+)?e\d+)\]?")


class Tab:
    def __init__(self, bench: Bench, name: str, page: Page, *, watched: bool) -> None:
        """With `watched`, a person can see the tab, and answers the dialogs that they bring up."""
        self.name, self.page, self._watched = name, page, watched
        self.console = Console(bench, f"browser-{name}")
        self.console.loaded(page.url)
        self.crashed = False
        # The last page that `browser.allowed_domains` kept it from.
        self.blocked = ""
        self._domains = Domains(bench.settings.browser.allowed_domains)
        self._turn = asyncio.Lock()
        self._session: CDPSession | None = None
        self._dialog: Dialog | None = None
        self._dialog_text: str | None = None
        self._requests: set[Request] = set()
        self._last_request = 0.0
        self._navigating = False
        page.on("request", self._request_began)
        page.on("requestfinished", self._request_ended)
        page.on("requestfailed", self._request_ended)
        page.on("framenavigated", self._navigated)
        page.on("crash", self._crash)
        page.on("download", lambda file: self.console.tell(f"download not saved: {file.suggested_filename}"))

    def rename(self, name: str) -> None:
        self.name, self.console.pane_id = name, f"browser-{name}"

    async def connect(self) -> None:
        if self._session is None:
            self._session = await self.page.context.new_cdp_session(self.page)
            # An edited file must show at the next load.
            await self._session.send("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})
            await self._session.send("Network.setCacheDisabled", {"cacheDisabled": True})

    @contextlib.asynccontextmanager
    async def acting(self, seconds: float, dialog_text: str | None) -> AsyncIterator[None]:
        async with self._turn:
            self._dialog_text, self.blocked = dialog_text, ""
            try:
                # Playwright's own error says more, so it gets the first chance.
                self.page.set_default_timeout(seconds * 1000)
                async with asyncio.timeout(seconds + 1):
                    if left_open := self._dialog:
                        self._dialog = None
                        await self._answer(left_open, accept=False)
                    await self.connect()
                    yield
            except (TimeoutError, asyncio.CancelledError) as error:
                await self.stop_script()
                if isinstance(error, asyncio.CancelledError):
                    raise
                raise WorkbenchError(f"No answer from the page in {seconds:g} s.") from None

    async def stop_script(self) -> None:
        """Ends a script that never yields. A page that is merely waiting is left alone."""
        if self._session is None:
            return
        with contextlib.suppress(Error, TimeoutError):
            try:
                await asyncio.wait_for(self._session.send("Runtime.evaluate", {"expression": "0"}), 0.5)
            except TimeoutError:
                await asyncio.wait_for(self._session.send("Runtime.terminateExecution"), 1)
                self.console.tell("a script that never yielded was stopped")

    async def on_dialog(self, dialog: Dialog) -> None:
        if self._watched and not self._turn.locked():
            self._dialog = dialog
        else:
            await self._answer(dialog, accept=self._turn.locked())

    async def _answer(self, dialog: Dialog, *, accept: bool) -> None:
        # The person may have answered it already.
        with contextlib.suppress(Error):
            await (dialog.accept(self._dialog_text or dialog.default_value) if accept else dialog.dismiss())
            self.console.tell(
                f"{dialog.type} dialog {'accepted' if accept else 'dismissed'}: {dialog.message}"
            )

    async def settle(self) -> None:
        """Waits a little for the requests that an action set off, and the probes that they bring."""
        began = self._last_request = time.monotonic()
        while (now := time.monotonic()) - began < SETTLE_SECONDS:
            if not self._requests and now - self._last_request >= QUIET_SECONDS:
                return
            await asyncio.sleep(0.02)
        # These are long polls, not worth a second wait.
        self._requests.clear()

    async def outline(self, part: Locator | None = None) -> str:
        tree = await (part or self.page).aria_snapshot(mode="ai")
        return re.sub(r"(?m)^( *)\1- ", r"\1", tree.replace(" [cursor=pointer]", ""))

    async def find(self, target: str) -> Locator:
        """By a reference from the outline, a selector, or what a person would call it."""
        if reference := _REFERENCE.fullmatch(target.strip()):
            found = self.page.locator(f"aria-ref={reference[1]}")
            with contextlib.suppress(Error):
                if await found.count():
                    return found
            raise WorkbenchError(f"{reference[1]} is not on the page any more. Observe it again.")
        deadline = time.monotonic() + FIND_SECONDS
        while time.monotonic() < deadline:
            for way in (way for frame in self.page.frames for way in _ways_to_find(frame, target)):
                # Plain words are seldom a valid selector.
                with contextlib.suppress(Error):
                    if (matches := await (shown := way.filter(visible=True)).count()) == 1:
                        return shown
                    if matches:
                        raise WorkbenchError(f"{matches} elements match {target!r}. Use a ref from observe.")
            await asyncio.sleep(0.1)
        raise WorkbenchError(
            f"Nothing visible matches {target!r}. Observe the page, and use a ref such as e5."
        )

    def _request_began(self, request: Request) -> None:
        if request.resource_type not in ("eventsource", "media", "other"):
            self._requests.add(request)
        if not self._domains.allows(request.url):
            self.console.tell(f"blocked: {refusal(request.url)}")
        with contextlib.suppress(Error):
            if request.is_navigation_request() and request.frame is self.page.main_frame:
                self._navigating = True
                self.blocked = "" if self._domains.allows(request.url) else request.url

    def _request_ended(self, request: Request) -> None:
        self._requests.discard(request)
        self._last_request = time.monotonic()

    def _navigated(self, frame: Frame) -> None:
        # A change of route within one page makes no request, and is still the same run.
        if frame is self.page.main_frame and self._navigating:
            self._navigating = False
            self._requests.clear()
            self.console.loaded(frame.url)

    def _crash(self, _: Page) -> None:
        self.crashed = True
        self.console.crash("The tab's process crashed", "")


def _ways_to_find(frame: Frame, target: str) -> list[Locator]:
    named = frame.get_by_role("button", name=target, exact=True).or_(
        frame.get_by_role("link", name=target, exact=True)
    )
    labelled = frame.get_by_label(target, exact=True).or_(frame.get_by_placeholder(target, exact=True))
    return [
        named,
        labelled,
        frame.locator(target),
        frame.get_by_text(target, exact=True),
        frame.get_by_text(target),
    ]
