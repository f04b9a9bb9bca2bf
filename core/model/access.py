"""Whether there is a model to talk to, found without importing the SDK."""

import os
from pathlib import Path

NO_KEY = (
    "No API key is set. Quit, run `export ANTHROPIC_API_KEY=…` (or set ANTHROPIC_BASE_URL to a local "
    "server) and start again. `workbench demo` needs no key."
)

_VARIABLES = ("API_KEY", "AUTH_TOKEN", "BASE_URL", "PROFILE", "CONFIG_DIR", "FEDERATION_RULE_ID")


def is_configured() -> bool:
    has_profile = (Path.home() / ".config/anthropic").is_dir()
    return has_profile or any(os.environ.get(f"ANTHROPIC_{name}") for name in _VARIABLES)
