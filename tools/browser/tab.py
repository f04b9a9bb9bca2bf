"""One named tab: its page's events, and the actions on it."""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator
from typing import Any

from playwright.async_api import CDPSession, Dialog, Error, Frame, Locator, Page, Request, Response

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.secrets.masks import Masks
from workbench.tools.browser.capture.console import Console
from workbench.tools.browser.capture.error_places import ErrorPlaces
from workbench.tools.browser.capture.probes import PageProbes
from workbench.tools.browser.domains import Domains, refusal

QUIET_SECONDS = 0.1
SETTLE_SECONDS = 2
BODY_CHARACTERS = 500
BODY_BYTES = 1 << 20


class Tab:
    def __init__(self, bench: Bench, name: str, page: Page, *, watched: bool) -> None:
        """With `watched`, a person can see the tab, and answers the dialogs that they bring up."""
        self.name, self.page, self._watched = name, page, watched
        self.console = Console(bench, f"browser-{name}", ErrorPlaces(page))
        self.console.loaded(page.url)
        # It has crashed, or runs a script that cannot be stopped. Only a new page helps.
        self.stuck = False
        # The last page that `browser.allowed_domains` kept it from.
        self.blocked = ""
        self._domains = Domains(bench.settings.browser.allowed_domains)
        self._masks = bench.service(Masks)
        self._turn = asyncio.Lock()
        self._session: CDPSession | None = None
        self.probes: PageProbes | None = None
        self._dialog: Dialog | None = None
        self._dialog_text: str | None = None
        self._requests: set[Request] = set()
        self._last_request = 0.0
        self._navigating = False
        page.on("request", self._request_began)
        page.on("requestfinished", self._request_ended)
        page.on("requestfailed", self._request_ended)
        page.on("requestfailed", self._request_failed)
        page.on("response", self._responded)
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

    async def watch(self, probes: PageProbes | None) -> None:
        """They take the place of the earlier ones, from the next load on."""
        if self.probes:
            await self.probes.stop()
        self.probes = probes
        if probes:
            await probes.start(await self.page.context.new_cdp_session(self.page))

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
                    self.stuck = False
            except (TimeoutError, asyncio.CancelledError) as error:
                await self.stop_script()
                if isinstance(error, asyncio.CancelledError):
                    raise
                raise WorkbenchError(f"No answer from the page in {seconds:g} s.") from None

    async def stop_script(self) -> None:
        """Ends a script that never yields. A page that is merely waiting is left alone."""
        if self._session is None:
            return
        with contextlib.suppress(Error):
            if await self._answers("Runtime.evaluate", {"expression": "0"}, 0.5):
                return
            await self._answers("Runtime.terminateExecution", {}, 1)
            self.stuck = not await self._answers("Runtime.evaluate", {"expression": "0"}, 1)
            self.console.tell(
                "the page is stuck: open it again"
                if self.stuck
                else "a script that never yielded was stopped"
            )

    async def _answers(self, method: str, arguments: dict[str, str], seconds: float) -> bool:
        assert self._session
        try:
            await asyncio.wait_for(self._session.send(method, arguments), seconds)
        except TimeoutError:
            return False
        return True

    async def on_dialog(self, dialog: Dialog) -> None:
        if self.stuck or (self._watched and not self._turn.locked()):
            self._dialog = dialog
            return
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
                break
            await asyncio.sleep(0.02)
        # What is left are long polls, not worth a second wait.
        self._requests.clear()
        await self.console.settle()

    async def outline(self, part: Locator | None = None) -> str:
        tree = await (part or self.page).aria_snapshot(mode="ai")
        return re.sub(r"(?m)^( *)\1- ", r"\1", tree.replace(" [cursor=pointer]", ""))

    async def go(self, url: str | None) -> Response | None:
        """Loads a page, or with no `url` the same one again."""
        if self._navigating and self._session:
            # A Vite page reloads when its server is back. Playwright would take that load's end for ours.
            await self._session.send("Page.stopLoading")
        try:
            # Going to the address that it is at loads nothing, if that has a `#`.
            if url and url != self.page.url:
                response = await self.page.goto(url, wait_until="commit")
            else:
                response = await self.page.reload(wait_until="commit")
        except Error as error:
            # Chromium's error page comes a moment later, and would cut the next load short.
            if self._navigating and re.search(r"net::ERR_(?!ABORTED)", error.message):
                with contextlib.suppress(Error):
                    await self.page.wait_for_event("framenavigated", timeout=2000)
            raise
        await self.page.wait_for_load_state("domcontentloaded")
        return response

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

    def _request_failed(self, request: Request) -> None:
        cause = request.failure or "failed"
        # The page took it back, or `blocked` has told of it.
        if (
            "ERR_ABORTED" not in cause
            and self._domains.allows(request.url)
            and not request.is_navigation_request()
        ):
            self._report_request(request, {"status": 0, "error": cause}, cause)

    def _responded(self, response: Response) -> None:
        if response.status >= 400 and not response.url.endswith("/favicon.ico"):
            self.console.later(self._report_response(response))

    async def _report_response(self, response: Response) -> None:
        body, length = "", response.headers.get("content-length", "")
        if not (length.isdecimal() and int(length) > BODY_BYTES):
            with contextlib.suppress(Error, TimeoutError):
                data = await asyncio.wait_for(response.body(), 1)
                body = data[: 4 * BODY_CHARACTERS].decode(errors="replace")[:BODY_CHARACTERS]
        self._report_request(
            response.request, {"status": response.status, "body": body}, f"{response.status} {body}"
        )

    def _report_request(self, request: Request, outcome: dict[str, Any], said: str) -> None:
        url = request.url[:300]
        vals = self._masks.hide_captured({"method": request.method, "url": url, **outcome})
        self.console.add(self.console.run(), "request", vals, "error" if outcome["status"] >= 500 else "warn")
        self.console.tell(f"failed request: {request.method} {url}: {said}")

    def _navigated(self, frame: Frame) -> None:
        # A change of route within one page makes no request, and is still the same run.
        if frame is self.page.main_frame and self._navigating:
            self._navigating = False
            self._requests.clear()
            self.console.loaded(frame.url)

    def _crash(self, _: Page) -> None:
        self.stuck = True
        self.console.crash("The tab's process crashed", "")
