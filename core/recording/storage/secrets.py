"""Keeping secrets out of a recording's answers, and the providers' keys out of its files."""

import os
import re
from collections.abc import Callable
from functools import lru_cache

from workbench.core.logs import provider_keys
from workbench.core.recording.storage.streams import Store
from workbench.core.secrets.finding import is_secret_key
from workbench.core.secrets.masks import Masks

# Given a variable's name and its value's summary, the summary that may be shown.
Hide = Callable[[str, str], str]

# A summary may keep only this much of a string.
KEY_START = 16
_STRING = r"""(?P<quote>['"])(?P<text>(?:(?!(?P=quote))[^\\]|\\.)*)(?P=quote)(?:…\+\d+)?"""
_NAMED_STRING = re.compile(rf"""(?P<name>(?<![\w-])[\w-]+)(?P<between>['"\]]*(?:=|: | => )b?){_STRING}""")


def hiding(masks: Masks) -> Hide:
    is_secret = lru_cache(4096)(is_secret_key)

    def masked(found: re.Match[str]) -> str:
        if (
            not is_secret(found["name"])
            or (mask := masks.hide_captured(found["text"], found["name"])) == found["text"]
        ):
            return found[0]
        return f"{found['name']}{found['between']}{found['quote']}{mask}{found['quote']}"

    @lru_cache(4096)
    def hide(name: str, value: str) -> str:
        if "'" not in value and '"' not in value:
            return value
        return masks.hide(_NAMED_STRING.sub(masked, f"{name}={value}")[len(name) + 1 :])

    return hide


def remove_provider_keys(store: Store) -> None:
    """A program that reads one from a file has it in a variable."""
    keys = [key.encode() for key in provider_keys().values()]
    for name in os.listdir(store.folder / "steps") if keys else ():
        data = before = (store.folder / "steps" / name).read_bytes()
        for key in keys:
            first, *pieces = data.split(key[:KEY_START])
            rests = (piece[len(os.path.commonprefix([piece[:300], key[KEY_START:]])) :] for piece in pieces)  # noqa: RUF071
            data = b"[provider key]".join([first, *rests])
        if data != before:
            with store.lock:
                store.save(f"steps/{name}", data)
                for part in (part for stream in store.streams for part in stream.parts):
                    part.is_final = part.is_final and part.path.name != name
