"""What each action of the `browser` tool does, and what it reports."""

import asyncio
import io
from collections.abc import Awaitable, Callable
from dataclasses import replace

from PIL import Image
from playwright.async_api import Error, Locator
from playwright.async_api import TimeoutError as PageTimeout

from workbench.core.errors import WorkbenchError
from workbench.core.key_names import chord
from workbench.core.outputs import clip
from workbench.core.plaintext import count, one_line
from workbench.core.reading.images import fitted
from workbench.core.sandbox.current import current_sandbox
from workbench.core.tool import Call, Result
from workbench.core.views import CodeView, ImageView, TableView, TextView
from workbench.core.watch.arguments import points_for
from workbench.core.workspace.closed_paths import require_open
from workbench.tools.browser.arguments import BrowserArguments
from workbench.tools.browser.capture.probes import PageProbes
from workbench.tools.browser.domains import address, refusal
from workbench.tools.browser.evaluation import value_of
from workbench.tools.browser.service import ADOPTED_TAB, Tabs, plain
from workbench.tools.browser.tab import Tab
from workbench.tools.browser.targets import find

# How much of the page follows an action. `observe` gives more.
GLANCE_CHARACTERS = 6000
OBSERVED_CHARACTERS = 24_000
FIND_SECONDS = 3
SCREENSHOT_SIDE = 4000
OUTSIDE_THE_SANDBOX = (
    "[ERR_SOCKS_CONNECTION_FAILED: no sandboxed command listened there at the time. The browser is in the "
    "sandbox too; opening an outside URL asks the user.]"
)
OPTIONS = "element => [...((element.control ?? element).options ?? [])].map((option) => option.label)"


async def perform(arguments: BrowserArguments, call: Call) -> Result:
    def progress(text: str) -> None:
        call.progress(TextView(text))

    tabs = call.bench.service(Tabs)
    shown = tabs.by_name.get(arguments.tab or tabs.current)
    if arguments.action == "open" and not arguments.url and shown and shown.stuck:
        arguments = arguments.model_copy(update={"url": shown.page.url})
    if arguments.url:
        url = address(call.bench, arguments.url, shown.page.url if shown else "")
        arguments = arguments.model_copy(update={"url": url})
    try:
        if arguments.action == "tabs":
            return _listing(tabs)
        if arguments.action != "close":
            await tabs.follow_settings(progress, None if arguments.url else shown)
        if arguments.url:
            tab = await tabs.opened(arguments.tab, progress)
        else:
            tab = tabs.named(arguments.tab)
        if arguments.action == "close":
            await tabs.close(tab)
            return Result(f"{'Let go of tab' if tab.name == ADOPTED_TAB else 'Closed'} {tab.name}.")
        before = set(tabs.by_name)
        result = await _attempt(tab, arguments, call)
        for name in sorted(tabs.by_name.keys() - before):
            tab.console.tell(f"new tab {name}: {tabs.by_name[name].page.url}")
        result = _with_news(result, tab, tabs)
        if current_sandbox() and "ERR_SOCKS_CONNECTION_FAILED" in result.text:
            return replace(result, text=f"{result.text}\n{OUTSIDE_THE_SANDBOX}")
        return result
    except Error as error:
        raise WorkbenchError(plain(error)) from None


async def _attempt(tab: Tab, arguments: BrowserArguments, call: Call) -> Result:
    # A page that is stuck or has crashed still has a console.
    if arguments.action == "console" and not arguments.url:
        return await console(tab, arguments, call)
    try:
        async with tab.acting(arguments.timeout_s, arguments.text if arguments.action == "click" else None):
            if arguments.action != "open" and arguments.url and arguments.url != tab.page.url:
                await tab.go(arguments.url)
                await tab.settle()
            return await ACTIONS[arguments.action](tab, arguments, call)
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
    notes = "\n".join([*(f"[{line}]" for line in news), *(tab.probes.news() if tab.probes else ())])
    if not notes:
        return result
    return replace(
        result,
        text=f"{result.text}\n{notes}",
        summary=count(probes, "probe") if probes else result.summary,
        views=(TextView(notes), *result.views) if result.views else (),
    )


