"""The wire format: reading probes out of whole lines, and telling them from source that only shows one."""

import json
import math
import re
from typing import Annotated, Any, ClassVar, get_args

import msgspec
from msgspec import Meta, Struct

from workbench.core.plaintext import encodable
from workbench.core.probes.event import MARKER, Level

LINE_BYTES = 1 << 20
LABEL_CHARACTERS = 200
RAW_CHARACTERS = 4096
NESTING_DEPTH = 200
# How far before a marker a line is examined for signs of source code.
PREFIX_BYTES = 4096

MARK = MARKER.encode()
LEVELS: dict[str, Level] = {level: level for level in get_args(Level)}
LEVELS |= {"warning": "warn", "fatal": "error", "critical": "error"}


class Probe(Struct, gc=False):
    """What a line says, before capture numbers it."""

    label: Annotated[str, Meta(min_length=1, max_length=LABEL_CHARACTERS)]
    vals: dict[str, Any] = {}
    level: Level = "debug"
    loc: str | None = None
    # Only a malformed probe has this. It is no field, so the wire cannot set it.
    raw: ClassVar[str | None] = None
    test: ClassVar[str | None] = None


class Malformed(Probe, gc=False):
    text: str = ""

    @property
    def raw(self) -> str:  # type: ignore[override]
        return self.text


_decode = msgspec.json.Decoder(Probe).decode
_UNREADABLE = (ValueError, RecursionError, msgspec.MsgspecError)
_STRING = r'"(?:[^"\\]|\\.)*+"'

# A log prefix that needs no second look: no quote or comment, and no start of a grep or diff line.
_PLAIN_LINE = re.compile(
    rb"\n(?:(?![+-]|[^\s:]*+:(?:\d++:)?+(?:@|\s\s|\t))[^\n@'\"`#]*+"
    rb"(?<![*/] )(?<![*/])(?<!echo )(?<!printf )(?<!-- )(?<! -[en] ))?" + MARK + rb" (\{[^\n]*+)"
)
_GREP = r"(?:[^\s:]+(?<!\.log)(?<=[A-Za-z])[:-]\d+[:-]|[^\s:]+\.[A-Za-z]\w*(?<!\.log):|\d+[:-])"
_SHOWN = re.compile(
    rf"""^{_GREP}(?:|\t\s*|\s\s+)$ | ^[+-]\s*$ | ['"`]$
    | (?:^|[\s:+-])(?://+|/\*+|<!--|\#+)\s*$ | ^\s+\*\s+$
    | (?:^|[\s:;&|(+-])(?:echo|printf|Write-Host|Write-Output)\s+(?:-\w+\s+)*$""",
    re.VERBOSE,
)
# Chromium, and so Android's WebView, logs a page's console in quotes, with nothing escaped.
_WEB_VIEW = re.compile(r':CONSOLE[(:]\d+\)?\] "$')
_COMMENTED = re.compile(rf"^(?:{_GREP}|[+-])?\s*(?://|/\*|\#\s)")
_ENDS_LIKE_A_LOG_PREFIX = re.compile(r"(?:^|[:\]|>)]\s|\b(?:DEBUG|INFO|WARN|WARNING|ERROR)\s)\s*$")
_CLOSED_QUOTES = re.compile(rf"""{_STRING}|(?<=\w)'(?=(?:s|t|re|ve|ll|d|m)\s)|'[^']*+'|`[^`]*+`""")
_RECORD_FIELD = re.compile(
    rf'(?:\{{|,)\s*"[^"]+"\s*:\s*(?=")|\b\w+=\S+ (?:\w+=(?:{_STRING}|\S*) )*?(?:msg|message)=(?=")'
)


def malformed(text: str) -> Malformed:
    cut = len(text) - RAW_CHARACTERS
    return Malformed("malformed", {}, "warn", None, text[:RAW_CHARACTERS] + ("…" if cut > 0 else ""))


def _as_probe(label: str, vals: Any, level: Any, loc: Any) -> Probe:
    return Probe(
        label[:LABEL_CHARACTERS],
        vals if isinstance(vals, dict) else {"value": vals},
        LEVELS.get(level.lower(), "debug") if isinstance(level, str) else "debug",
        None if loc is None else str(loc),
    )


def from_values(label: str, vals: Any, level: str, loc: str | None) -> tuple[Probe, int]:
    """A probe held to the same limits as a printed one, and its size as JSON."""
    try:
        text = encodable(
            json.dumps(
                {"label": label, "vals": vals, "level": level, "loc": loc},
                default=repr,
                skipkeys=True,
                ensure_ascii=False,
            )
        )
    except _UNREADABLE as error:
        return malformed(encodable(f"{label}: {error}")), 0
    return (_parse(text)[0] if len(text) <= LINE_BYTES else None) or malformed(text), len(text)


