"""The filter that a person types: `total level:assert,error loc:cart.py`."""

from typing import Any, get_args

from workbench.core.errors import WorkbenchError
from workbench.core.probes.event import Level, Source

_CHOICES = {"level": get_args(Level), "source": get_args(Source)}
_TEXT = {"label": "label", "loc": "loc", "run": "session_id", "pane": "pane_id"}


def parse_filter(text: str) -> dict[str, Any]:
    """Arguments for `ProbeBuffer.read`. Bare words match part of a label, and a choice may be cut short."""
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
            words.append(word.replace("[", "[[]"))
    if words:
        filters["label"] = f"*{'*'.join(words)}*"
    return filters
