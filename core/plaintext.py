"""Keeping outside text as text."""

import contextlib
import re
from collections.abc import Iterable
from typing import Any, TypeVar, cast

T = TypeVar("T")

_VISIBLE = {code: chr(0x2400 + code) for code in range(0x20) if chr(code) not in "\n\t"}
_VISIBLE |= {0x7F: "␡"} | dict.fromkeys(range(0x80, 0xA0), "�") | dict.fromkeys(range(0xD800, 0xE000), "�")
# Direction overrides can make a command or a diff read differently from how it runs.
_VISIBLE |= {code: f"<U+{code:X}>" for code in (*range(0x202A, 0x202F), *range(0x2066, 0x206A))}
_SURROGATE = re.compile("[\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with control characters made visible, so that none can act on a terminal."""
    return text if text.isprintable() else text.replace("\r\n", "\n").translate(_VISIBLE)


def one_line(text: str, width: int = 200) -> str:
    flat = printable(" ".join(text[: width * 4].split()))
    return flat if len(flat) <= width else flat[: width - 1] + "…"


def encodable(text: str) -> str:
    """`text` without the lone surrogates that stand for undecodable bytes, which UTF-8 cannot hold."""
    return text if text.isascii() else _SURROGATE.sub("�", text)


def encodable_struct(value: T) -> T:
    """The same for every string inside nested structs and tuples."""
    from msgspec import msgpack

    # Nearly always there is nothing to mend, and encoding finds that out far sooner than a walk.
    with contextlib.suppress(UnicodeError, TypeError, OverflowError):
        msgpack.encode(value)
        return tuple(value) if isinstance(value, list) else value  # type: ignore[return-value]
    found: Any = value
    if isinstance(value, str):
        found = encodable(value)
    elif isinstance(value, tuple | list):
        found = tuple(map(encodable_struct, value))
    elif names := getattr(value, "__struct_fields__", None):
        found = type(value)(**{name: encodable_struct(getattr(value, name)) for name in names})
    return cast(T, found)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], limit: int = 20) -> str:
    names = list(items)
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")
