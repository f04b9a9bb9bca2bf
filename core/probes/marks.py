"""The marks by which inserted probes and their support code can be found again, on any machine."""

import re

from workbench.core.probes.event import MARKER

# In a comment at the end of each line that `debug_probe` adds.
PROBE_MARK = f"{MARKER}:probe"
# Within a line, after a probe that stands before an arrow function's expression.
INLINE_MARK = f"/* {PROBE_MARK} */"
# In the first line of each file that it adds.
FILE_MARK = f"{MARKER}:file"
# In the first line of a shim, which is the user's to keep.
SHIM_MARK = f"{MARKER}:shim"
# The start of marked code that only serves a probe.
SUPPORT = re.compile(
    r"import\s[(\s]*blyck_|import 'dart:|#include |(?:/\* [\w-]+ \*/ )*// @"
    r"|(?:var|func) blyckProbe_|static final class BlyckProbe|function blyckProbe\(|__blyck__ = "
)
_LONG_LINE = 200


def is_added(line: str) -> bool:
    return line.rstrip().endswith(PROBE_MARK)


def is_probe(line: str) -> bool:
    return INLINE_MARK in line or (is_added(line) and not SUPPORT.match(line.lstrip()))


def folded_support(line: str) -> str:
    """The code that probes share says nothing to a reader."""
    found = SUPPORT.match(line.lstrip())
    if found is None or len(line) < _LONG_LINE or not is_added(line):
        return line
    return (
        f"{line[: line.index(found[0])]}{found[0]}… [the probes' shared code, folded; stripping removes it]"
    )
