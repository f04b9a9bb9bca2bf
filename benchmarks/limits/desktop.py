"""The `computer` tool past its limits, on a virtual desktop of its own."""

import contextlib
import os
import re
import signal
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path
from subprocess import DEVNULL

import psutil

from benchmarks.limits.scene import Scene
from benchmarks.tool_calls import tools_in
from tests.support.site import virtual_display
from workbench.core.events import Asked
from workbench.tools.computer.control import Control

Act = Callable[..., Awaitable[str]]
WINDOW = Path(__file__).with_name("crowded_window.py")


@contextlib.asynccontextmanager
async def desktop(groups: int = 1, buttons: int = 1) -> AsyncIterator[Act]:
    for name in ("WAYLAND_DISPLAY", "AT_SPI_BUS_ADDRESS", "NO_AT_BRIDGE", "XDG_SESSION_TYPE"):
        os.environ.pop(name, None)
    with virtual_display("2560x1600") as display:
        os.environ.update(DISPLAY=display, XDG_RUNTIME_DIR=os.getcwd())
        async with tools_in(Path.cwd()) as tools:
            bench = tools.bench
            bus = await bench.processes.spawn(["dbus-daemon", "--session", "--print-address"], stderr=DEVNULL)
            assert bus.stdout
            os.environ["DBUS_SESSION_BUS_ADDRESS"] = (await bus.stdout.readline()).decode().strip()
            window = await bench.processes.spawn(["/usr/bin/python3", WINDOW, str(groups), str(buttons)])
            assert window.stdout and await window.stdout.readline(), "The window needs python3-gi and GTK 3."
            await bench.service(Control).switch(True)
            bench.questions.attended = True
            bench.bus.subscribe(Asked, lambda asked: bench.questions.answer(asked.id, "a"))

            async def act(action: str, **arguments: object) -> str:
                return (await tools.call("computer", {"action": action, **arguments})).text

            while "Crowd" not in await act("windows"):
                pass
            yield act


async def acting(action: str, **arguments: object) -> str:
    async with desktop() as act:
        return await act(action, **arguments)


async def observing(groups: int, buttons: int) -> str:
    async with desktop(groups, buttons) as act:
        start = time.monotonic()
        *_, last, mark = ["", *(await act("observe")).splitlines()]
        return f"After {time.monotonic() - start:.0f} s: {last} {mark} {await act('screenshot')}"


async def frozen() -> str:
    """The action after the one that failed must work."""
    async with desktop() as act:
        (server,) = (child for child in psutil.Process().children() if child.name() == "Xvfb")
        server.send_signal(signal.SIGSTOP)
        try:
            said = await act("screenshot")
        finally:
            server.send_signal(signal.SIGCONT)
        return f"{said} {await act('screenshot')}"


CASES = (
    Scene("desktop: typing 20,000 characters", partial(acting, "type", text="x" * 20_000), "Done."),
    Scene("desktop: typing 20,001", partial(acting, "type", text="x" * 20_001), "at most 20000"),
    Scene("desktop: copying 20,001", partial(acting, "clipboard", text="x" * 20_001), "at most 20000"),
    Scene("desktop: 51 presses", partial(acting, "press", text="a", count=51), "or equal to 50"),
    Scene("desktop: a frozen display", frozen, "no answer in 30 s. The screen,"),
    Scene("desktop: 2,000 buttons", partial(observing, 40, 50), "[ref=e1500] [The rest is cut."),
    Scene(
        "desktop: 15,000 in one box",
        partial(observing, 1, 15_000),
        re.compile(r"After 1[5-9] s: .*\[ref=e\d{1,3}\] \[The rest is cut\..* The screen,"),
    ),
)
