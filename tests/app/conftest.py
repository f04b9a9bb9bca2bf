import contextlib
import json

import pytest

from tests.support.model import say
from tests.support.screen import ScreenDriver
from workbench.app.screen.app import WorkbenchApp


@pytest.fixture(autouse=True)
def plain_shell(monkeypatch, tmp_path_factory):
    """The user's shell is bash with a known prompt, whoever runs the tests."""
    home = tmp_path_factory.mktemp("home")
    (home / ".bashrc").write_text("PS1='$ '\n")
    monkeypatch.setenv("SHELL", "bash")
    monkeypatch.setenv("HOME", str(home))


@contextlib.asynccontextmanager
async def opened(bench, size=(120, 40), conversation=None):
    app = WorkbenchApp(bench, conversation)
    async with app.run_test(size=size, notifications=True) as pilot:
        await app.loaded.wait()
        yield ScreenDriver(app, pilot)


@pytest.fixture
def screen(bench, model):
    """`async with screen() as app:` opens the real app on `bench`, and gives a ScreenDriver."""
    return lambda **options: opened(bench, **options)


@pytest.fixture
def turn(agent, model):
    """Runs a turn of these calls, and gives its last request as text."""

    async def run(prompt, *calls):
        model.script(*(say("Next.", call) for call in calls), say("Done."))
        assert (await agent.ask(prompt)).reason == "done"
        return json.dumps(model.requests[-1])

    return run
