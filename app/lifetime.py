"""Running the app so that however it ends, no child is left and the terminal is sane."""

import asyncio
import contextlib
import os
import signal
import sys
import threading
from typing import NoReturn

import textual.screen

from workbench.app.main_app import WorkbenchApp

LAST_RESORT_SECONDS = 6
FRAME_SECONDS = 1 / 200
SWITCH_SECONDS = 0.0005


def run_app(app: WorkbenchApp) -> int:
    # A key should not wait for Textual's next frame, nor for a thread that is importing.
    # Busy panes pace themselves.
    textual.screen.UPDATE_PERIOD = FRAME_SECONDS  # type: ignore[misc]
    sys.setswitchinterval(SWITCH_SECONDS)
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, _stop, app, number)
    try:
        loop.run_until_complete(app.run_async())
    finally:
        app.bench.processes.end_all()
    if app.crash:
        print(f"workbench: {app.crash}", file=sys.stderr)
    return app.return_code or 0


def _stop(app: WorkbenchApp, number: int) -> None:
    if number == signal.SIGINT and app._driver and not app._driver._auto_restart:
        # Ctrl+C was meant for the user's own editor, which has the terminal just now.
        return
    if number == signal.SIGHUP:
        # The terminal is gone, and writing to it would fail halfway through closing.
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)

    def give_up() -> None:
        app.bench.processes.end_all()
        os._exit(128 + number)

    timer = threading.Timer(LAST_RESORT_SECONDS, give_up)
    timer.daemon = True
    timer.start()
    app.exit(return_code=128 + number)


def leave(code: int) -> NoReturn:
    """Exit now. All is saved and closed, and a thread that is still importing is not worth the wait."""
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    os._exit(code)
