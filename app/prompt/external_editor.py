"""Writing the prompt in the user's own editor."""

import asyncio
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from textual.app import App

from workbench.core.config.reading import read_config_text
from workbench.core.errors import WorkbenchError


async def edit_text(app: App[Any], text: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        path = Path(folder, "prompt.md")
        path.write_text(text, encoding="utf-8", errors="replace")
        # It needs our terminal, so unlike other children it stays in our session. Panes are read meanwhile.
        with app.batch_update(), app.suspend():
            command = f"{editor} {shlex.quote(str(path))}"
            code = await asyncio.to_thread(subprocess.call, command, shell=True)
        app.refresh(layout=True)
        if code:
            raise WorkbenchError(f"{editor} ended with code {code}, so the prompt is unchanged.")
        return read_config_text(path).rstrip()
