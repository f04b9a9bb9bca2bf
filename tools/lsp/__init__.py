"""Language servers: finding them, sharing them through a broker, and the `lsp` tool."""
