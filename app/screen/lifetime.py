"""Running the app so that however it ends, no child is left and the terminal is sane."""

import asyncio
import contextlib
import io
import logging
import os
import signal
import sys
import threading
from typing import Any, NoReturn

from workbench.app import patches
from workbench.app.screen.app import WorkbenchApp

LAST_RESORT_SECONDS = 6


class _Terminal(io.FileIO):
    """Once the terminal is lost, a failed write would kill Textual's writer and hang the app."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def run_app(app: WorkbenchApp) -> int:
    patches.shorten_frames()
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    sys.__stderr__ = sys.stderr = io.TextIOWrapper(  # type: ignore[misc]
        io.BufferedWriter(_Terminal(2, "w", closefd=False), 1 << 16), "utf-8", "replace"
    )
    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, _stop, app, number)
        # The loop still hears the signal. This runs even if the loop is stuck.
        signal.signal(number, lambda number, _: _set_deadline(app, number))
    try:
        loop.run_until_complete(app.run_async())
    finally:
        app.bench.processes.end_all()
    if app.crash:
        print(f"workbench: {app.crash}", file=sys.stderr, flush=True)
    return app.return_code or 0


def _is_for_the_editor(app: WorkbenchApp, number: int) -> bool:
    """Whether this is Ctrl+C pressed while the user's own editor has the terminal."""
    return number == signal.SIGINT and patches.is_suspended(app)


def _stop(app: WorkbenchApp, number: int) -> None:
    if not _is_for_the_editor(app, number):
        app.exit(return_code=128 + number)


def _set_deadline(app: WorkbenchApp, number: int) -> None:
    if _is_for_the_editor(app, number):
        return
    if number == signal.SIGHUP:
        # A hang-up comes with SIGCONT, on which Textual would set the lost terminal up again.
        signal.signal(signal.SIGCONT, lambda *_: None)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    def give_up() -> None:
        logging.getLogger(__name__).error("Closing took over %d s, and was cut short", LAST_RESORT_SECONDS)
        app.bench.processes.end_all()
        os._exit(128 + number)

    timer = threading.Timer(LAST_RESORT_SECONDS, give_up)
    timer.daemon = True
    timer.start()


def leave(code: int) -> NoReturn:
    """Exit now. All is saved and closed, and a thread that is still importing is not worth the wait."""
    with contextlib.suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(code)
