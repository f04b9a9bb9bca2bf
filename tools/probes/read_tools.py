"""`debug_read` and `debug_diff`."""

from typing import Any

from pydantic import Field

from workbench.core.plaintext import count
from workbench.core.probes.event import Level, Source
from workbench.core.tool import READ, Arguments, Call, Result, Tool
from workbench.core.views import TableView, TextView

CARD_ROWS = 50


class ReadArguments(Arguments):
    label: str | None = Field(None, description="Exact, or a glob.")
    level: Level | list[Level] | None = None
    loc: str | None = None
    source: Source | list[Source] | None = None
    session_id: str | None = Field(None, alias="sessionId")
    pane_id: str | None = Field(None, alias="paneId")
    since_ts: float | None = Field(None, alias="sinceTs")
    since_seq: int | None = Field(None, alias="sinceSeq")
    limit: int | None = Field(None, ge=0)


class DiffArguments(Arguments):
    a: str | None = None
    b: str | None = None


async def _ask(call: Call, query: str, arguments: Arguments) -> Any:
    from workbench.core.probes.queries import Queries

    return await call.bench.service(Queries).ask(query, arguments.model_dump(exclude_none=True))


async def debug_read(arguments: ReadArguments, call: Call) -> Result:
    import msgspec

    from workbench.core.probes.event import ProbeEvent
    from workbench.core.probes.wording import describe_values, to_json

    found = await _ask(call, "read", arguments)
    rows = tuple(
        (str(event.seq), event.level, event.label, describe_values(event), event.loc or "")
        for event in msgspec.convert(found["events"][-CARD_ROWS:], list[ProbeEvent])
    )
    summary = count(len(found["events"]), "event")
    if found["dropped"]:
        summary += f", {found['dropped']:,} dropped"
    views = (TableView(("seq", "level", "label", "values", "loc"), rows),) if rows else ()
    return Result(to_json(found), summary, views)


async def debug_diff(arguments: DiffArguments, call: Call) -> Result:
    text: str = await _ask(call, "diff", arguments)
    return Result(text, text.partition("\n")[0].rstrip("."), (TextView(text),))


def _filters(arguments: ReadArguments) -> str:
    given = arguments.model_dump(exclude_none=True, by_alias=True)
    return " ".join(
        f"{name}:{','.join(value) if isinstance(value, list) else value}" for name, value in given.items()
    )


DEBUG_READ = Tool(
    "debug_read",
    "Read the probe and crash events captured from every terminal, log, page and debugger, oldest first. "
    "Pass the last lastSeq as sinceSeq to get only new ones.",
    ReadArguments,
    debug_read,
    READ,
    subject=_filters,
    served=True,
)
DEBUG_DIFF = Tool(
    "debug_diff",
    "Line up two runs (sessionIds; default: the last two) "
    "and show the first event, or recorded step, that differs.",
    DiffArguments,
    debug_diff,
    READ,
    subject=lambda arguments: " ".join(filter(None, (arguments.a, arguments.b))),
    served=True,
)
