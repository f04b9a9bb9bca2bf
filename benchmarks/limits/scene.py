"""A case that needs more than tool calls: a server, a desktop or the app."""

import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple


class Scene(NamedTuple):
    name: str
    # Gives what the model or the person was told, with what it counted.
    answer: Callable[[], Awaitable[str]]
    expected: str | re.Pattern[str]
    prepare: Callable[[], object] = lambda: None
    # Workbench runs as a process of its own, whose memory is the one to report.
    in_child: bool = False
