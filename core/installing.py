"""Choosing, among the ways to install a program, one that works on this machine."""

import shutil
import sys

# Each way that starts with one of these words needs that system's package manager.
_SYSTEM_MANAGERS = ("apt", "dnf", "pacman", "brew", "xcode-select", "micromamba", "nix")
_AS_ROOT = ("apt", "dnf", "pacman")
_SOURCES = {"brew": "Homebrew, https://brew.sh", "micromamba": "micromamba", "nix": "Nix"}


def install_here(ways: str) -> str:
    """`ways` are commands with ", or " between them, best first."""
    commands = [(way.partition(" ")[0], way) for way in ways.split(", or ")]
    for program, way in commands:
        if program not in _SYSTEM_MANAGERS or shutil.which(program):
            return f"sudo {way}" if program in _AS_ROOT else way
    portable = [each for each in commands if each[0] in _SOURCES]
    portable.sort(key=lambda each: (each[0] == "brew") != (sys.platform == "darwin"))
    return f"{portable[0][1]}  # needs {_SOURCES[portable[0][0]]}" if portable else ways
