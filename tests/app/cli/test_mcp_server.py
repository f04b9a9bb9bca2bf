import json
import os
import shlex
import sys

import pytest
from mcp import Client, StdioServerParameters
from mcp.shared.exceptions import MCPError

from tests.support.programs import WORKBENCH, is_gone, until
from workbench.core.probes.relay.server import Relay

RUN = f"{shlex.quote(sys.executable)} a.py"


def serve(project, *flags):
    return Client(
        StdioServerParameters(command=WORKBENCH, args=["mcp", *flags], cwd=project, env=dict(os.environ))
    )


async def use(client, name, /, **arguments):
    result = await client.call_tool(name, arguments)
    return ("error: " if result.is_error else "") + result.content[0].text


async def test_another_agent_debugs_a_program_alone(project):
    code = "import sys\ntotal = int(sys.argv[1])\nprint(total)\n"
    (project / "a.py").write_text(code)
    async with serve(project) as client:
        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert {"debug_shim", "debug_release_check", "debug_diff", "terminal", "read", "lsp"} <= hints.keys()
        assert not {"task", "ask", "todo"} & hints.keys()
        assert hints["debug_read"].read_only_hint and not hints["debug_probe"].read_only_hint
        assert hints["run"].destructive_hint and hints["debug_strip"].destructive_hint

        await use(client, "debug_probe", path="a.py", line=3, label="total", expr="total")
        for number in (1, 2):
            await use(client, "run", command=f"{RUN} {number}")
        assert "total: 1 in a, 2 in b" in await use(client, "debug_diff")
        await use(client, "debug_strip", path=".")
        assert (project / "a.py").read_text() == code

        (project.parent / "b.py").write_text(code)
        assert "outside the project" in await use(
            client, "debug_probe", path="../b.py", line=1, label="a", expr="1"
        )
        assert (await use(client, "debug_read", level="loud")).startswith("error: Wrong arguments")
        with pytest.raises(MCPError, match="Unknown tool 'nope'") as raised:
            await use(client, "nope")
        assert raised.value.code == -32602
        await use(client, "run", command="echo $$ >pid; exec sleep 600", background=True)
    await until(lambda: is_gone(int((project / "pid").read_text())))


async def test_it_shares_the_buffer_of_an_open_workbench_but_not_its_panes(bench, tool, project):
    async def seen(**filters):
        return [event["label"] for event in json.loads(await use(client, "debug_read", **filters))["events"]]

    (project / "a.py").write_text('import sys\nprint(\'@BLYCK@ {"label":"%s"}\' % sys.argv[1])\n')
    await tool("run", command=f"{RUN} app")
    async with serve(project) as client:
        assert await use(client, "terminal", action="list") == "No panes."
        await use(client, "run", command=f"{RUN} early")
        await bench.service(Relay).start()
        await use(client, "run", command=f"{RUN} shared")
        assert await seen() == ["app", "early", "shared"]
        assert await seen(paneId="agent-1") == ["early"]
        assert [event.label for event in bench.probes.read().events] == ["app", "early", "shared"]
        assert "part at event 1" in await use(client, "debug_diff")
        await bench.service(Relay).aclose()
        assert await seen() == ["early", "shared"]


async def test_the_approval_flag_binds_it(project):
    async with serve(project, "--approval", "plan") as client:
        assert (await use(client, "run", command="touch made")).startswith("error: Refused")
    assert not (project / "made").exists()
