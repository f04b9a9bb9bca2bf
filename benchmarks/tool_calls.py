"""Calling a tool as the model would, with settings and state of its own."""

import contextlib
import os
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from importlib.util import find_spec
from pathlib import Path

from workbench.core.agent.approvals import Approvals
from workbench.core.agent.dispatcher import Dispatcher
from workbench.core.bench import Bench
from workbench.core.setup.consent import Consent
from workbench.tools.registry import load_tools


@contextlib.asynccontextmanager
async def tools_in(folder: Path) -> AsyncIterator[Dispatcher]:
    with tempfile.TemporaryDirectory() as home:
        os.environ.update({f"XDG_{kind}_HOME": f"{home}/{kind}" for kind in ("CONFIG", "STATE", "CACHE")})
        bench = Bench(folder, {"approval": "all"}, trust=True)
        try:
            await bench.service(Consent).refresh(ask=False)
            yield Dispatcher(bench, load_tools(bench), Approvals(bench))
        finally:
            await bench.aclose()


async def seconds(work: Callable[[], Awaitable[object]]) -> float:
    start = time.perf_counter()
    await work()
    return time.perf_counter() - start


def copy_of_mypy(folder: Path) -> int:
    """Puts mypy's own source in a folder, as a large real package, and gives its number of lines."""
    spec = find_spec("mypy")
    assert spec and spec.origin, "mypy is not installed"
    package, lines = Path(spec.origin).parent, 0
    for source in package.rglob("*.py"):
        copy = folder / source.relative_to(package.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(data := source.read_bytes())
        lines += data.count(b"\n")
    return lines
