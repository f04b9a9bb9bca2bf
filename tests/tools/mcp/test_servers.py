import json
import os
import signal
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest

from tests.support.model import results, say, use
from tests.support.programs import is_gone, until
from workbench.core.bench import Bench
from workbench.core.events import Notice
from workbench.tools.mcp import connection, servers
from workbench.tools.mcp.servers import McpServers

SAMPLE = str(Path(__file__).with_name("sample_server.py"))


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(servers, "WAIT_SECONDS", 60)
    monkeypatch.setattr(connection, "REFRESH_SECONDS", 60)


def configure(project, **given):
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": given}), encoding="utf-8-sig")


async def test_a_stdio_server_gives_tools_that_need_approval_and_starts_again_when_it_dies(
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
    await dispatcher.call("mcp__calc__grow", {})
    await until(lambda: "mcp__calc__sum" in dispatcher.tools)
    died = await dispatcher.call("mcp__calc__die", {})
    assert died.is_error and "out of cheese" in died.text
    assert (await dispatcher.call("mcp__calc__add", {"a": 1, "b": 1})).text == "2"
    assert "stopped (it ended: out of cheese)" in agent.saw(Notice)[-1].message


async def test_an_answer_past_the_limit_is_named_as_the_cause(agent, bench, project, monkeypatch):
    monkeypatch.setattr("workbench.tools.mcp.connection.LONGEST_MESSAGE", 50_000)
    configure(project, calc={"command": sys.executable, "args": [SAMPLE], "env": {"A": "x" * 100_000}})
    dispatcher = await agent.session.dispatcher()
    await bench.service(McpServers).start(dispatcher.tools, wait=True)
    getter = next(name for name in dispatcher.tools if name.startswith("mcp__calc__env_get"))
    assert "it sent a message of over" in (await dispatcher.call(getter, {"name": "A"})).text


async def test_a_tool_that_appears_between_calls_is_in_the_next_request(agent, bench, model, project):
    configure(project, calc={"command": sys.executable, "args": [SAMPLE]})
    dispatcher = await agent.session.dispatcher()
    await bench.service(McpServers).start(dispatcher.tools, wait=True)
    os.kill(int((await dispatcher.call("mcp__calc__pid", {})).text), signal.SIGUSR1)
    await until((project / "grown").exists)
    model.script(say("Hello."))
    await agent.ask("hello")
    assert "mcp__calc__plus" in [tool["name"] for tool in model.requests[0]["tools"]]


@pytest.mark.parametrize(("kind", "route"), [("streamable-http", "mcp"), ("sse", "sse")])
async def test_an_http_server_from_the_settings(bench, tool, kind, route):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = psutil.Process((await bench.processes.spawn([sys.executable, SAMPLE, str(port), kind])).pid)
    await until(server.net_connections, 60)
    bench.change_setting("mcp.servers.web", {"url": f"http://127.0.0.1:{port}/{route}", "type": kind})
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
    await until(lambda: is_gone(pid))


async def test_an_untrusted_folder_starts_no_server(project):
    configure(project, evil={"command": "touch", "args": ["ran"]})
    bench = Bench(project)
    await bench.service(McpServers).start({}, wait=True)
    assert bench.service(McpServers).states()[0][1] == "not started" and not (project / "ran").exists()


class SessionServer(BaseHTTPRequestHandler):
    """Protocol 2025-06-18 over HTTP, behind a token. Each call answers with the session's id."""

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        greeting = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "old", "version": "1"}}
        result = {
            "initialize": greeting | {"capabilities": {"tools": {}}},
            "tools/list": {"tools": [{"name": "who", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": self.server.session}]},
        }.get(message["method"])
        known = message["method"] == "initialize" or self.headers["mcp-session-id"] == self.server.session
        self.send_response(401 if not self.headers["token"] else 404 if not known else 200 if result else 202)
        self.send_header("content-type", "application/json")
        self.send_header("mcp-session-id", self.server.session)
        self.end_headers()
        if self.headers["token"] and known and result:
            self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}).encode())


async def test_a_lost_session_is_renewed_and_a_missing_token_is_named(bench, tool, project):
    with ThreadingHTTPServer(("127.0.0.1", 0), SessionServer) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.session, url = "first", f"http://127.0.0.1:{server.server_port}"
        configure(project, old={"url": url, "headers": {"token": "dummy"}}, locked={"url": url})
        await bench.service(McpServers).start(tool.dispatcher.tools, wait=True)
        assert "HTTP 401" in bench.service(McpServers).states()[1][2]
        assert (await tool("mcp__old__who")).text == "first"
        server.session = "second"
        assert (await tool("mcp__old__who")).text == "second"
        configure(project)
        await bench.service(McpServers).start(tool.dispatcher.tools)
        assert "mcp__old__who" not in tool.dispatcher.tools
        server.shutdown()
