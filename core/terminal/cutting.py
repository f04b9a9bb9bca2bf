"""A command's output as the model gets it: without noise, and cut around its failures."""

import re

from workbench.core.outputs import clip
from workbench.core.probes.capture import wire
from workbench.core.probes.event import MARKER

_SPINNER = re.compile(r"^[ \t]*[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏⣾⣽⣻⢿⡿⣟⣯⣷◐◓◑◒]+(?: .*(?:\n|\Z)|\n)?", re.MULTILINE)
# pytest's list of warnings is often longer than all its failures.
_WARNINGS = re.compile(r"(?ms)^=+ warnings summary =+$.*?^-- Docs: ")
WARNINGS_CHARACTERS = 2000
_FAILURE = re.compile(
    r"^E  |^\s*(?:--- )?FAIL\b|\bFAILED\b|^\s*not ok |^\s*[✖✗×●] |^_{3,} .* _{3,}$|^---- .* ----$|^\s+\d+\) "
    r"|Traceback \(most|\w(?:Error|Exception)(?: \[\w+\])?:|\b(?:Error|error(?:\[\w+\]| TS\d+)?):"
    r"|\bERROR\b|\bFATAL\b|panicked at|^panic: |Segmentation fault|\*\*\* "
)


def for_model(text: str, limit: int) -> str:
    if MARKER in text:
        text = "".join(map(_without_probe, text.splitlines(keepends=True)))
    text = _WARNINGS.sub(lambda found: clip(found[0], WARNINGS_CHARACTERS), text, count=1)
    return clip(_SPINNER.sub("", text).strip("\n"), limit, around=_FAILURE)


def _without_probe(line: str) -> str:
    """The result lists it as an event. A line that only shows a probe's source stays."""
    probes = wire.read_lines(line.rstrip("\n").encode(errors="replace") + b"\n") if MARKER in line else []
    if not probes or any(isinstance(each, wire.Malformed) for each in probes):
        return line
    before = line.partition(MARKER)[0].rstrip()
    return f"{before}\n" if before.strip() else ""