def read_lines(block: bytes, *, tap: bool = False) -> list[Probe]:
    """The probes in whole lines without colour codes. With `tap`, `# ` starts a test's output."""
    if block.startswith(MARK + b" "):
        # Nothing but probes is the usual shape of a flood. Any other line makes a payload fail to decode.
        payloads = block[len(MARK) :].split(b"\n" + MARK)
        if (probes := _decode_all(payloads)) is not None:
            return probes
    payloads = _PLAIN_LINE.findall(b"\n" + block)
    if len(payloads) == block.count(MARK) and (probes := _decode_all(payloads)) is not None:
        return probes
    probes = []
    end = 0
    while (at := block.find(MARK, end)) >= 0:
        start = block.rfind(b"\n", end, at) + 1 or end
        end = block.find(b"\n", at) + 1 or len(block)
        line = block[max(start, at - PREFIX_BYTES) : end].rstrip(b"\r\n")
        if tap and line.lstrip().startswith(b"# "):
            line = re.sub(rb"\\([\\#])", rb"\1", line.lstrip()[2:])
        probes += read_line(line)
    return probes


def read_line(line: bytes) -> list[Probe]:
    before, _, after = line.partition(MARK)
    if len(MARK) + len(after) > LINE_BYTES:
        return (
            [] if _in_quotes(_text(before)) else [malformed(MARKER + _text(after[: 4 * RAW_CHARACTERS + 4]))]
        )
    return _read_text(_text(before), _text(after))


def _text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _decode_all(payloads: list[bytes]) -> list[Probe] | None:
    try:
        probes = list(map(_decode, payloads))
    except _UNREADABLE:
        return None
    if max(map(len, payloads), default=0) > 2 * NESTING_DEPTH:
        for payload, probe in zip(payloads, probes, strict=True):
            if len(MARK) + len(payload) > LINE_BYTES:
                return None
            if payload.count(b"[") + payload.count(b"{") > NESTING_DEPTH and _too_deep(probe.vals):
                return None
    return probes


def _too_deep(value: Any) -> bool:
    layer = [value]
    for _ in range(NESTING_DEPTH):
        layer = [
            inner
            for outer in layer
            if isinstance(outer, dict | list)
            for inner in (outer.values() if isinstance(outer, dict) else outer)
        ]
        if not layer:
            return False
    return True


def _in_quotes(prefix: str) -> bool:
    return any(quote in _CLOSED_QUOTES.sub("", prefix) for quote in "'\"`")


def _read_text(prefix: str, payload: str, *, in_record: bool = False) -> list[Probe]:
    if _WEB_VIEW.search(prefix[-100:]):
        prefix, payload = "", payload.rpartition('", source: ')[0] or payload
    if not in_record and '"' in prefix and (message := _record_message(prefix, payload)):
        lines = (line.partition(MARKER) for line in message.split("\n") if MARKER in line)
        return [probe for start, _, rest in lines for probe in _read_text(start, rest, in_record=True)]
    # A progress bar may have drawn over the start of the line.
    visible = prefix.rpartition("\r")[2]
    if _SHOWN.search(visible[-300:]) or _COMMENTED.match(visible):
        return []
    probes: list[Probe] = []
    while True:
        probe, rest = _parse(payload)
        if probe is None:
            opens = payload.lstrip().startswith(("{", "["))
            spoken = opens or (payload[:1] in ("", " ") and _ENDS_LIKE_A_LOG_PREFIX.search(visible[-300:]))
            if spoken and not _in_quotes(prefix):
                probes.append(malformed((MARKER + payload).rstrip()))
            return probes
        if rest and (rest[0] in "'\"`\\" or _in_quotes(prefix)):
            return probes
        probes.append(probe)
        # Two threads can print their probes before either prints its line end.
        if not rest.startswith(MARKER) or len(probes) > 64:
            return probes
        payload = rest[len(MARKER) :]


def _record_message(prefix: str, payload: str) -> str | None:
    """The string that holds the marker, when the line is a JSON or logfmt log record."""
    line = prefix + MARKER + payload
    fields = list(_RECORD_FIELD.finditer(line, max(0, len(prefix) - 1000), len(prefix)))
    if not fields:
        return None
    try:
        message, end = _lenient.raw_decode(line, fields[-1].end())
        if fields[-1][0][0] in "{,":
            start = line.index('{"') if '{"' in prefix else line.index("{")
            if re.search(r"[=(,]\s*$", line[:start]) or _in_quotes(line[:start]):
                return None
            _lenient.decode(line[start:])
    except _UNREADABLE:
        return None
    return encodable(message) if end > len(prefix) else None


def _finite(text: str) -> float | str:
    return number if math.isfinite(number := float(text)) else text


# Python's own json module prints NaN and Infinity, so plenty of hand-written probes do.
_lenient = json.JSONDecoder(parse_constant=str, parse_float=_finite, strict=False)


def _parse(payload: str) -> tuple[Probe | None, str]:
    """The probe that `payload` starts with, and the text after it."""
    payload = payload.strip()
    try:
        found, end = _lenient.raw_decode(payload)
        if not isinstance(found, dict) or _too_deep(found.get("vals")) or _too_deep(found.get("loc")):
            return None, ""
        if "\\u" in payload:
            found = json.loads(encodable(json.dumps(found, ensure_ascii=False)))
    except _UNREADABLE:
        return None, ""
    label = found.get("label")
    if not isinstance(label, str) or not label:
        return None, ""
    return _as_probe(label, found.get("vals", {}), found.get("level"), found.get("loc")), payload[
        end:
    ].lstrip()
