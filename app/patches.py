"""Where we reach under Python or Textual, and what a person would meet without it."""

from __future__ import annotations

import gc
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textual.app import App


def pause_collector() -> None:
    """Loading the SDK sets off full collections, which stall typing for a fifth of a second each."""
    gc.disable()


def resume_collector() -> None:
    """What was imported lives for good, so the collector need never walk it again."""
    gc.freeze()
    gc.enable()


def defer_unused_sdk_modules() -> None:
    """Anthropic's SDK loads some 2,600 modules that no request needs. Python 3.15 can leave them till used.

    Not for the screen, where a module that loads late would stall typing.
    """

    def may_wait(importer: str | None, imported: str, _: object) -> bool:
        # Pydantic looks a field's type up in its module's own dict, where a lazy name would not load.
        is_model = str(importer).startswith("anthropic.types.") and not imported.startswith(f"{importer}.")
        return imported.startswith("anthropic.") and not is_model

    if sys.version_info >= (3, 15):
        sys.set_lazy_imports_filter(may_wait)
        sys.set_lazy_imports("all")


def keep_tasks_lazy() -> None:
    """From Python 3.12 on, Textual has tasks start at once. Ours count on their maker going on first."""
    import asyncio

    asyncio.get_running_loop().set_task_factory(None)


def shorten_frames() -> None:
    """While a pane is busy, a key would wait for Textual's next frame and show two or three times as late."""
    import textual.screen

    textual.screen.UPDATE_PERIOD = 1 / 200  # type: ignore[misc]


def tell_alt_enter_apart() -> None:
    """Most terminals send Esc and Enter for it, and Textual drops the Esc, which would send the prompt."""
    from types import SimpleNamespace

    from textual import _ansi_sequences

    keys: Any = _ansi_sequences.ANSI_SEQUENCES_KEYS
    keys["\x1b\r"] = (SimpleNamespace(value="alt+enter"),)


def forget_closed_dialogs() -> None:
    """A cache on one of Textual's methods would keep the drawn rows of each, about half a megabyte."""
    from textual._styles_cache import StylesCache

    StylesCache.get_inner_outer.cache_clear()


def drop_all_colour(app: App[Any]) -> None:
    """For NO_COLOR, Textual would only turn the theme grey, and paint over the terminal's background."""
    from textual.filter import NoColor

    app._filters.append(NoColor())


def stop_without_traceback(app: App[Any], error: Exception) -> None:
    """Textual would print the traceback with every local variable, keys included."""
    app._exception, app._return_code = app._exception or error, 1
    app._exception_event.set()
    app._close_messages_no_wait()


def write_to_terminal(app: App[Any], sequence: str) -> None:
    """Textual has no public way to send a desktop notification."""
    if app._driver:
        app._driver.write(sequence)


def is_suspended(app: App[Any]) -> bool:
    """Ctrl+C in the user's own editor must not quit Workbench, and Textual does not tell that it is away."""
    return app._driver is not None and not app._driver._auto_restart
