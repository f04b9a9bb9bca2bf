"""The `debug` tool: one debugged program, behind DAP or the inspector protocol of Node."""
