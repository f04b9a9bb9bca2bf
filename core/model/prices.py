"""What is known of a model without asking the service: its prices and its context window."""

import re
import tomllib
from functools import cache
from pathlib import Path

import msgspec

from workbench.core.config.settings import Settings
from workbench.core.events import Usage

DEFAULT_WINDOW = 200_000


class Listing(msgspec.Struct, frozen=True):
    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    window: int = DEFAULT_WINDOW
    long_from: int | None = None
    long_factor: float = 1


@cache
def listings() -> dict[str, Listing]:
    return msgspec.convert(
        tomllib.loads(Path(__file__).with_name("models.toml").read_text()), dict[str, Listing]
    )


def _listing(model: str) -> Listing | None:
    return listings().get(re.sub(r"-\d{8}$", "", model))


def listed_window(model: str) -> int:
    listing = _listing(model)
    return listing.window if listing else DEFAULT_WINDOW


def cost(model: str, usage: Usage, settings: Settings) -> float | None:
    own = settings.prices.get(model)
    price = Listing(**msgspec.structs.asdict(own)) if own else _listing(model)
    if price is None:
        return None
    read = price.input / 10 if price.cache_read is None else price.cache_read
    write = price.input * 1.25 if price.cache_write is None else price.cache_write
    dollars = (
        usage.input_tokens * price.input
        + usage.output_tokens * price.output
        + usage.cache_read_input_tokens * read
        + usage.cache_creation_input_tokens * write
    ) / 1_000_000
    is_long = price.long_from is not None and usage.prompt_tokens > price.long_from
    return dollars * price.long_factor if is_long else dollars


def dollars(amount: float | None) -> str:
    if amount is None:
        return "cost unknown"
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:.2f}"
