"""Telling how a file's bytes spell text."""

import codecs
import contextlib
import re

SAMPLE_BYTES = 65_536

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_LEGACY = ("cp932", "euc_jp", "gb18030", "big5", "cp949", "cp1251", "koi8_r", "cp1253", "cp1255", "cp1256")
_CONTROLS = bytes([*range(7), *range(14, 26), *range(28, 32)])
_ASCII = bytes(range(128))
# Bytes that Windows-1252 leaves undefined, and þ and ÿ, which are far more often damage than letters.
_UNLIKELY_IN_1252 = b"\x81\x8d\x8f\x90\x9d\xfe\xff"
_DECLARATION = re.compile(
    rb"""\A(?:[^\n]*\n)?[ \t]*(?:#|<\?xml)[^\n]*?coding[:=][ \t"']*([-\w]+)|<meta[^>]+charset=["']?([-\w]+)"""
)


def sniff(data: bytes) -> tuple[str, bytes] | None:
    """The encoding and the BOM, or None for binary data."""
    head = data[:8192]
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return encoding, bom
    if b"\0" in head:
        if wide := _bare_utf16(head):
            return wide, b""
        return ("utf-8", b"") if _has_only_stray_nuls(head) else None
    try:
        data.decode("utf-8")
    except UnicodeDecodeError as error:
        if len(head) - len(head.translate(None, _CONTROLS)) > max(2, len(head) // 20):
            return None
        return _not_quite_utf8(data, error.start), b""
    return "utf-8", b""


def _has_only_stray_nuls(head: bytes) -> bool:
    """Exports and logs pick up a NUL here and there, and are text all the same."""
    controls = len(head) - len(head.translate(None, _CONTROLS))
    if b"\n" not in head or controls != head.count(0) or controls > max(1, len(head) // 100):
        return False
    return "\ufffd" not in head.decode(errors="replace")[:-1]


def _bare_utf16(head: bytes) -> str | None:
    for encoding, high in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
        if len(head) >= 4 and high.count(0) > len(high) // 2:
            text = head[: len(head) // 2 * 2].decode(encoding, "replace")
            if not re.search("[\0-\x06\x0e-\x19]", text):
                return encoding
    return None


def _not_quite_utf8(data: bytes, first_fault: int) -> str:
    start = max(data.rfind(b"\n", 0, first_fault) + 1, first_fault - 1024)
    sample = data[start : start + SAMPLE_BYTES]
    if len(sample) == SAMPLE_BYTES:
        sample = sample.rpartition(b"\n")[0] or sample
    if declared := _declared(data[:1024], sample):
        return declared
    high = data.translate(None, _ASCII)
    well_formed = len(data.decode("utf-8", "ignore").encode()) - (len(data) - len(high))
    if well_formed * 2 >= len(high) or not high.translate(None, _UNLIKELY_IN_1252):
        return "utf-8"
    # Western text has an accent here and there. Other scripts come in runs of high bytes.
    runs = re.findall(rb"(?:[\x80-\xff][\x80-\xff]|[\x81-\x9f][\x40-\x7e]){2,}[\x80-\xff]?", sample)
    in_runs = len(b"".join(runs).translate(None, _ASCII))
    if in_runs >= 6 and in_runs * 2 > len(sample.translate(None, _ASCII)):
        from charset_normalizer import from_bytes

        if best := from_bytes(sample, cp_isolation=["cp1252", *_LEGACY]).best():
            return best.encoding
    return "cp1252"


def _declared(head: bytes, sample: bytes) -> str | None:
    if match := _DECLARATION.search(head):
        with contextlib.suppress(LookupError, UnicodeError):
            name = codecs.lookup((match[1] or match[2]).decode()).name
            if _ASCII.decode(name) == _ASCII.decode() and sample.decode(name):
                return name
    return None
