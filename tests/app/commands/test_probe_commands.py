import subprocess

import pytest

from tests.core.probes.test_reading import wire
from tests.support.model import say, use
from tests.support.programs import WORKBENCH, until

CODE = 'x = 1\nprint("@BLYCK@ {}")\n'


async def test_tail_brings_a_log_into_the_panel(screen, project):
    (project / "my app.log").touch()
    async with screen() as app:
        await app.send("/tail missing.log")
        await app.sees("missing.log does not exist")
        await app.send("/tail my app.log")
        await app.sees("Following my app.log")
        (project / "my app.log").write_bytes(wire("from-the-log"))
        await app.sees("from-the-log")
        await app.send("/tail stop")
        await app.sees("Stopped following")


@pytest.mark.parametrize(("keys", "removed"), [(["enter"], True), (["down", "enter"], False)])
async def test_quitting_offers_to_remove_the_agents_probes_alone(keys, removed, screen, tool, project):
    (project / "a.py").write_text(CODE)
    async with screen() as app:
        await tool("debug_probe", path="a.py", line=1, label="p", expr="1")
        await app.sees("1 probe")
        await app.press("ctrl+q")
        await app.sees("The agent left 1 probe")
        await app.press("escape")
        await app.loses("The agent left")
        await app.press("ctrl+q")
        await app.sees("Remove and quit", "Keep and quit")
        await app.press(*keys)
        await until(lambda: app.app.return_code is not None)
    assert ((project / "a.py").read_text() == CODE) is removed


async def test_a_resumed_conversation_still_counts_its_probes(screen, model, project):
    (project / "a.py").write_text(CODE)
    model.script(say("", use("debug_probe", path="a.py", line=1, label="p", expr="1")), say("It is in."))
    command = [WORKBENCH, "-p", "probe it", "--approval", "all"]
    subprocess.run(command, cwd=project, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    async with screen() as app:
        await app.send("/resume")
        await app.sees("probe it")
        await app.press("enter")
        await app.sees("1 probe")
