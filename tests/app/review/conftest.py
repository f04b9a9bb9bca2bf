import pytest

from tests.support.commands import Screen


@pytest.fixture
def ui(agent):
    agent.session.bench.change_setting("approval", "all", save=False)
    return Screen(agent.session)
