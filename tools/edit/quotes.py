"""Models straighten curly quotes, and sometimes curl straight ones. The file's own are kept."""

import re
from difflib import SequenceMatcher

_CURLY = {"'": "‘’", '"': "“”"}
_STRAIGHT = {ord(curly): straight for straight, pair in _CURLY.items() for curly in pair}
_QUOTE = re.compile("['\"‘’“”]")
_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)


def of_any_kind(pattern: str) -> str:
    """A regular expression in which each quote matches its straight and curly forms."""

    def forms(quote: re.Match[str]) -> str:
        straight = quote[0].translate(_STRAIGHT)
        return f"[{straight}{_CURLY[straight]}]"

    return _QUOTE.sub(forms, pattern)


def as_in(matched: str, old: str, new: str) -> str:
    """`new`, with each quote that it keeps from `old` as the file has it, and the others to match."""
    before, after = (_TOKEN.findall(text.translate(_STRAIGHT)) for text in (old, new))
    actual = _QUOTE.findall(matched)
    own = dict(zip((at for at, token in enumerate(before) if token in _CURLY), actual, strict=True))
    blocks = SequenceMatcher(None, before, after, autojunk=len(after) > 2000).get_matching_blocks()
    kept = {to + step: at + step for at, to, size in blocks for step in range(size)}
    result = _TOKEN.findall(new)
    for at, token in enumerate(after):
        if token not in _CURLY:
            continue
        styles = {each == token for each in actual if each.translate(_STRAIGHT) == token}
        if at in kept:
            result[at] = own[kept[at]]
        elif styles == {True}:
            result[at] = token
        elif styles == {False} and result[at] == token:
            opens = at == 0 or after[at - 1].isspace() or after[at - 1] in "([{—"
            result[at] = _CURLY[token][0 if opens else 1]
    return "".join(result)
