import os
import shlex
import sys

import pytest

from tests.support.programs import need, until
from workbench.core.processes import sessions
from workbench.core.processes.launch import Launch
from workbench.core.sandbox.current import inside
from workbench.core.sandbox.service import Sandbox

SERVER = """
import pathlib, signal, time

def tidy(*_):
    time.sleep(0.1)
    pathlib.Path("tidied").touch()
    raise SystemExit

signal.signal(signal.SIGTERM, tidy)
pathlib.Path("up").touch()
while True:
    time.sleep(0.01)
"""
TRAP = "trap 'sleep 0.1 && touch tidied' EXIT; sh -c 'touch up; exec sleep 600'; touch went_on"
LINES = {
    "exit trap": TRAP,
    "handler of TERM alone": f"{sys.executable} -c {shlex.quote(SERVER)}; touch went_on",
}
each_line = pytest.mark.parametrize("line", LINES.values(), ids=LINES)


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr("workbench.core.processes.sessions.GRACE_SECONDS", 30)


def sandbox_of(bench):
    need("bwrap")
    return bench.service(Sandbox)


def left_in(project):
    return {path.name for path in project.iterdir()} & {"tidied", "went_on"}


@each_line
@pytest.mark.parametrize("sandboxed", [True, False])
@pytest.mark.parametrize("way", ["stop", "quit", "last resort"])
async def test_a_command_that_is_ended_tidies_up(bench, project, line, sandboxed, way):
    with inside(sandbox_of(bench) if sandboxed else None):
        pane = await bench.panes.run(line, project)
    assert bool(pane.sandbox) == sandboxed
    await until((project / "up").exists)
    if way == "stop":
        await pane.stop()
        assert not pane.forced
    elif way == "quit":
        await bench.aclose()
    else:
        bench.processes.end_all()
    assert left_in(project) == {"tidied"}


@each_line
@pytest.mark.parametrize("sandboxed", [True, False])
async def test_a_child_with_no_terminal_tidies_up(bench, project, line, sandboxed):
    launch = Launch(["bash", "-c", line], project)
    if sandboxed:
        launch = await sandbox_of(bench).wrap(launch)
    child = await bench.processes.start(launch)
    await until((project / "up").exists)
    await bench.processes.end(child.pid)
    assert left_in(project) == {"tidied"}


async def test_closing_the_persons_shell_lets_its_command_tidy_up(bench, project, home, monkeypatch):
    monkeypatch.setenv("SHELL", "bash")
    (project / "job").write_text(TRAP)
    pane = await bench.panes.open_shell()
    pane.write(b"bash job; touch went_on\r")
    await until((project / "up").exists)
    await pane.stop()
    assert left_in(project) == {"tidied"} and not pane.forced
    assert "bash job" in (home / ".bash_history").read_text()


async def test_an_interactive_shell_in_a_pane_does_not_start_its_next_command(bench, project, home):
    pane = await bench.panes.run("bash --norc -i", project)
    pane.write(b"sh -c 'touch up; exec sleep 600'; touch went_on\r")
    await until((project / "up").exists)
    await pane.stop()
    assert left_in(project) == set() and not pane.forced


@pytest.mark.parametrize(
    ("resistance", "grace"), [("", 30), ("trap '' TERM;", 0.1), ("trap '' TERM HUP;", 0.1)]
)
async def test_a_result_says_if_a_command_was_ended_by_force(tool, project, monkeypatch, resistance, grace):
    monkeypatch.setattr(sessions, "GRACE_SECONDS", grace)
    await tool("run", command=f"{resistance} touch up; sleep 600", background=True)
    await until((project / "up").exists)
    assert ("may not have tidied up" in (await tool("terminal", action="stop")).text) == bool(resistance)


def test_older_processes_are_asked_to_end_first(monkeypatch):
    asked = []
    monkeypatch.setattr(os, "kill", lambda pid, _: asked.append(pid))
    # No process has such a number, and a set of these two gives the younger first.
    parent, child = 2**23 - 1, 2**23
    monkeypatch.setattr(sessions, "family", lambda _: {parent, child})
    assert sessions.end_sessions({parent: 0})
    assert list(dict.fromkeys(asked)) == [parent, child]
