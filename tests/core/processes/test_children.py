import asyncio
import time

import pytest

from tests.support.programs import is_gone, until


async def test_a_start_that_is_interrupted_leaves_no_grandchild(bench, project):
    starting = asyncio.create_task(
        bench.processes.spawn(["sh", "-c", "sleep 77 & echo $! >a; mv a pid; wait"], cwd=project)
    )
    await asyncio.sleep(0)
    await asyncio.sleep(0)
    # The loop is held, so that the child gets ahead while its pipes are still being connected.
    deadline = time.monotonic() + 20
    while not (project / "pid").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    starting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await starting
    pid = int((project / "pid").read_text())
    await until(lambda: is_gone(pid))
