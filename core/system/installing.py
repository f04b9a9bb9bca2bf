"""The command that installs a missing program or library on this machine."""

import shlex
import shutil
import sys
from collections.abc import Mapping
from importlib.util import find_spec

# Each way that starts with one of these words needs that system's package manager.
_SYSTEM_MANAGERS = ("apt", "dnf", "pacman", "brew", "xcode-select", "micromamba", "nix")
_AS_ROOT = ("apt", "dnf", "pacman")
_SOURCES = {"brew": "Homebrew, https://brew.sh", "micromamba": "micromamba", "nix": "Nix"}


def install_here(ways: str) -> str:
    """`ways` are commands with ", or " between them, best first. The last may be a page to download from."""
    commands = [(way.partition(" ")[0], way) for way in ways.split(", or ")]
    for program, way in commands:
        if program not in _SYSTEM_MANAGERS or shutil.which(program):
            return f"sudo {way}" if program in _AS_ROOT else way
    portable = [each for each in commands if each[0] in _SOURCES]
    portable.sort(key=lambda each: (each[0] == "brew") != (sys.platform == "darwin"))
    return f"{portable[0][1]}  # needs {_SOURCES[portable[0][0]]}" if portable else ways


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
