"""What was typed at the prompt in this project, kept between runs."""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from workbench.core.config.locations import state_dir
from workbench.core.logs import redact
from workbench.core.system.atomic import replace_file

KEPT_PROMPTS = 500
LONGEST_SAVED = 20_000


class History:
    def __init__(self, project: Path) -> None:
        self._name = f"{hashlib.sha256(os.fsencode(project)).hexdigest()[:16]}.json"
        self.prompts = self._saved()

    def _saved(self) -> list[str]:
        with contextlib.suppress(OSError, ValueError, TypeError):
            return [str(prompt) for prompt in json.loads((state_dir("history") / self._name).read_bytes())]
        return []

    def add(self, text: str) -> None:
        self.prompts = [*(prompt for prompt in self.prompts if prompt != text), text]
        if len(text) <= LONGEST_SAVED:
            # Another workbench may have added its own meanwhile.
            kept = [*(prompt for prompt in self._saved() if prompt != text), redact(text)][-KEPT_PROMPTS:]
            with contextlib.suppress(OSError):
                replace_file(state_dir("history") / self._name, json.dumps(kept).encode())
