"""Finding the text that `replace` is given: exactly, else ignoring white space or the kind of quotes."""

import re
from collections import defaultdict
from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple

from workbench.core.reading.selectors import Span
from workbench.core.workspace.alignment import differences
from workbench.core.workspace.textfile import TextFile, with_lf
from workbench.tools.edit import quotes
from workbench.tools.edit.splicing import Splice, spliced

NEAR_MISSES = 3
_COMPARED_LINES = 20_000
_BREAK = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|`[^`]*`|\S)+""")
_ANY_BREAK = re.compile(r"\r\n|\r|\n")


class Found(NamedTuple):
    # The lines of every match, overlapping ones too.
    places: list[Span]
    # The file's text with the matches replaced. None if the new text's indentation would be a guess.
    text: str | None
    # What was ignored to find it.
    ignoring: str = ""


def find(file: TextFile, old: str, new: str) -> Found:
    old, new = with_lf(old), with_lf(new)
    found = _by_pattern(file, _BREAK.join(map(re.escape, old.split("\n"))), lambda _: new)
    if found.places or not old.strip():
        return found
    found = _by_lines(file, old, new)
    loose = rf"[ \t]*{_BREAK}".join(map(_loose, old.split("\n")))
    if found.text is None and len(found.places) < 2:
        within_lines = _by_pattern(file, loose, lambda _: new)
        found = within_lines if within_lines.places else found
    if found.places:
        return found._replace(ignoring="white space")
    found = _by_pattern(file, quotes.of_any_kind(loose), lambda matched: quotes.as_in(matched, old, new))
    return found._replace(ignoring="the kind of quotes")


def _loose(line: str) -> str:
    """Any gap between words matches any other. Indentation, and gaps inside quotes, must be as given."""
    indent = re.escape(_indent(line)) if line.strip() else ""
    return indent + r"[ \t]+".join(map(re.escape, _words(line)))


def _by_pattern(file: TextFile, pattern: str, new: Callable[[str], str]) -> Found:
    text, search = file.text, re.compile(pattern).search
    places, pieces = [], []
    done = counted = at = 0
    line = 1
    while match := search(text, at):
        line += len(_ANY_BREAK.findall(text, counted, match.start()))
        ends = _ANY_BREAK.findall(match[0])
        last = line + len(ends)
        places.append((line, last - 1 if match[0].endswith(("\r", "\n")) else last))
        counted, at = match.start(), match.start() + 1
        if match.start() >= done:
            first, *others = new(match[0]).split("\n")
            ends = ends or file.ends_for(line - 1, line, 1)
            pieces += [text[done : match.start()], first]
            pieces += [ends[min(index, len(ends) - 1)] + part for index, part in enumerate(others)]
            done = match.end()
    return Found(places, "".join(pieces) + text[done:] if places else None)


def _words(line: str) -> list[str]:
    return _WORD.findall(line) if '"' in line or "'" in line or "`" in line else line.split()


def _squeezed(line: str) -> str:
    return " ".join(_words(line))


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _by_lines(file: TextFile, old: str, new: str) -> Found:
    old_lines = old.removesuffix("\n").split("\n")
    new_lines = (new.removesuffix("\n") if old.endswith("\n") else new).split("\n") if new else []
    wanted, have = list(map(_squeezed, old_lines)), list(map(_squeezed, file.lines))
    starts = [
        at for at, line in enumerate(have) if line == wanted[0] and have[at : at + len(wanted)] == wanted
    ]
    places = [(start + 1, start + len(wanted)) for start in starts]
    splices: list[Splice] = []
    done = 0
    for start in starts:
        if start < done:
            continue
        done = start + len(wanted)
        reindent = _reindenter(old_lines, file.lines[start:done], new_lines)
        if reindent is None:
            return Found(places, None)
        # Lines that the replacement leaves alone keep the file's own spacing.
        splices += [
            Splice(
                start + each.start,
                start + each.stop,
                list(map(reindent, new_lines[each.new_start : each.new_stop])),
            )
            for each in differences(old_lines, new_lines)
        ]
    return Found(places, spliced(file, splices) if places else None)


# How a model's indentation can differ from a file's: what it wrote, and what that stands for.
_STYLES = [("", "")] + [pair for n in (4, 2, 8) for pair in ((" " * n, "\t"), ("\t", " " * n))]
_STYLES += [("  ", "    "), ("    ", "  ")]


def _reindenter(old: list[str], actual: list[str], new: list[str]) -> Callable[[str], str] | None:
    """One change of style and depth that turns every indent of `old` into the file's, and suits `new` too."""
    pairs = [
        (_indent(given), _indent(real)) for given, real in zip(old, actual, strict=True) if given.strip()
    ]
    fitting = []
    for rank, style in enumerate(_STYLES):
        given, real = pairs[0][0].replace(*style), pairs[0][1]
        added = real[: len(real) - len(given)] if real.endswith(given) else ""
        removed = given[: len(given) - len(real)] if given.endswith(real) else ""
        indents = [_indent(line).replace(*style) for line in new if line.strip()]
        reindent = partial(_reindented, style, removed, added)
        if all(reindent(a + "x") == b + "x" for a, b in pairs) and all(
            i.startswith(removed) for i in indents
        ):
            mixed = len({*added, *real, *"".join(indents)}) > 1
            # Halving or doubling needs two depths as evidence; one alone is a plain shift.
            guessed = "\t" not in "".join(style) and rank > 0 and len(set(pairs)) < 2
            fitting.append(((mixed, guessed, bool(added or removed), rank), reindent))
    return min(fitting, key=lambda each: each[0])[1] if fitting else None


def _reindented(style: tuple[str, str], removed: str, added: str, line: str) -> str:
    if not line.strip():
        return ""
    return added + _indent(line).replace(*style).removeprefix(removed) + line.lstrip(" \t")


def near_misses(file: TextFile, old: str) -> list[Span]:
    wanted = [_squeezed(line)[:200] for line in with_lf(old).strip("\n").split("\n")]
    places: dict[str, list[int]] = {}
    for number, line in enumerate(file.lines, 1):
        places.setdefault(_squeezed(line)[:200], []).append(number)
    candidates = list(places)[:_COMPARED_LINES]
    votes: dict[int, float] = defaultdict(float)
    longest = sorted(range(len(wanted)), key=lambda index: -len(wanted[index]))
    for rank, index in enumerate(longest[:50]):
        line = wanted[index]
        alike = (
            [line] if line in places else get_close_matches(line, candidates, cutoff=0.55) if rank < 3 else []
        )
        for order, text in enumerate(alike if line else ()):
            for number in places[text][:100]:
                votes[number - index] += len(line) / (order + 1)
    best = sorted(votes, key=lambda start: -votes[start])[:NEAR_MISSES]
    return [(start - 1, start + len(wanted)) for start in best]
