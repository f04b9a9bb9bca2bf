"""`recording`: questions about a run that `run` recorded."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BeforeValidator, Field

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count
from workbench.core.tool import READ, Arguments, Call, Result, Tool
from workbench.core.views import TextView

if TYPE_CHECKING:
    from workbench.core.recording.reader import Recording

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


def _answer(recording: "Recording", arguments: RecordingArguments, path: Path | None) -> list[str]:
    from workbench.core.recording import questions

    start, name, line = arguments.start or 0, (arguments.name or "").strip(), arguments.line
    with recording.reading():
        match arguments.action:
            case "tree":
                lines = questions.tree(recording, arguments.call, arguments.test, arguments.depth, start)
            case "call" if arguments.call is not None:
                lines = questions.call(recording, arguments.call, start)
            case "find" if path and line is not None:
                lines = questions.find_line(recording, path, line, arguments.test, start)
            case "find" if name:
                lines = questions.find_function(recording, name, arguments.test, start)
            case "origin" if arguments.call is not None and name:
                lines = questions.origin(recording, arguments.call, name, line)
            case "exceptions":
                lines = questions.raised(recording, arguments.test, start)
            case "suspects":
                lines = questions.suspects(recording, start)
            case action:
                needs = {
                    "call": "`call`",
                    "find": "`name`, or `path` and `line`",
                    "origin": "`call` and `name`",
                }
                raise WorkbenchError(f"{action} needs {needs[action]}.")
        return lines + recording.caveats()


async def ask(arguments: RecordingArguments, call: Call) -> Result:
    from workbench.core.watch.runs import Watches

    recording = await call.bench.service(Watches).recording(arguments.run)
    path = call.bench.roots.resolve(arguments.path) if arguments.path else None
    lines = await asyncio.to_thread(_answer, recording, arguments, path)
    text = "\n".join(lines)
    return Result(text, count(len(lines), "line"), (TextView(text),))


def subject(arguments: RecordingArguments) -> str:
    call = f"#{arguments.call}" if arguments.call is not None else ""
    place = f"{arguments.path}:{arguments.line}" if arguments.path else ""
    return " ".join(filter(None, (arguments.action, call, arguments.name, place, arguments.test)))


TOOLS = (
    Tool(
        "recording",
        "Ask a recorded run (default: the last); nothing runs again. tree: calls below `call` or `test`. "
        "call: one call line by line. find: calls of `name`, or through `path` and `line`. origin: where "
        "variable `name` (or `return`) in `call` came from. exceptions: each, and who caught it. suspects: "
        "lines typical of failing tests.",
        RecordingArguments,
        ask,
        READ,
        subject=subject,
        served=True,
    ),
)
