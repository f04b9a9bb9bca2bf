"""`workbench run` with probes, traces and a recording, and recordings over MCP."""

import asyncio
import json
from asyncio.subprocess import PIPE

import pytest

from tests.app.cli.test_mcp_server import serve, use
from tests.support.programs import WORKBENCH
from tests.support.watching import use_python, write
from workbench.core.probes.relay.server import Relay

MAIN = """
    def total(prices):
        amount = sum(prices[1:])
        return amount
    def unused():
        pass
    print(total([1, 2]))
    raise ValueError("bad")
"""
WATCHING = ("--probe", "main.py:3:prices[:1]", "--trace", "total", "--trace", "unused", "--record")


@pytest.fixture(autouse=True)
def main(project, monkeypatch):
    use_python(monkeypatch, "own")
    write(project, {"main.py": MAIN})


async def run(project, *flags, command=("env", "-u", "PYTEST_CURRENT_TEST", "python3", "main.py")):
    process = await asyncio.create_subprocess_exec(
        WORKBENCH, "run", *flags, "--", *command, cwd=project, stdout=PIPE, stderr=PIPE
    )
    return *map(bytes.decode, await process.communicate()), process.returncode


async def test_with_no_workbench_open_it_prints_what_it_saw(project):
    out, errors, code = await run(project, *WATCHING)
    assert (out, code) == ("2\n", 1)
    assert '@BLYCK@ {"label": "prices[:1]", "vals": {"prices[:1]": [1]}' in errors
    assert "Trace unused: not reached" in errors
    assert "Uncaught: ValueError: bad" in errors


async def test_the_programs_output_never_cuts_into_a_probes_line(project, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    noisy = """
        import os
        for number in range(400):
            for _ in range(200):
                os.write(2, b"noise\\n")
    """
    write(project, {"main.py": noisy})
    errors = (await run(project, "--probe", "main.py:3:number"))[1]
    lines = [line for line in errors.splitlines() if line.startswith("@BLYCK@")]
    numbers = [json.loads(line.removeprefix("@BLYCK@"))["vals"]["number"] for line in lines]
    assert numbers == list(range(400))


async def test_an_open_workbench_gets_the_events_and_the_recording(project, bench, tool):
    await bench.service(Relay).start()
    assert "@BLYCK@" not in (await run(project, *WATCHING))[1]
    events = bench.probes.read().events
    assert [(each.label, each.loc) for each in events if each.source == "debugger"] == [
        ("total:call", "main.py:1"),
        ("prices[:1]", "main.py:3"),
        ("total:return", "main.py:3"),
    ]
    assert len({each.session_id for each in events}) == 1
    assert "total(prices=[1, 2]) → 2" in (await tool("recording", action="tree")).text


@pytest.mark.parametrize("flag", ["main.py", "main.py:3", ":3:x", "main.py:x:y"])
async def test_a_malformed_probe_is_refused_before_anything_runs(project, flag):
    out, errors, code = await run(project, "--probe", flag)
    assert (out, code) == ("", 2)
    assert "PATH:LINE:EXPR" in errors


async def test_over_mcp_the_apps_recordings_and_the_servers_own_are_asked(project, bench, tool):
    await bench.service(Relay).start()
    await tool("run", command="python3 main.py", record=True)
    async with serve(project) as client:
        assert "→ 2" in await use(client, "recording", action="find", name="total")
        write(project, {"main.py": MAIN.replace("[1:]", "")})
        for _ in range(2):
            assert "Uncaught: ValueError" in await use(client, "run", command="python3 main.py", record=True)
        assert "→ 3" in await use(client, "recording", action="find", name="total")
        assert "→ 2" in await use(client, "recording", action="find", name="total", run="run-1")
        assert "same path throughout" in await use(client, "debug_diff")
