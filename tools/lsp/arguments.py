"""The arguments of the `lsp` tool."""

from typing import Literal

from pydantic import Field

from workbench.core.tool import Arguments


class LspArguments(Arguments):
    action: Literal[
        "definition",
        "references",
        "hover",
        "symbols",
        "rename",
        "rename_file",
        "code_actions",
        "diagnostics",
        "status",
    ]
    path: str | None = None
    line: int | None = Field(None, ge=1)
    symbol: str | None = None
    new_name: str | None = None
    query: str | None = None
    apply: bool = False

    @property
    def writes(self) -> bool:
        return self.apply and self.action in ("rename", "rename_file", "code_actions")
