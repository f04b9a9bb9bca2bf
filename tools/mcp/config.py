"""Which MCP servers there are: `mcp.servers` in the settings, and a project's `.mcp.json`."""

import re
from pathlib import Path

import msgspec

from workbench.core.config.reading import parse_json, read_config_text
from workbench.core.config.settings import McpServer
from workbench.core.errors import WorkbenchError
from workbench.core.processes.children import child_environment

LONGEST_MESSAGE = 32 << 20


class _ProjectFile(msgspec.Struct, rename="camel"):
    mcp_servers: dict[str, McpServer] = {}


def project_servers(folder: Path) -> dict[str, McpServer]:
    path = folder / ".mcp.json"
    try:
        return msgspec.convert(parse_json(read_config_text(path), path), _ProjectFile).mcp_servers
    except msgspec.ValidationError as error:
        raise WorkbenchError(f"{path}: {error}") from None


def expanded(server: McpServer) -> McpServer:
    """With `${NAME}` and `${NAME:-default}` filled in. The model's key is not among the names."""
    variables = child_environment()

    def value(reference: re.Match[str]) -> str:
        if reference[1] not in variables and reference[2] is None:
            raise WorkbenchError(f"the variable {reference[1]} is not set")
        return variables.get(reference[1]) or reference[2] or ""

    def fill(text: str) -> str:
        return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", value, text)

    return McpServer(
        fill(server.command),
        tuple(map(fill, server.args)),
        {name: fill(text) for name, text in server.env.items()},
        fill(server.url),
        {name: fill(text) for name, text in server.headers.items()},
        server.type,
    )
