"""Libraries that only some users install, and the command that installs them."""

import shlex
import sys
from collections.abc import Mapping
from importlib.util import find_spec


def lacking(tool: str, requirements: Mapping[str, str]) -> str | None:
    """What to say if any of these modules is absent. Each maps to the requirement that brings it."""
    absent = {module: requirement for module, requirement in requirements.items() if not find_spec(module)}
    if not absent:
        return None
    # An environment made by uv or pipx has no pip.
    installer = [sys.executable, "-m", "pip", "install"]
    if not find_spec("pip"):
        installer = ["uv", "pip", "install", "--python", sys.executable]
    return f"The {tool} tool needs {' and '.join(absent)}: {shlex.join([*installer, *absent.values()])}"
