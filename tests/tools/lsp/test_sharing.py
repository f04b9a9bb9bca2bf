import os
import signal
import socket
import subprocess
import threading

import psutil
import pytest

from tests.support.agent import ToolRunner
from tests.support.programs import is_gone, need, until
from tests.tools.lsp.projects import SAMPLES, at, listed, write
from workbench.core.bench import Bench
from workbench.tools.lsp.broker import wire
from workbench.tools.lsp.broker.link import broker_socket
from workbench.tools.lsp.servers import catalog
from workbench.tools.lsp.servers.status import server_states
from workbench.tools.lsp.service import LanguageServers

PYTHON = SAMPLES["python"]
QUESTION = {"action": "references", "symbol": "total", **at(PYTHON.definition)}


@pytest.fixture(autouse=True)
def files(project):
    PYTHON.create(project)


async def server_pid(bench):
    [running] = await bench.service(LanguageServers).link.send(wire.Status())
    return running["pid"]


async def test_two_workbenches_share_a_server_that_ends_with_the_last(tool, bench, project):
    other = Bench(project, trust=True)
    try:
        assert [each.state for each in await server_states(bench)] == ["ready"]
        assert not broker_socket().exists()
        await tool("lsp", **QUESTION)
        await ToolRunner(other)("lsp", **QUESTION)
        pid = await server_pid(bench)
        broker = psutil.Process(pid).ppid()
        assert f"pid {pid}, shared by 2 workbenches" in (await tool("lsp", action="status")).text
        assert broker_socket().stat().st_mode & 0o077 == 0

        await bench.aclose()
        assert listed(await ToolRunner(other)("lsp", **QUESTION)) == PYTHON.references
        assert await server_pid(other) == pid
    finally:
        await other.aclose()
    assert is_gone(pid) and is_gone(broker) and not broker_socket().exists()


@pytest.mark.parametrize("victim", ["server", "broker"])
async def test_a_crash_is_followed_by_a_restart(victim, tool, bench):
    await tool("lsp", **QUESTION)
    pid = await server_pid(bench)
    os.kill(pid if victim == "server" else psutil.Process(pid).ppid(), signal.SIGKILL)
    await until(lambda: is_gone(pid))
    assert listed(await tool("lsp", **QUESTION)) == PYTHON.references


async def test_a_dying_broker_that_takes_a_second_connection_is_replaced(tool):
    def take_two_and_go():
        listener.accept()[0].close()
        with listener.accept()[0]:
            listener.close()

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(broker_socket()))
        listener.listen()
        threading.Thread(target=take_two_and_go, daemon=True).start()
        assert listed(await tool("lsp", **QUESTION)) == PYTHON.references


async def test_a_git_checkout_is_followed(tool, project):
    def git(*words):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run([need("git"), *identity, *words], cwd=project, check=True, capture_output=True)

    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "First")
    git("checkout", "-b", "more")
    write(project, {"new/use.py": "import money\nmoney.total(3)\n"})
    git("add", ".")
    git("commit", "-m", "Second")
    assert listed(await tool("lsp", **QUESTION)) == PYTHON.references | {"new/use.py:2"}
    git("checkout", "main")
    assert listed(await tool("lsp", **QUESTION)) == PYTHON.references
    git("checkout", "more")
    assert listed(await tool("lsp", **QUESTION)) == PYTHON.references | {"new/use.py:2"}


async def test_status_covers_every_root_and_nested_package(bench, project):
    write(project, {"api/pyproject.toml": "", "api/a.py": "", "a.nim": ""})
    write(other := project.parent / "other", {"b.py": ""})
    bench.roots.add(other)
    states = {(each.name, each.folder): each for each in await server_states(bench)}
    assert {folder for name, folder in states if name == "ty"} == {".", "api", str(other)}
    assert {name for name, _ in states} == {"ty", "nimlangserver", "taplo"}
    assert states["nimlangserver", "."].install == "nimble install nimlangserver"


async def test_an_untrusted_project_starts_none_of_its_own_programs(project):
    program = project / "node_modules/.bin/elm-language-server"
    write(project, {program: '#!/bin/sh\ntouch "$0.ran"\n', "a.elm": "total = 1"})
    program.chmod(0o755)
    wary = Bench(project)
    try:
        result = await ToolRunner(wary)("lsp", action="symbols", path="a.elm")
        assert result.is_error and "not trusted" in result.text
        assert listed(await ToolRunner(wary)("lsp", **QUESTION)) == PYTHON.references
    finally:
        await wary.aclose()
    assert not program.with_suffix(".ran").exists()


def test_the_catalog_says_how_to_install_each_of_its_servers():
    assert len(catalog.servers(None)) >= 50
    assert all(server.install for server in catalog.servers(None))
