"""Tools from the MCP servers that the user configured."""
