"""Which kernels exist. A subagent has its own, since a cell may be waiting for it, and they end with it."""

import asyncio
from dataclasses import dataclass, field

from workbench.core.bench import Bench
from workbench.core.events import Answered, Asked, ToolFinished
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
        self._questions: set[int] = set()
        self._closing: set[asyncio.Task[None]] = set()
        bench.bus.subscribe(Asked, lambda asked: self._questions.add(asked.id))
        bench.bus.subscribe(Answered, lambda answered: self._questions.discard(answered.id))
        bench.bus.subscribe(ToolFinished, lambda finished: self._retire(finished.id))

    def of(self, call: Call, language: str) -> Kernel:
        kernels = self._owners.setdefault(call.caller, Owner(call.parent)).kernels
        if language not in kernels:
            kernels[language] = Kernel(self._bench, language, lambda: bool(self._questions))
        return kernels[language]

    def _retire(self, task: str) -> None:
        for caller in [caller for caller, owner in self._owners.items() if owner.task == task]:
            for kernel in self._owners.pop(caller).kernels.values():
                self._closing.add(closing := asyncio.create_task(kernel.aclose()))
                closing.add_done_callback(self._closing.discard)

    async def aclose(self) -> None:
        for owner in list(self._owners.values()):
            self._retire(owner.task)
        await asyncio.gather(*self._closing)
