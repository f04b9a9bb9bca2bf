"""Copies of unsaved work, which outlive a lost terminal or a kill."""

import hashlib
import json
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workbench.core.atomic import replace_file
from workbench.core.config.locations import state_dir

log = logging.getLogger(__name__)


class RescueCopies:
    def __init__(self) -> None:
        # Two workbenches on one file must not overwrite each other's copy.
        self._owner = os.urandom(4).hex()
        # One thread, so that a late write cannot bring back a copy that was dropped.
        self._disk = ThreadPoolExecutor(1)

    def keep(self, path: Path, text: str | None) -> None:
        """None drops the copy."""
        self._disk.submit(self._put, path, text)

    def _put(self, path: Path, text: str | None) -> None:
        try:
            copy = state_dir("rescue") / f"{_key(path)}-{self._owner}.json"
            if text is None:
                copy.unlink(missing_ok=True)
            else:
                replace_file(copy, json.dumps({"path": str(path), "text": text}).encode())
        except OSError:
            log.exception("Could not keep a rescue copy of %s", path)

    def left_behind(self, path: Path) -> tuple[Path, str] | None:
        """The newest copy from another run, and its text."""
        try:
            copies = sorted(
                state_dir("rescue").glob(f"{_key(path)}-*.json"), key=os.path.getmtime, reverse=True
            )
        except OSError:
            return None
        for copy in copies:
            try:
                if not copy.stem.endswith(self._owner):
                    return copy, str(json.loads(copy.read_bytes())["text"])
            except (OSError, ValueError, LookupError, TypeError):
                log.warning("%s is not a rescue copy", copy)
        return None

    def flush(self) -> None:
        self._disk.submit(lambda: None).result()


def _key(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:24]
