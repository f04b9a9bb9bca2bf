"""Workbench's own log, and keeping credentials out of everything that it saves."""

import contextlib
import logging
import os
from pathlib import Path

from workbench.core.config.keys import stored_keys
from workbench.core.config.locations import state_dir
from workbench.core.errors import explain
from workbench.core.processes.launch import SECRET_VARIABLES

LOG_BYTES = 2_000_000


def provider_keys() -> dict[str, str]:
    """By the name that stands in their place."""
    keys = {name: os.environ.get(name, "") for name in tuple(SECRET_VARIABLES)}
    keys |= {f"the key for {provider}": key for provider, key in stored_keys().items()}
    # A placeholder such as "none" or "dummy" is no secret, and replacing it would garble ordinary text.
    return {name: key for name, key in keys.items() if len(key) >= 12}


def redact(text: str) -> str:
    for name, key in provider_keys().items():
        text = text.replace(key, f"[{name}]")
    return text


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def log_file() -> Path:
    return state_dir("logs") / "workbench.log"


def start_logging() -> None:
    """Send every library's log to our file, where it cannot disturb the screen or a JSON stream."""
    root = logging.getLogger()
    if any(isinstance(handler.formatter, _Redacting) for handler in root.handlers):
        return
    logging.raiseExceptions = False
    handler: logging.Handler = logging.NullHandler()
    with contextlib.suppress(OSError):
        path = log_file()
        if path.exists() and path.stat().st_size > LOG_BYTES:
            path.replace(path.with_suffix(".old"))
        handler = logging.FileHandler(path, encoding="utf-8", errors="replace", delay=True)
    handler.setFormatter(_Redacting("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    root.addHandler(handler)
    logging.getLogger("workbench").setLevel(logging.INFO)
    logging.captureWarnings(True)


def record_crash(error: BaseException) -> str:
    """Log a fault of our own, and return what to tell the user."""
    start_logging()
    logging.getLogger("workbench").error("Crashed", exc_info=error)
    message = f"Something went wrong inside Workbench ({explain(error)})."
    with contextlib.suppress(OSError):
        message += f" Details are in {log_file()}."
    return redact(message)