def _listing(tabs: Tabs) -> Result:
    rows = tuple(
        (name, tab.page.url[:300], "current" if name == tabs.current else "")
        for name, tab in tabs.by_name.items()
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


async def _find(tab: Tab, arguments: BrowserArguments) -> Locator:
    # A call that gives its own time is waiting for something to appear.
    seconds = arguments.timeout_s if "timeout_s" in arguments.model_fields_set else FIND_SECONDS
    return await find(tab.page, arguments.target or "", seconds, field=arguments.action == "fill")


async def open_page(tab: Tab, arguments: BrowserArguments, call: Call) -> Result:
    if arguments.probes is not None:
        bench = call.bench
        points = await asyncio.to_thread(points_for, bench.roots, None, arguments.probes, ())
        await tab.watch(await asyncio.to_thread(PageProbes, bench, tab.console, points) if points else None)
    response = await tab.go(arguments.url)
    return await _after(tab, f" HTTP {response.status}" if response and response.status >= 400 else "")


async def observe(tab: Tab, arguments: BrowserArguments, call: Call) -> Result:
    if not arguments.target:
        return await _page(tab, OBSERVED_CHARACTERS)
    part = await tab.outline(await _find(tab, arguments))
    # Only the references of the latest outline work, and those outside this part must go on working.
    await tab.outline()
    return Result(clip(part, OBSERVED_CHARACTERS))


async def click(tab: Tab, arguments: BrowserArguments, call: Call) -> Result:
    element = await _find(tab, arguments)
    if arguments.target in await element.evaluate(OPTIONS):
        await element.select_option(label=arguments.target)
    else:
        await element.click()
    return await _after(tab)


async def fill(tab: Tab, arguments: BrowserArguments, call: Call) -> Result:
    field, text = await _find(tab, arguments), arguments.text or ""
    match await field.evaluate("element => (element.control ?? element).type"):
        case "select-one" | "select-multiple":
            await field.select_option(index=await _option(field, text))
        case "checkbox" | "radio":
            await field.set_checked(text.lower() not in ("false", "off", "no", "0", "unchecked", ""))
        case "file":
            path = call.bench.roots.resolve(text)
            if not (call.bench.roots.root_of(path) and path.is_file()):
                raise WorkbenchError(f"{text} is not a file in the workspace.")
            require_open(path, text)
            await field.set_input_files(path)
        case _:
            await field.fill(text)
    return await _after(tab)


async def _option(field: Locator, wanted: str) -> int:
    labels: list[str] = await field.evaluate(OPTIONS)
    values: list[str] = await field.evaluate(OPTIONS.replace(".label", ".value"))
    for names, name in ((labels, wanted), (values, wanted), ([*map(str.lower, labels)], wanted.lower())):
        if name in names:
            return names.index(name)
    raise WorkbenchError(
        f"There is no option {wanted!r}. The options are: {one_line(', '.join(labels), 2000)}"
    )


async def press(tab: Tab, arguments: BrowserArguments, call: Call) -> Result:
    keys = "+".join(chord(arguments.text or ""))
    await (await _find(tab, arguments) if arguments.target else tab.page.keyboard).press(keys)
    return await _after(tab)


async def evaluate(tab: Tab, arguments: BrowserArguments, call: Call) -> Result:
    code = arguments.text or ""
    text = clip(await value_of(code, await _find(tab, arguments) if arguments.target else tab.page))
    await tab.settle()
    return Result(text, one_line(text, 40), (CodeView(code, language="javascript"), TextView(text)))


async def console(tab: Tab, arguments: BrowserArguments, call: Call) -> Result:
    return Result(clip(tab.console.text()) or "The console is empty.")


async def screenshot(tab: Tab, arguments: BrowserArguments, call: Call) -> Result:
    scope = await _find(tab, arguments) if arguments.target else tab.page
    text = f"Tab {tab.name}: {tab.page.url[:300]}"
    box = await scope.bounding_box() if isinstance(scope, Locator) else None
    if box and max(box["width"], box["height"]) > SCREENSHOT_SIDE:
        await scope.evaluate("element => element.scrollIntoView()")
        scope, text = tab.page, f"{text}\n[It is over {SCREENSHOT_SIDE:,} pixels long. This is its start.]"
    image = await asyncio.to_thread(_fitted, await scope.screenshot(scale="css"))
    return Result(text, views=(image,), images=(image,))


def _fitted(png: bytes) -> ImageView:
    return fitted(Image.open(io.BytesIO(png)))


ACTIONS: dict[str, Callable[[Tab, BrowserArguments, Call], Awaitable[Result]]] = {
    "open": open_page,
    "observe": observe,
    "click": click,
    "fill": fill,
    "press": press,
    "evaluate": evaluate,
    "screenshot": screenshot,
    "console": console,
}
