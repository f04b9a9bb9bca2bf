"""The arguments of the `browser` tool."""

from typing import Literal, Self

from pydantic import Field, model_validator

from workbench.core.tool import Arguments
from workbench.core.watch.arguments import Probe

NEEDS = {"click": ("target",), "fill": ("target", "text"), "press": ("text",), "evaluate": ("text",)}


class BrowserArguments(Arguments):
    may_be_empty = ("text",)

    action: Literal[
        "open", "observe", "click", "fill", "press", "evaluate", "screenshot", "console", "tabs", "close"
    ]
    tab: str | None = Field(None, max_length=60, description="Any name. Default: the last used.")
    url: str | None = Field(None, max_length=100_000)
    target: str | None = Field(
        None, max_length=2000, description="A ref (e5), a CSS selector or visible text."
    )
    text: str | None = Field(
        None,
        max_length=200_000,
        coerce_numbers_to_str=True,
        description="fill: the value. press: a key. evaluate: JavaScript. click: a prompt()'s answer.",
    )
    probes: list[Probe] | None = Field(None, description="open: log expr before the line runs, as in run.")
    timeout_s: float = Field(15, gt=0, le=600)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if absent := [name for name in NEEDS.get(self.action, ()) if getattr(self, name) is None]:
            raise ValueError(f"{self.action} needs {' and '.join(absent)}")
        if self.action in ("click", "fill") and not (self.target or "").strip():
            raise ValueError("target is empty")
        if self.url and self.action in ("tabs", "close"):
            raise ValueError(f"{self.action} takes no url")
        if self.probes and self.action != "open":
            raise ValueError("probes go with open")
        return self
