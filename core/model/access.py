"""Whether there is a model to talk to, found without importing the SDK."""

import os
import re
from pathlib import Path

from workbench.core.errors import WorkbenchError

NO_KEY = (
    "No API key is set. Quit, run `export ANTHROPIC_API_KEY=…` (or set ANTHROPIC_BASE_URL to a local "
    "server) and start again. `workbench demo` needs no key."
)

_VARIABLES = ("API_KEY", "AUTH_TOKEN", "BASE_URL", "PROFILE", "CONFIG_DIR", "FEDERATION_RULE_ID")


def is_configured() -> bool:
    has_profile = (Path.home() / ".config/anthropic").is_dir()
    return has_profile or any(os.environ.get(f"ANTHROPIC_{name}") for name in _VARIABLES)


def check_address(base_url: str = "") -> None:
    """The SDK takes any text for one, and then reports a failed connection."""
    address = base_url or os.environ.get("ANTHROPIC_BASE_URL")
    if address and not re.match(r"(?i)https?://([^/@]*@)?([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?(/|$)", address):
        name = "The base URL" if base_url else "ANTHROPIC_BASE_URL"
        raise WorkbenchError(f"{name} is no web address. It should look like http://localhost:8080.")
