"""Probe events as text, for the panel, the cards and the command line."""

import itertools
import re
from typing import Any

import msgspec

from workbench.core.plaintext import one_line
from workbench.core.probes.event import MARKER, ProbeEvent


def to_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def json_line(event: ProbeEvent) -> str:
    """Safe in a terminal, and in a pane, where a marker in it would be captured again."""
    text = to_json(event).replace(MARKER, "\\u0040" + MARKER[1:])
    return (
        text
        if text.isprintable()
        else re.sub("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda found: f"\\u{ord(found[0]):04x}", text)
    )


def shortened(value: Any, characters: int, items: int, depth: int = 6) -> Any:
    """`value` with long strings, long lists and deep nesting cut, each cut saying so."""
    if isinstance(value, str):
        more = len(value) - characters
        return f"{value[:characters]}…[{more:,} more]" if more > 0 else value
    if not isinstance(value, dict | list):
        return value
    if depth == 0 and value:
        return f"…[{len(value):,} items]"
    rest = f"…[{len(value) - items:,} more]" if len(value) > items else None
    if isinstance(value, list):
        return [shortened(item, characters, items, depth - 1) for item in value[:items]] + (
            [rest] if rest else []
        )
    pairs = itertools.islice(value.items(), items)
    kept = {key[:characters]: shortened(item, characters, items, depth - 1) for key, item in pairs}
    return kept | ({"…": rest} if rest else {})


def describe_values(event: ProbeEvent, width: int = 200) -> str:
    """`qty=3 name="a"`, on one line of at most `width` characters."""
    if event.raw is not None:
        return one_line(event.raw.removeprefix(MARKER), width)
    if event.label == "crash" and isinstance(message := event.vals.get("message"), str):
        return one_line(f"{event.vals['test']}: {message}" if "test" in event.vals else message, width)
    text = ""
    for name, value in event.vals.items():
        text += f"{name}={to_json(shortened(value, width, max(4, width // 4), 4))} "
        if len(text) > width:
            break
    return one_line(text, width)
