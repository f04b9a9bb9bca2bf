"""Loading some of the watcher's modules into a debugged Python, which may have no access to our files."""

from functools import cache

from workbench.core.watch.environment import INSIDE

_PACKAGE = "_workbench_debugger"
_MODULES = ("views", "summaries", "values", "variables", "stacks", "conditions")
_LOAD = """
import pydevd, socket, sys
if package not in sys.modules:
    sys.modules[package] = type(sys)(package)
    for name, source in sources.items():
        module = sys.modules[package + "." + name] = type(sys)(package + "." + name)
        module.__package__ = package
        exec(compile(source, "<workbench>", "exec"), vars(module))
# debugpy sends each reply in two pieces, and TCP would hold the second back for 40 ms.
pydevd.get_global_debugger().writer.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
"""


@cache
def loader() -> str:
    folder = INSIDE / "python/_workbench_watcher"
    sources = {name: (folder / f"{name}.py").read_text(encoding="utf-8") for name in _MODULES}
    given = {"package": _PACKAGE, "sources": sources}
    return f"exec({_LOAD!r}, {given!r})"


def inside(module: str) -> str:
    """An expression for one of those modules."""
    return f"__import__('sys').modules['{_PACKAGE}.{module}']"
