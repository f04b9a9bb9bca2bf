"""Which adapters are installed. Asking starts none."""

from typing import NamedTuple

from workbench.core.bench import Bench
from workbench.tools.debugger.launching.adapters import Unavailable, known_adapters, locate


class AdapterState(NamedTuple):
    name: str
    debugs: str
    # ready or missing
    state: str
    detail: str
    # The command that installs it, when it is missing.
    install: str = ""


async def adapter_states(bench: Bench) -> list[AdapterState]:
    states = []
    for adapter in known_adapters(bench).values():
        debugs = ", ".join((*adapter.kinds, *adapter.extensions)).replace("native", "c, c++, rust")
        try:
            states.append(AdapterState(adapter.name, debugs, "ready", await locate(bench, adapter)))
        except Unavailable as lack:
            states.append(AdapterState(adapter.name, debugs, "missing", str(lack), adapter.install))
    return states
