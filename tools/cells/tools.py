"""`eval`: one cell of Python or JavaScript."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from workbench.core.tool import CONFINABLE, Arguments, Call, Result, Tool
from workbench.core.views import CodeView, View

CODE_CHARACTERS = 200_000


class EvalArguments(Arguments):
    language: Literal["python", "js"]
    code: str = Field(max_length=CODE_CHARACTERS)
    reset: bool = Field(False, description="Start a new process first.")
    timeout_s: float = Field(300, gt=0, le=86_400)


async def evaluate(arguments: EvalArguments, call: Call) -> Result:
    from workbench.tools.cells.service import Kernels

    kernel = call.bench.service(Kernels).of(call, arguments.language)
    code = arguments.code.removeprefix("\ufeff")
    return await kernel.run(code, call, reset=arguments.reset, seconds=arguments.timeout_s)


async def preview(arguments: EvalArguments, call: Call) -> Sequence[View]:
    return (CodeView(arguments.code, language="python" if arguments.language == "python" else "javascript"),)


def subject(arguments: EvalArguments) -> str:
    first, _, rest = arguments.code.strip().partition("\n")
    return f"{arguments.language}: {first}{' …' if rest else ''}"


TOOLS = (
    Tool(
        "eval",
        "Run a cell in the project's Python or in Node. State lasts between cells. Top-level await and "
        "project imports work; import again after an edit. Returns the output and the last expression. "
        "display(x) shows tables and images. `await tool.NAME(a=1)` (js: `tool.NAME({a: 1})`) calls any "
        "tool and gives its text, or raises ToolError.",
        EvalArguments,
        evaluate,
        CONFINABLE,
        subject=subject,
        preview=preview,
    ),
)
