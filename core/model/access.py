"""Where a provider is and which key it gets, found without importing an SDK."""

import os
import re
from pathlib import Path

import msgspec

from workbench.core.config.keys import stored_keys
from workbench.core.config.providers import Endpoint, named_providers
from workbench.core.config.settings import Settings
from workbench.core.errors import WorkbenchError

_ANTHROPIC_VARIABLES = ("AUTH_TOKEN", "PROFILE", "CONFIG_DIR", "FEDERATION_RULE_ID")
_ADDRESS = re.compile(r"(?i)https?://([^/@]*@)?([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?(/|$)")


def provider_names(settings: Settings) -> list[str]:
    return list(dict.fromkeys([*named_providers(), *settings.providers]))


def endpoint_of(settings: Settings, name: str = "") -> Endpoint:
    """A provider's row, under what its variable and the user's settings say. By default the agent's."""
    name = name or settings.provider
    if name not in provider_names(settings):
        raise WorkbenchError(
            f"There is no provider {name!r}. There are: {', '.join(provider_names(settings))}."
        )
    row = named_providers().get(name, {}) | {"name": name}
    if address := os.environ.get(row.get("url_env", "")):
        row["base_url"] = address
    if own := settings.providers.get(name):
        row |= {field: value for field, value in msgspec.structs.asdict(own).items() if value}
        if own.base_url:
            row["url_env"] = ""
    if lacking := [field for field in ("api", "base_url") if field not in row]:
        raise WorkbenchError(f"[providers.{name}] in the settings needs {' and '.join(lacking)}.")
    return msgspec.convert(row, Endpoint)


def key_of(endpoint: Endpoint) -> str:
    """A key from /login wins, as the person gave it to Workbench in particular."""
    return stored_keys().get(endpoint.name) or os.environ.get(endpoint.key_env, "")


def missing_key(endpoint: Endpoint) -> str:
    """What to tell the user if this provider needs a key and has none. Their own server needs none."""
    is_public = endpoint.base_url.rstrip("/") == named_providers().get(endpoint.name, {}).get("base_url")
    if not endpoint.key_env or not is_public or key_of(endpoint):
        return ""
    if endpoint.name == "anthropic" and (
        (Path.home() / ".config/anthropic").is_dir()
        or any(os.environ.get(f"ANTHROPIC_{name}") for name in _ANTHROPIC_VARIABLES)
    ):
        return ""
    return (
        f"No API key is set. Type /login in the app to choose a provider and paste one, or set "
        f"{endpoint.key_env}. `workbench demo` needs no key."
    )


def why_unusable(settings: Settings) -> str:
    """What keeps the agent from sending a request at all, or an empty string."""
    try:
        return missing_key(endpoint_of(settings))
    except WorkbenchError as error:
        return str(error)


def address_setting(endpoint: Endpoint) -> str:
    """The name under which the user sets this provider's address."""
    if endpoint.name == "next_edit":
        return "next_edit.base_url"
    return endpoint.url_env or f"providers.{endpoint.name}.base_url"


def check_address(endpoint: Endpoint) -> None:
    """The SDKs take any text for an address, and then report a failed connection."""
    if not _ADDRESS.match(endpoint.base_url):
        name = address_setting(endpoint)
        raise WorkbenchError(f"{name} is no web address. It should look like http://localhost:8080.")
