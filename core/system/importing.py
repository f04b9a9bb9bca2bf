"""Importing a package of thousands of modules."""

from importlib import import_module
from types import ModuleType


def import_large(name: str) -> ModuleType:
    """CPython maps and unmaps 16 kB of its frame stack whenever a call crosses an edge (its issue 142183).

    An SDK's nested imports do that thousands of times. Below one oversized frame, they have 256 kB in a row.
    """
    return import_module(name)


import_large.__code__ = import_large.__code__.replace(co_stacksize=33_000)
