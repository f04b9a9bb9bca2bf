from workbench.core.agent.approvals import Approvals
from workbench.core.agent.dispatcher import Dispatcher
from workbench.core.events import Event
from workbench.tools.registry import load_tools


class ToolRunner:
    def __init__(self, bench):
        self.events = []
        bench.bus.subscribe(Event, self.events.append)
        self.dispatcher = Dispatcher(bench, load_tools(bench), Approvals(bench))

    async def __call__(self, name, /, **arguments):
        return await self.dispatcher.call(name, arguments)
