"""The protocol that each model API implements."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from workbench.core.model.messages import Request
from workbench.core.model.reply import Reply


@dataclass
class Abilities:
    """What a model accepts: as its service describes it, and corrected by each rejection."""

    window: int
    output: int = sys.maxsize
    adaptive_thinking: bool = False
    rejected: set[str] = field(default_factory=set)
    rejected_tools: set[str] = field(default_factory=set)


class Provider(Protocol):
    # Features that a request can do without, each with a pattern for a server's complaint about it.
    optional_features: Mapping[str, str]

    async def describe(self, model: str, abilities: Abilities) -> None:
        """Fill in what the service says of a model. Raises a `ModelError` if it does not say."""

    async def stream(self, request: Request, abilities: Abilities, reply: Reply) -> None:
        """Send one request and add its answer to `reply`. Raises a `ModelError`, and never retries."""

    async def aclose(self) -> None: ...
