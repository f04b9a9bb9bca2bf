"""Copies of unsaved work, which outlive a lost terminal or a kill."""

import hashlib
import json
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from workbench.core.checkpoints.merging import merge
from workbench.core.config.locations import state_dir
from workbench.core.system.atomic import replace_file

log = logging.getLogger(__name__)


class Rescued(NamedTuple):
    copy: Path
    text: str
    # The saved text that it started from. The first release did not keep that.
    base: str | None
    # Whether the file was saved after the copy was made.
    overtaken: bool


class RescueCopies:
    def __init__(self) -> None:
        # Two workbenches on one file must not overwrite each other's copy.
        self._owner = os.urandom(4).hex()
        # One thread, so that a late write cannot bring back a copy that was dropped.
        self._disk = ThreadPoolExecutor(1)

    def keep(self, path: Path, text: str | None, base: str = "") -> None:
        """Keep unsaved `text`, which was edited from `base`. None drops the copy."""
        self._disk.submit(self._put, path, text, base)

    def _put(self, path: Path, text: str | None, base: str) -> None:
        try:
            copy = state_dir("rescue") / f"{_key(path)}-{self._owner}.json"
            if text is None:
                copy.unlink(missing_ok=True)
            else:
                replace_file(copy, json.dumps({"path": str(path), "text": text, "base": base}).encode())
        except OSError:
            log.exception("Could not keep a rescue copy of %s", path)

    def left_behind(self, path: Path) -> Rescued | None:
        """The newest copy from another run."""
        try:
            copies = sorted(
                state_dir("rescue").glob(f"{_key(path)}-*.json"), key=os.path.getmtime, reverse=True
            )
        except OSError:
            return None
        for copy in copies:
            try:
                if not copy.stem.endswith(self._owner):
                    saved = json.loads(copy.read_bytes())
                    overtaken = path.exists() and path.stat().st_mtime > copy.stat().st_mtime
                    return Rescued(copy, str(saved["text"]), saved.get("base"), overtaken)
            except (OSError, ValueError, LookupError, TypeError):
                log.warning("%s is not a rescue copy", copy)
        return None

    def flush(self) -> None:
        self._disk.submit(lambda: None).result()


def reconcile(rescued: Rescued, name: str, now: str) -> tuple[str, str]:
    """The text to offer for a file that holds `now`, and the question that says what restoring would do."""
    question = f"Unsaved changes to {name} were rescued from an earlier run."
    if rescued.base == now or not now or (rescued.base is None and not rescued.overtaken):
        return rescued.text, question
    if rescued.base is not None:
        merged = merge(*(text.encode(errors="surrogatepass") for text in (rescued.base, now, rescued.text)))
        if merged is not None:
            both = "The file has changed since, in other lines. Restoring keeps both."
            return merged.decode(errors="surrogatepass"), f"{question} {both}"
    return rescued.text, f"{question} The file has changed since, and restoring REPLACES that newer work."


def _key(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:24]
