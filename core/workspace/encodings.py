"""Finds a file's encoding: a BOM, else UTF-8, else what the file declares, else chardet's guess."""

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
_WIDE = ("utf-16-le", "utf-16-be")
_LEGACY = (*(f"cp125{digit}" for digit in range(8)), "koi8_r", "cp932", "euc_jp", "gb18030", "big5", "cp949")
# A few accented letters fit many code pages about equally well, and most such files are Windows-1252.
_CLOSE_CONFIDENCE = 0.015
_CONTROLS = bytes([*range(7), *range(14, 26), *range(28, 32)])
_ASCII = bytes(range(128))
_DECLARATION = re.compile(
    rb"""\A(?:[^\n]*\n)?[ \t]*(?:#|<\?xml)[^\n]*?coding[:=][ \t"']*([-\w]+)|<meta[^>]+charset=["']?([-\w]+)"""
)


def sniff(data: bytes) -> tuple[str, bytes] | None:
    """The encoding and the BOM, or None for binary data."""
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return encoding, bom
    head = data[:8192]
    controls = len(head) - len(head.translate(None, _CONTROLS))
    if b"\0" in head:
        # Exports and logs pick up a NUL here and there, and are text all the same.
        few_nuls = b"\n" in head and controls == head.count(0) <= max(1, len(head) // 100)
        if few_nuls and "\ufffd" not in head.decode(errors="replace")[:-1]:
            return "utf-8", b""
        guess = _guess(head, _WIDE)
        return (guess, b"") if guess in _WIDE else None
    undecodable = len(data) - len(data.decode("utf-8", "ignore").encode())
    if not undecodable:
        return "utf-8", b""
    if controls > max(2, len(head) // 20):
        return None
    sample = b"".join(line for line in data.splitlines(keepends=True) if not line.isascii())[:SAMPLE_BYTES]
    if declared := _declared(data[:1024], sample):
        return declared, b""
    # UTF-8 with a few damaged bytes is still UTF-8.
    if undecodable * 2 <= len(data.translate(None, _ASCII)):
        return "utf-8", b""
    return _guess(sample, _LEGACY) or "utf-8", b""


def _guess(sample: bytes, candidates: tuple[str, ...]) -> str | None:
    import chardet

    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        include_encodings=candidates,
        compat_names=False,
        no_match_encoding=None,
    )
    floor = guesses[0]["confidence"] - _CLOSE_CONFIDENCE
    close = [guess["encoding"] for guess in guesses if guess["confidence"] >= floor]
    return "cp1252" if "cp1252" in close else close[0]


def _declared(head: bytes, sample: bytes) -> str | None:
    if match := _DECLARATION.search(head):
        with contextlib.suppress(LookupError, UnicodeError):
            name = codecs.lookup((match[1] or match[2]).decode()).name
            # The sample may end inside a character.
            if _ASCII.decode(name) == _ASCII.decode() and codecs.getincrementaldecoder(name)().decode(sample):
                return name
    return None
