import pytest

from workbench.core.agent.approvals import Approvals
from workbench.core.agent.dispatcher import Dispatcher
from workbench.tools import find, search
from workbench.tools.edit import edit_tool, replace_tool, write_tool
from workbench.tools.read import tools as read


@pytest.fixture
def tool(bench):
    """The file tools alone, so that no write waits for a language server."""
    tools = {
        each.name: each
        for module in (read, search, find, edit_tool, replace_tool, write_tool)
        for each in module.TOOLS
    }
    dispatcher = Dispatcher(bench, tools, Approvals(bench))

    async def call(name, /, **arguments):
        return await dispatcher.call(name, arguments)

    call.dispatcher = dispatcher
    return call


@pytest.fixture
def opened(tool, project):
    """Saves a file, reads it as the model would, and gives its header."""

    async def open_file(name, data, selector=""):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(data.encode() if isinstance(data, str) else data)
        result = await tool("read", path=name + selector)
        assert not result.is_error, result.text
        return result.text.split("\n")[0]

    return open_file
