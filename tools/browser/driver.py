"""Starting Playwright's Node process."""

from playwright._impl import _driver, transport
from playwright.async_api import Playwright, async_playwright

from workbench.core.processes import SECRET_VARIABLES


def _environment() -> dict[str, str]:
    return {name: value for name, value in _driver.get_driver_env().items() if name not in SECRET_VARIABLES}


async def start_driver() -> Playwright:
    # Playwright has no option for this, which is why pyproject.toml pins its minor version.
    transport.get_driver_env = _environment  # type: ignore[attr-defined]
    return await async_playwright().start()
