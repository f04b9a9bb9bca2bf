import asyncio

import pytest

from tests.support.model import say, use
from workbench.app.runtime import Runtime
from workbench.core import events
from workbench.core.agent.session import Submission
from workbench.core.bench import Bench
from workbench.core.scopes import Host


@pytest.fixture
async def pair(project, model):
    """Two conversations on one workspace. Each has `heard`, the events on its bus."""
    host = Host()
    runtimes = [Runtime(Bench(project, host=host)) for _ in range(2)]
    for runtime in runtimes:
        runtime.heard = []
        runtime.bench.bus.subscribe(events.Event, runtime.heard.append)
        assert await runtime.start() == []
    yield runtimes
    for runtime in runtimes:
        await runtime.aclose()


def heard(runtime, kind):
    return [event for event in runtime.heard if isinstance(event, kind)]


async def write(runtime, model, name):
    model.script(say(use("write", path=name, content="x\n")), say("Done."))
    await runtime.session.submit(Submission(f"write {name}"))


async def test_each_conversation_keeps_its_charges_events_and_checkpoints(pair, model, project):
    first, second = pair
    first.bench.change_setting("approval", "edits", save=False)
    await write(first, model, "a.txt")
    assert (len(first.session.conversation.charges), second.session.conversation.charges) == (2, [])
    assert heard(first, events.ToolFinished) and not heard(second, events.ToolFinished | events.TextStreamed)
    assert first.bench.writer.checkpoints.changed_paths() == [project / "a.txt"]
    assert second.bench.writer.checkpoints.changed_paths() == []
    assert heard(first, events.FilesWritten) == heard(second, events.FilesWritten) != []


async def test_an_approval_holds_only_where_it_was_given(pair, model, project):
    first, second = pair
    first.bench.questions.attended = True
    first.bench.bus.subscribe(events.Asked, lambda asked: first.bench.questions.answer(asked.id, "a"))
    await write(first, model, "a.txt")
    first.bench.change_setting("approval", "all", save=False)
    await write(second, model, "b.txt")
    assert [path.name for path in project.iterdir()] == ["a.txt"]
    assert (second.bench.settings.approval, heard(second, events.Asked)) == ("ask", [])


async def test_panes_are_shared_and_last_until_the_last_conversation_ends(pair, project):
    first, second = pair
    pane = await first.bench.panes.run("sleep 60", project)
    assert first.bench.probes is second.bench.probes
    await first.aclose()
    await asyncio.sleep(0)
    assert second.bench.panes.get(pane.id).alive
    await second.aclose()
    assert not pane.alive
