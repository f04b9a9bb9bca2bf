"""Keeping secrets out of a recording's answers, and the providers' keys out of its files."""

import os
import re
from collections.abc import Callable
from functools import lru_cache, partial

from workbench.core.logs import provider_keys
from workbench.core.recording.storage.streams import Store
from workbench.core.secrets.finding import is_secret_key
from workbench.core.secrets.masks import Masks

# Given a variable's name and its value's summary, the summary that may be shown.
Hide = Callable[[str, str], str]

# A summary may keep only this much of a string.
KEY_START = 16
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_STRING = re.compile(rf"({_QUOTED})(?:…\+\d+)?")
_ITEM = rf"b?{_QUOTED}(?:…\+\d+)?"
# A name, and its string or the strings that its list starts with.
_NAMED_STRINGS = re.compile(
    rf"""(?<![\w-])([\w-]+)(['"\]]*(?:=|: | => ))({_ITEM}|[\[(] ?{_ITEM}(?:, {_ITEM})*)"""
)


def hiding(masks: Masks) -> Hide:
    is_secret = lru_cache(4096)(is_secret_key)

    def masked_string(name: str, found: re.Match[str]) -> str:
        quote, text = found[1][0], found[1][1:-1]
        mask = masks.hide_captured(text, name)
        return found[0] if mask == text else f"{quote}{mask}{quote}"

    def masked(found: re.Match[str]) -> str:
        name, between, strings = found.groups()
        if is_secret(name):
            return name + between + _STRING.sub(partial(masked_string, name), strings)
        return found[0]

    @lru_cache(4096)
    def hide(name: str, value: str) -> str:
        if "'" not in value and '"' not in value:
            return value
        return masks.hide(_NAMED_STRINGS.sub(masked, f"{name}={value}")[len(name) + 1 :])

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
