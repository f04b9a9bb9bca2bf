"""The filter that a person types: `total 45.5 level:assert,error loc:cart.py`."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, get_args

from workbench.core.errors import WorkbenchError
from workbench.core.probes.event import Level, ProbeEvent, Source
from workbench.core.probes.wording import to_json

_CHOICES = {"level": get_args(Level), "source": get_args(Source)}
_TEXT = {"label": "label", "loc": "loc", "run": "session_id", "pane": "pane_id"}


class Filter(NamedTuple):
    # For `ProbeBuffer.read`.
    arguments: dict[str, Any]
    # Each must be in an event's label, values, test or place.
    words: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.arguments or self.words)

    def search(self, events: list[ProbeEvent]) -> list[ProbeEvent]:
        return [event for event in events if self._holds_words(event)] if self.words else events

    def _holds_words(self, event: ProbeEvent) -> bool:
        values = [f"{name}={to_json(value)}" for name, value in event.vals.items()]
        text = " ".join([event.label, *values, *filter(None, (event.raw, event.test, event.loc))]).lower()
        return all(
            fnmatchcase(text, f"*{word.replace('[', '[[]')}*") if "*" in word else word in text
            for word in self.words
        )


def parse_filter(text: str) -> Filter:
    """A choice may be cut short."""
    filters: dict[str, Any] = {}
    words = []
    for word in text.split():
        key, colon, value = word.partition(":")
        if colon and key in _CHOICES:
            starts = tuple(value.lower().split(","))
            filters[key] = [
                choice for choice in _CHOICES[key] if choice.startswith(tuple(filter(None, starts)) or "")
            ]
            if not filters[key]:
                raise WorkbenchError(f"{key} is one of {', '.join(_CHOICES[key])}.")
        elif colon and key in _TEXT:
            filters[_TEXT[key]] = value
        else:
            words.append(word.lower())
    return Filter(filters, words)
