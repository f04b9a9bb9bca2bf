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
    long_output_factor: float = 1


@cache
def _by_provider() -> dict[str, dict[str, Listing]]:
    text = Path(__file__).with_name("models.toml").read_text()
    return msgspec.convert(tomllib.loads(text), dict[str, dict[str, Listing]])


def listings(provider: str) -> dict[str, Listing]:
    return _by_provider().get(provider, {})


def _listing(model: str) -> Listing | None:
    """Under whichever provider, since a gateway passes the same model on."""
    undated = re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d)$", "", model)
    return next((models[undated] for models in _by_provider().values() if undated in models), None)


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
    prompt = (
        usage.input_tokens * price.input
        + usage.cache_read_input_tokens * read
        + usage.cache_creation_input_tokens * write
    )
    output = usage.output_tokens * price.output
    if price.long_from is not None and usage.prompt_tokens > price.long_from:
        prompt, output = prompt * price.long_factor, output * price.long_output_factor
    return (prompt + output) / 1_000_000


def dollars(amount: float | None) -> str:
    if amount is None:
        return "cost unknown"
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:.2f}"
