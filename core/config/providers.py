"""The model services that are known by name, and the user's own."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec

Api = Literal["messages", "chat", "responses"]


class Endpoint(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One row of `providers.toml`, which explains the fields."""

    name: str
    api: Api
    base_url: str
    url_env: str = ""
    key_env: str = ""
    model: str = ""
    small_model: str = ""
    efforts: dict[str, str] = {}
    reasoning_field: str = ""
    no_thinking: dict[str, Any] = {}
    unsigned_call: dict[str, Any] = {}
    caching: dict[str, Any] = {}


@cache
def named_providers() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("providers.toml").read_text(encoding="utf-8"))
