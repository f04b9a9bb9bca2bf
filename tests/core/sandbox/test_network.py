import asyncio
import socket
import sys

import pytest

from tests.core.agent.test_approvals import answering
from tests.support.programs import need


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def fetching(port):
    code = f"import http.client as h; c = h.HTTPConnection('127.0.0.1', {port}); c.request('GET', '/'); "
    return f'{sys.executable} -c "{code}print(c.getresponse().read())"'


async def from_the_host(port):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(b"GET / HTTP/1.0\r\n\r\n")
    answer = await reader.read()
    writer.close()
    return answer.decode()


@pytest.fixture
def dev_server(tool, project):
    async def start(port):
        command = f"{sys.executable} -u -m http.server -b 127.0.0.1 {port}"
        await tool("run", command=command, background=True)
        return (await tool("terminal", action="wait", pattern="Serving")).text

    (project / "index.html").write_text("<h1>inside</h1>")
    return start


@pytest.fixture
async def host_server():
    async def answer(reader, writer):
        heard.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\nof the host")
        writer.close()

    heard = []
    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    yield server.sockets[0].getsockname()[1], heard
    server.close()


async def test_there_is_only_a_loopback_and_no_route(sh):
    text = await sh(
        "tail -n +3 /proc/net/dev | cut -d: -f1; echo routes $(tail -n +2 /proc/net/route | wc -l)"
    )
    assert text.split()[:3] == ["lo", "routes", "0"]


async def test_a_dev_server_is_reached_by_the_next_command_and_from_the_host(dev_server, sh, tool):
    await dev_server(port := free_port())
    assert "inside" in await sh(fetching(port))
    assert "inside" in await from_the_host(port)
    await tool("terminal", action="stop", pane="agent-1")
    socket.create_server(("127.0.0.1", port)).close()


async def test_a_port_that_the_host_uses_gets_another_number(dev_server, host_server):
    text = await dev_server(host_server[0])
    assert "inside" in await from_the_host(int(text.partition("localhost:")[2].partition(".")[0]))


async def test_a_port_of_the_host_needs_the_setting(bench, sh, host_server):
    port, heard = host_server
    assert "host_ports" in await sh(fetching(port)) and not heard
    bench.change_setting("sandbox.ports", [port], save=False)
    assert "of the host" in await sh(fetching(port))
    bench.change_setting("sandbox.ports", [], save=False)
    assert "Connection refused" in await sh(fetching(port))


async def test_a_port_of_the_host_can_be_asked_for_once(bench, tool, sh, host_server):
    port, heard = host_server
    asked = answering(bench, "n", "y")
    assert (await tool("run", command=fetching(port), host_ports=[port])).is_error and not heard
    for _ in range(2):
        assert "of the host" in await sh(fetching(port), host_ports=[port])
    assert len(asked) == 2 and f"localhost:{port}" in asked[1].title


async def test_the_setting_gives_the_hosts_network(bench, sh, host_server):
    bench.change_setting("sandbox.network", True, save=False)
    assert "of the host" in await sh(fetching(host_server[0]))


async def test_the_browser_is_unasked_only_inside(bench, tool, dev_server, host_server, project):
    need("chromium")
    host, heard = host_server
    await dev_server(port := free_port())
    assert "inside" in (await tool("browser", action="open", url=f"localhost:{port}")).text
    leaving = f"fetch('http://127.0.0.1:{host}/', {{mode: 'no-cors'}}).then(() => 'reached', () => 'kept in')"
    assert "kept in" in (await tool("browser", action="evaluate", text=leaving)).text
    for url in (f"127.0.0.1:{host}", "index.html"):
        assert "needs approval" in (await tool("browser", action="open", url=url)).text
    assert not heard
    asked = answering(bench, "y", "n")
    assert "of the host" in (await tool("browser", action="open", url=f"127.0.0.1:{host}")).text
    assert (await tool("browser", action="observe")).is_error
    assert "inside" in (await tool("browser", action="open", url=f"localhost:{port}")).text
    assert len(asked) == 2
