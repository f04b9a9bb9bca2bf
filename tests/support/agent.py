import os

from workbench.core.agent.approvals import Approvals
from workbench.core.agent.dispatcher import Dispatcher
from workbench.core.agent.session import Session, Submission
from workbench.core.events import Event
from workbench.tools.registry import load_tools, load_tools_gently


class ToolRunner:
    def __init__(self, bench):
        self.events = []
        bench.bus.subscribe(Event, self.events.append)
        self.dispatcher = Dispatcher(bench, load_tools(bench), Approvals(bench))

    async def __call__(self, name, /, **arguments):
        # A watched program would take itself for a part of the test that runs it.
        os.environ.pop("PYTEST_CURRENT_TEST", None)
        return await self.dispatcher.call(name, arguments)


class AgentDriver:
    def __init__(self, bench, conversation=None):
        self.events = []
        bench.bus.subscribe(Event, self.events.append)
        self.session = Session(bench, load_tools_gently, conversation)
        self.session.attach()

    def ask(self, text):
        """Starts a turn. Await it for its TurnFinished."""
        return self.session.submit(Submission(text))

    def saw(self, kind):
        return [event for event in self.events if isinstance(event, kind)]
