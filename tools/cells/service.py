"""Which kernels exist. A subagent has its own, since a cell may be waiting for it, and they end with it."""

from dataclasses import dataclass, field

from workbench.core.bench import Bench
from workbench.core.events import ToolFinished
from workbench.core.system.tasks import BackgroundTasks
from workbench.core.tool import Call, Caller
from workbench.tools.cells.kernel import Kernel


@dataclass
class Owner:
    # The `task` call that this agent runs inside. The main agent has none.
    task: str
    kernels: dict[str, Kernel] = field(default_factory=dict)


class Kernels:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._owners: dict[Caller, Owner] = {}
        self._closing = BackgroundTasks()
        bench.bus.subscribe(ToolFinished, lambda finished: self._retire(finished.id))

    def of(self, call: Call, language: str) -> Kernel:
        kernels = self._owners.setdefault(call.caller, Owner(call.parent)).kernels
        if language not in kernels:
            kernels[language] = Kernel(self._bench, language)
        return kernels[language]

    def _retire(self, task: str) -> None:
        for caller in [caller for caller, owner in self._owners.items() if owner.task == task]:
            for kernel in self._owners.pop(caller).kernels.values():
                self._closing.start(kernel.aclose())

    async def aclose(self) -> None:
        for owner in list(self._owners.values()):
            self._retire(owner.task)
        await self._closing.wait()
