"""/browser: show or hide it, open a preview, or adopt a tab of the user's own Chrome."""

from __future__ import annotations

import asyncio
import contextlib
from importlib import import_module
from typing import TYPE_CHECKING

from workbench.app.commands.command import Command, CommandUi, Option
from workbench.core.errors import WorkbenchError
from workbench.core.events import BadgeChanged
from workbench.core.plaintext import one_line
from workbench.core.views import TextView

if TYPE_CHECKING:
    from workbench.tools.browser.service import Tabs

DEBUGGING_PORT = "9222"
WARNING = (
    "The agent will act in that tab with your logins. It can go to any site you are signed in to, "
    "read it, and send forms as you. Workbench never closes that browser; /browser detach lets go of it."
)


async def browser(app: CommandUi, argument: str) -> None:
    await (await asyncio.to_thread(import_module, "workbench.tools.browser.tools")).load(app.bench)
    from playwright.async_api import Error

    from workbench.tools.browser.service import Tabs, plain

    def progress(text: str) -> None:
        app.bench.bus.publish(BadgeChanged("download", text))

    tabs = app.bench.service(Tabs)
    try:
        match argument.split():
            case []:
                app.bench.change_setting("browser.headless", not app.bench.settings.browser.headless)
                await tabs.follow_settings(progress)
                app.say(f"{_visibility(app)} Saved.")
            case ["attach", *port]:
                await _attach(app, tabs, " ".join(port) or DEBUGGING_PORT)
            case ["detach"]:
                app.say("Let go of your browser." if await tabs.detach() else "No browser is attached.")
            case _:
                from workbench.tools.browser.domains import address

                url = address(app.bench, argument)
                await tabs.follow_settings(progress)
                tab = await tabs.opened("preview", progress)
                async with tab.acting(30, None):
                    await tab.go(url)
                app.say(f"Opened {url} in tab preview. {_visibility(app)}")
    except Error as error:
        raise WorkbenchError(plain(error)) from None
    finally:
        progress("")


def _visibility(app: CommandUi) -> str:
    from workbench.tools.browser.chromium import has_display

    if app.bench.settings.browser.headless:
        return "The browser is hidden; /browser shows it."
    if has_display():
        return "The browser is visible."
    return "The browser is set to be visible, but stays hidden here: there is no DISPLAY."


async def _attach(app: CommandUi, tabs: Tabs, port: str) -> None:
    if not (port.isascii() and port.isdigit() and 0 < int(port[:6]) < 65536):
        raise WorkbenchError(f"{port!r} is not a port. Use /browser attach [PORT].")
    if app.bench.settings.browser.allowed_domains:
        raise WorkbenchError("browser.allowed_domains cannot hold in your own Chrome. Empty it to attach.")
    if not await app.confirm(f"Attach to your own Chrome on port {port}?", TextView(WARNING)):
        return
    async with contextlib.AsyncExitStack() as undo:
        undo.push_async_callback(tabs.detach)
        pages = await tabs.pages_at(int(port))
        if not pages:
            raise WorkbenchError("That browser has no tab open.")
        options = [Option(str(at), one_line(page.url)) for at, page in enumerate(pages)]
        if (chosen := "0" if len(pages) == 1 else await app.choose("Which tab?", options)) is None:
            return
        tabs.adopt(pages[int(chosen)])
        undo.pop_all()
    app.say(f"Attached to {options[int(chosen)].label}")


COMMANDS = (
    Command(
        "browser",
        "Show or hide the browser, open a preview, or attach to your own Chrome",
        browser,
        "[URL | attach [PORT] | detach]",
        lambda app, typed: [word for word in ("attach", "detach") if typed and word.startswith(typed)],
    ),
)
