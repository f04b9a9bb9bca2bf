import json

import pytest

from tests.support.commands import Screen
from tests.support.model import say


@pytest.fixture
def ui(agent):
    agent.session.bench.change_setting("approval", "all", save=False)
    return Screen(agent.session)


@pytest.fixture
def turn(agent, model):
    """Runs a turn of these calls, and gives its last request as text."""

    async def run(prompt, *calls):
        model.script(*(say("Next.", call) for call in calls), say("Done."))
        assert (await agent.ask(prompt)).reason == "done"
        return json.dumps(model.requests[-1])

    return run
