"""`recording`: questions about a run that `run` recorded."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from workbench.core.plaintext import count
from workbench.core.tool import READ, Arguments, Call, Result, Tool
from workbench.core.views import TextView

CallNumber = Annotated[
    int, BeforeValidator(lambda given: given.lstrip("#") if isinstance(given, str) else given)
]


class RecordingArguments(Arguments):
    action: Literal["tree", "call", "find", "origin", "exceptions", "suspects"]
    run: str | None = None
    call: CallNumber | None = None
    test: str | None = None
    depth: int | None = Field(None, ge=0)
    name: str | None = None
    path: str | None = None
    line: int | None = None
    start: int | None = Field(None, ge=0)


async def ask(arguments: RecordingArguments, call: Call) -> Result:
    from workbench.core.probes.queries import Queries

    question = arguments.model_dump(exclude_none=True)
    if arguments.path:
        question["path"] = str(call.bench.roots.resolve(arguments.path))
    lines: list[str] = await call.bench.service(Queries).ask("recording", question)
    text = "\n".join(lines)
    return Result(text, count(len(lines), "line"), (TextView(text),))


def subject(arguments: RecordingArguments) -> str:
    call = f"#{arguments.call}" if arguments.call is not None else ""
    place = f"{arguments.path}:{arguments.line}" if arguments.path else ""
    return " ".join(filter(None, (arguments.action, call, arguments.name, place, arguments.test)))


TOOLS = (
    Tool(
        "recording",
        "Ask a run made with `record` (default: the last); nothing runs again. "
        "tree: calls below `call` or `test`. "
        "call: one call line by line. find: calls of `name`, or through `path` and `line`. origin: where "
        "variable `name` (or `return`) in `call`, at `line` or its end, came from. "
        "exceptions: each, and who caught it. suspects: "
        "lines typical of failing tests.",
        RecordingArguments,
        ask,
        READ,
        subject=subject,
        served=True,
    ),
)
