"""A captured probe event, with the field names of the public JSON form."""

from typing import Any, Literal

from msgspec import Struct

MARKER = "@BLYCK@"

Level = Literal["debug", "info", "warn", "error", "assert"]
Source = Literal["terminal", "preview", "debugger", "log"]


class ProbeEvent(Struct, frozen=True, omit_defaults=True, rename="camel", gc=False):
    seq: int
    ts: int
    label: str
    level: Level
    vals: dict[str, Any]
    source: Source
    session_id: str
    pane_id: str
    loc: str | None = None
    raw: str | None = None
    # The test that was running, where a watcher could tell.
    test: str | None = None
