import asyncio

import pytest

from tests.support.model import say
from workbench.core.events import Failed


@pytest.fixture(autouse=True)
def no_proxy_of_the_machine(monkeypatch):
    for kind in ("http", "https", "all", "no"):
        monkeypatch.delenv(f"{kind}_proxy", raising=False)
        monkeypatch.delenv(f"{kind.upper()}_PROXY", raising=False)


@pytest.fixture
async def socks():
    """A SOCKS 5 proxy on loopback. Gives its address, and the ports that it was asked for."""
    ports = []

    async def pipe(source, target):
        while data := await source.read(1 << 16):
            target.write(data)
        target.close()

    async def serve(reader, writer):
        await reader.read(16)
        writer.write(b"\5\0")
        ports.append(int.from_bytes((await reader.read(300))[-2:]))
        there, back = await asyncio.open_connection("127.0.0.1", ports[-1])
        writer.write(b"\5\0\0\1" + bytes(6))
        await asyncio.gather(pipe(reader, back), pipe(there, writer))

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", ports
    server.close()


@pytest.mark.parametrize(
    ("scheme", "exempt", "is_used"),
    [
        ("socks5", "[::1],fd12:3456::/48,::1,.example.com", True),
        ("socks", "", True),
        ("socks5h", "localhost, 127.0.0.0/8", False),
        ("gopher", "127.0.0.1", False),
    ],
)
async def test_a_turn_takes_the_route_that_the_variables_name(
    agent, model, socks, monkeypatch, scheme, exempt, is_used
):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://{socks[0]}/")
    monkeypatch.setenv("NO_PROXY", exempt)
    model.script(say("Hello."))
    assert (await agent.ask("hi")).reason == "done" and bool(socks[1]) == is_used


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("SSL_CERT_FILE", "/no/such.pem", "SSL_CERT_FILE names /no/such.pem, which cannot be read"),
        ("SSL_CERT_FILE", __file__, "holds no certificate"),
        ("HTTP_PROXY", "gopher://127.0.0.1", "HTTP_PROXY names no proxy that can be used"),
    ],
)
async def test_a_wrong_variable_is_named(agent, tool, model, monkeypatch, variable, value, words):
    monkeypatch.setenv(variable, value)
    await agent.ask("hi")
    assert words in agent.saw(Failed)[0].message and words in (await tool("read", path=model.url)).text
