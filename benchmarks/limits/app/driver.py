"""The real app, in this process, with a scripted model."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from benchmarks.rig import private_home
from tests.support.model import StrictModel
from tests.support.programs import until
from workbench.core.bench import Bench


@contextlib.asynccontextmanager
async def opened(*places: str) -> AsyncIterator[tuple[Any, StrictModel]]:
    """Gives a ScreenDriver, with those places open in the editor, and the model."""
    # Imported late, so that the other cases' memory does not count Textual.
    from tests.support.screen import ScreenDriver
    from workbench.app.screen.app import WorkbenchApp

    with private_home() as (_, model):
        app = WorkbenchApp(bench := Bench(Path.cwd(), {"approval": "all"}, trust=True), None)
        try:
            async with app.run_test(size=(160, 40), notifications=True) as pilot:
                await app.loaded.wait()
                screen = ScreenDriver(app, pilot)
                for place in places:
                    await open_file(screen, place)
                yield screen, model
        finally:
            await bench.aclose()


async def command(screen: Any, text: str) -> None:
    screen.app.go_to(screen.app.prompt)
    await screen.send(text)


async def open_file(screen: Any, place: str) -> None:
    await command(screen, f"/open {place}")
    path = Path(place.partition(":")[0]).resolve()
    await until(lambda: getattr(screen.app.focused, "path", None) == path, 60)


async def line_with(screen: Any, text: str) -> str:
    await screen.sees(text)
    return str(next(line for line in screen.text.split("\n") if text in line))
