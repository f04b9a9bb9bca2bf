"""Masking secrets in a value that is already text, as in a recording or at a debugger's stop."""

import re
from collections.abc import Callable
from functools import lru_cache, partial

from workbench.core.secrets.finding import is_secret_key
from workbench.core.secrets.masks import Masks

# Given a variable's name and its value's summary, the summary that may be shown.
Hide = Callable[[str, str], str]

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
