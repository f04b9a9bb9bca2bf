"""What each action of the `browser` tool does, and what it reports."""

import asyncio
import io
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from PIL import Image
from playwright.async_api import Error, Locator, Page
from playwright.async_api import TimeoutError as PageTimeout

from workbench.core.errors import WorkbenchError
from workbench.core.outputs import clip
from workbench.core.plaintext import count, one_line
from workbench.core.tool import Call, Result
from workbench.core.views import CodeView, ImageView, TableView, TextView
from workbench.tools.browser.domains import address, refusal
from workbench.tools.browser.service import ADOPTED_TAB, Tabs, plain
from workbench.tools.browser.tab import Tab
from workbench.tools.browser.tools import BrowserArguments
from workbench.tools.readers.images import fitted

# How much of the page follows an action. `observe` gives more.
GLANCE_CHARACTERS = 6000


async def perform(arguments: BrowserArguments, call: Call) -> Result:
    def progress(text: str) -> None:
        call.progress(TextView(text))

    tabs = call.bench.service(Tabs)
    if arguments.url:
        arguments = arguments.model_copy(update={"url": address(call.bench, arguments.url)})
    try:
        await tabs.follow_settings(progress)
        if arguments.action == "tabs":
            return _listing(tabs)
        if arguments.action == "open" and arguments.url:
            tab = await tabs.opened(arguments.tab, progress)
        else:
            tab = tabs.named(arguments.tab)
        if arguments.action == "close":
            await tabs.close(tab)
            return Result(f"{'Let go of tab' if tab.name == ADOPTED_TAB else 'Closed'} {tab.name}.")
        before = set(tabs.by_name)
        result = await _attempt(tab, arguments)
        for name in sorted(tabs.by_name.keys() - before):
            tab.console.tell(f"new tab {name}: {tabs.by_name[name].page.url}")
        return _with_news(result, tab, tabs)
    except Error as error:
        raise WorkbenchError(plain(error)) from None


async def _attempt(tab: Tab, arguments: BrowserArguments) -> Result:
    if arguments.action == "console":
        return Result(clip(tab.console.text()) or "The console is empty.")
    try:
        async with tab.acting(arguments.timeout_s, arguments.text if arguments.action == "click" else None):
            return await ACTIONS[arguments.action](tab, arguments)
    except WorkbenchError as error:
        return Result(str(error), is_error=True)
    except Error as error:
        if tab.blocked:
            return Result(f"Refused: the page led elsewhere, and {refusal(tab.blocked)}.", is_error=True)
        if tab.page.is_closed() and arguments.action in ("click", "press"):
            return Result("The page closed itself.", "closed")
        if isinstance(error, PageTimeout):
            await tab.stop_script()
        return Result(plain(error), is_error=True)


def _with_news(result: Result, tab: Tab, tabs: Tabs) -> Result:
    (news, probes), (more_news, more_probes) = tab.console.take_news(), tabs.workers.take_news()
    news, probes = news + more_news, probes + more_probes
    if probes:
        news.append(f"{count(probes, 'new probe event')}: debug_read source=preview")
    if not news:
        return result
    notes = "\n".join(f"[{line}]" for line in news)
    return replace(
        result,
        text=f"{result.text}\n{notes}",
        summary=count(probes, "probe") if probes else result.summary,
        views=(TextView(notes), *result.views) if result.views else (),
    )


def _listing(tabs: Tabs) -> Result:
    rows = tuple(
        (name, tab.page.url[:300], "current" * (name == tabs.current)) for name, tab in tabs.by_name.items()
    )
    text = "\n".join(" ".join(row).strip() for row in rows) or "No tab is open."
    return Result(text, count(len(rows), "tab"), (TableView(("tab", "url", ""), rows),) if rows else ())


async def _page(tab: Tab, limit: int, status: str = "") -> Result:
    outline, title = await tab.outline(), one_line(await tab.page.title())
    text = f"Tab {tab.name}: {title} ({tab.page.url[:300]}){status}\n{clip(outline, limit)}"
    return Result(text, status.strip() or title[:30], (TextView(text),), failed=bool(status))


async def _after(tab: Tab, status: str = "") -> Result:
    await tab.settle()
    return await _page(tab, GLANCE_CHARACTERS, status)


async def open_page(tab: Tab, arguments: BrowserArguments) -> Result:
    page, url = tab.page, arguments.url
    # Going to the address that it is at loads nothing, if that has a `#`.
    going = (
        page.goto(url, wait_until="commit") if url and url != page.url else page.reload(wait_until="commit")
    )
    response = await going
    await page.wait_for_load_state("domcontentloaded")
    return await _after(tab, f" HTTP {response.status}" if response and response.status >= 400 else "")


async def observe(tab: Tab, arguments: BrowserArguments) -> Result:
    if not arguments.target:
        return await _page(tab, 4 * GLANCE_CHARACTERS)
    return Result(clip(await tab.outline(await tab.find(arguments.target))))


async def click(tab: Tab, arguments: BrowserArguments) -> Result:
    await (await tab.find(arguments.target or "")).click()
    return await _after(tab)


async def fill(tab: Tab, arguments: BrowserArguments) -> Result:
    field = await tab.find(arguments.target or "")
    is_list = await field.evaluate("element => element.tagName === 'SELECT'")
    await (field.select_option if is_list else field.fill)(arguments.text or "")
    return await _after(tab)


async def press(tab: Tab, arguments: BrowserArguments) -> Result:
    keys = (arguments.text or "").replace("Ctrl+", "Control+")
    await (await tab.find(arguments.target) if arguments.target else tab.page.keyboard).press(keys)
    return await _after(tab)


async def evaluate(tab: Tab, arguments: BrowserArguments) -> Result:
    code = arguments.text or ""
    scope = await tab.find(arguments.target) if arguments.target else tab.page
    value = await _value_of(code, scope)
    await tab.settle()
    text = clip(await asyncio.to_thread(_as_json, value))
    return Result(text, one_line(text, 40), (CodeView(code, language="javascript"), TextView(text)))


async def _value_of(code: str, scope: Page | Locator) -> object:
    try:
        return await scope.evaluate(code)
    except Error as error:
        # These are raised before any of the code has run.
        misplaced = r"SyntaxError: (await is only valid|Illegal return|Unexpected identifier|missing \))"
        if not (re.search(r"\b(await|return)\b", code) and re.search(misplaced, error.message)):
            raise
    is_body = re.search(r"\breturn\b|;\s*\S|^\s*(const|let|var)\b", code)
    return await scope.evaluate(f"async () => {{{code}\n}}" if is_body else f"async () => {code}")


def _as_json(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except ValueError:
        # It holds itself.
        return repr(value)


async def screenshot(tab: Tab, arguments: BrowserArguments) -> Result:
    scope = await tab.find(arguments.target) if arguments.target else tab.page
    image = await asyncio.to_thread(_fitted, await scope.screenshot(scale="css"))
    return Result(f"Tab {tab.name}: {tab.page.url[:300]}", views=(image,), images=(image,))


def _fitted(png: bytes) -> ImageView:
    return fitted(Image.open(io.BytesIO(png)))


ACTIONS: dict[str, Callable[[Tab, BrowserArguments], Awaitable[Result]]] = {
    "open": open_page,
    "observe": observe,
    "click": click,
    "fill": fill,
    "press": press,
    "evaluate": evaluate,
    "screenshot": screenshot,
}
