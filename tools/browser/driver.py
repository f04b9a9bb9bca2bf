"""Starting Playwright's Node process."""

from collections.abc import Callable

from playwright._impl import _driver, transport
from playwright.async_api import Playwright, async_playwright

from workbench.core.processes.launch import SECRET_VARIABLES


def _environment() -> dict[str, str]:
    return {name: value for name, value in _driver.get_driver_env().items() if name not in SECRET_VARIABLES}


async def start_driver(on_end: Callable[[], None]) -> Playwright:
    # Playwright has no public way to do either of these, which is why pyproject.toml pins its minor version.
    transport.get_driver_env = _environment  # type: ignore[attr-defined]
    playwright = await async_playwright().start()
    playwright._impl_obj._connection.on("close", on_end)
    return playwright
