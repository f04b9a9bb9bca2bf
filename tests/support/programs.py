import asyncio
import os
import shutil
import sys
import time
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
WORKBENCH = str(Path(sys.executable).with_name("workbench"))


def need(program):
    """The path of an outside program. Without it a test skips, except in CI, where it fails."""
    if found := shutil.which(program):
        return found
    if os.environ.get("CI"):
        pytest.fail(f"{program} is not installed")
    return pytest.skip(f"{program} is not installed")


async def until(condition, timeout=20):
    """Wait for a condition to hold, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.01)
    return value
