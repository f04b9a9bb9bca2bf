import asyncio
import os
import shutil
import sys
import time
from pathlib import Path

import psutil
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


def is_gone(pid):
    """Whether the process has ended, reaped or not."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def children_with(word):
    """This process's children with that word in their command line. Others may end meanwhile."""
    found = psutil.process_iter(["ppid", "cmdline"])
    return [
        each for each in found if each.info["ppid"] == os.getpid() and word in (each.info["cmdline"] or ())
    ]


async def until(condition, timeout=20):
    """Wait for a condition to hold, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.01)
    return value
