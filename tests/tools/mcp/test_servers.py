import json
import socket
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.model import results, say, use
from tests.support.programs import until
from workbench.core.bench import Bench
from workbench.tools.mcp import servers
from workbench.tools.mcp.servers import McpServers

SAMPLE = str(Path(__file__).with_name("sample_server.py"))


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(servers, "WAIT_SECONDS", 60)


def configure(project, **given):
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": given}), encoding="utf-8-sig")


async def test_a_stdio_server_gives_tools_that_need_approval_and_go_when_it_dies(
    agent, bench, model, project
):
    configure(
        project, calc={"command": sys.executable, "args": [SAMPLE], "env": {"A": "${NOT_SET:-default}"}}
    )
    dispatcher = await agent.session.dispatcher()
    await bench.service(McpServers).start(dispatcher.tools, wait=True)
    getter = next(name for name in dispatcher.tools if name.startswith("mcp__calc__env_get"))
    calls = use("mcp__calc__add", a=2, b=3), use(getter, name="A"), use(getter, name="ANTHROPIC_API_KEY")
    model.script(say(*calls, use("mcp__calc__add", a="x")), say("Five."))
    await agent.ask("add")
    *answers, wrong = results(model.requests[1])
    assert answers == ["5", "default", "unset"] and "validation" in wrong
    bench.change_setting("approval", "edits", save=False)
    assert "needs approval" in (await dispatcher.call("mcp__calc__add", {"a": 1, "b": 1})).text
    bench.change_setting("approval", "all", save=False)
    assert (await dispatcher.call("mcp__calc__die", {})).is_error
    await until(
        lambda: bench.service(McpServers).states() == (("calc", "failed", "it ended: out of cheese"),)
    )
    await until(lambda: "mcp__calc__add" not in dispatcher.tools)


async def test_an_http_server_from_the_settings(bench, tool):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = psutil.Process((await bench.processes.spawn([sys.executable, SAMPLE, str(port)])).pid)
    await until(server.net_connections, 60)
    bench.change_setting("mcp.servers.web.url", f"http://127.0.0.1:{port}/mcp")
    await bench.service(McpServers).start(tool.dispatcher.tools, wait=True)
    assert (await tool("mcp__web__add", a=1, b=2)).text == "3"


async def test_dead_and_slow_servers_hold_nothing_up_and_end_with_the_bench(bench, project):
    configure(
        project,
        dead={"command": "no-such-server"},
        slow={"command": "sh", "args": ["-c", "echo $$>pid; sleep 99"]},
    )
    await bench.service(McpServers).start({})
    await until(
        lambda: [state for _, state, _ in bench.service(McpServers).states()] == ["failed", "starting"]
    )
    assert "no-such-server" in bench.service(McpServers).states()[0][2]
    pid = int(await until(lambda: (project / "pid").exists() and (project / "pid").read_text()))
    await bench.aclose()
    await until(lambda: not psutil.pid_exists(pid))


async def test_an_untrusted_folder_starts_no_server(project):
    configure(project, evil={"command": "touch", "args": ["ran"]})
    bench = Bench(project)
    await bench.service(McpServers).start({}, wait=True)
    assert bench.service(McpServers).states()[0][1] == "not started" and not (project / "ran").exists()
