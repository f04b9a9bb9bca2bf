"""A page's errors are placed in its sources, and its failed requests are events."""

import asyncio
import contextlib

import pytest

from tests.support.programs import need, until
from tests.support.site import serving
from tests.support.watching import free_port, use_node, write

SOURCE = """
    interface Item {
      meta?: { qty: number };
    }
    function quantity(item: Item): number {
      return item.meta!.qty;
    }
    document.querySelector("button")!.onclick = () => quantity({});
"""


@pytest.mark.parametrize("command", ["vite", "vite build apps/shop --sourcemap && vite preview"])
async def test_an_error_is_placed_through_its_source_map(command, tool, bench, project, monkeypatch):
    need("chromium")
    use_node(monkeypatch, project)
    page = '<button>Buy</button><script type="module" src="/src/main.ts"></script>'
    write(project, {"apps/shop/index.html": page, "apps/shop/src/main.ts": SOURCE})
    port = free_port()
    await tool("run", command=f"{command} apps/shop --host 127.0.0.1 --port {port}", background=True)
    await tool("terminal", action="wait", pattern="Local:", timeout_s=90)
    await tool("browser", action="open", url=f"http://127.0.0.1:{port}/", timeout_s=60)
    assert "crash at apps/shop/src/main.ts:5" in (await tool("browser", action="click", target="Buy")).text
    [event] = bench.probes.read(label="crash").events
    assert event.vals["stack"] == ["apps/shop/src/main.ts:5", "apps/shop/src/main.ts:7"]


async def test_a_failed_request_is_an_event(tool, bench, project):
    need("chromium")
    closed = f"http://127.0.0.1:{free_port()}/"
    write(project, {"index.html": f"<script>fetch('/absent'); fetch('{closed}').catch(() => {{}})</script>"})
    with serving(project) as site:
        text = (await tool("browser", action="open", url=site.url)).text
        await until(lambda: len(bench.probes.read(label="request").events) == 2)
    refused, absent = sorted(
        (each.vals for each in bench.probes.read().events), key=lambda vals: vals["status"]
    )
    assert (refused["url"], refused["error"]) == (closed, "net::ERR_CONNECTION_REFUSED")
    assert absent["status"] == 404 and "File not found" in absent["body"]
    assert "failed request: GET" in text and "Failed to load resource" not in text


async def test_open_works_while_the_page_is_reloading_itself(tool):
    """As Vite's pages do when their server comes back."""
    need("chromium")
    loads = []

    async def serve(reader, writer):
        if (await reader.readuntil(b"\r\n\r\n")).startswith(b"GET / "):
            loads.append(writer)
            if len(loads) == 2:
                return
        page = f"<h1>Load {len(loads)}</h1><button onclick='setTimeout(() => location.reload(), 500)'>Go"
        writer.write(f"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n{page}".encode())
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    with contextlib.closing(server):
        await tool("browser", action="open", url=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/")
        await tool("browser", action="click", target="Go")
        await until(lambda: len(loads) == 2)
        result = await tool("browser", action="open")
        loads[1].close()
    assert not result.is_error and f"Load {len(loads)}" in result.text, result.text
