"""Giving a printed crash the locals that the watcher took from its exception."""

import re
from collections import deque
from pathlib import Path
from typing import Any

import msgspec

from workbench.core.probes.capture.wire import Probe
from workbench.core.probes.wording import shortened
from workbench.core.secrets.masks import Masks
from workbench.core.watch import reports
from workbench.core.watch.plan import NODE_SUFFIXES
from workbench.core.workspace.roots import Roots

KEPT_FAILURES = 500
NO_NODE_LOCALS = "(No locals: Node spares little time for them. `record` keeps every value.)"


class Failures:
    def __init__(self, roots: Roots, masks: Masks) -> None:
        self._roots, self._masks = roots, masks
        self._unprinted: deque[reports.Failure] = deque(maxlen=KEPT_FAILURES)

    def note(self, report: reports.Report) -> None:
        if isinstance(report, reports.Failure) and report.frames:
            self._unprinted.append(report)

    def added_to(self, crash: Probe, *, is_recorded: bool) -> Probe:
        matches = [each for each in list(self._unprinted) if self._is_source(each, crash)]
        if not matches:
            in_node = (crash.loc or "").rpartition(":")[0].endswith(NODE_SUFFIXES)
            if in_node and not is_recorded:
                return msgspec.structs.replace(crash, vals=crash.vals | {"note": NO_NODE_LOCALS})
            return crash
        for each in matches:
            if each in self._unprinted:
                self._unprinted.remove(each)
        added: dict[str, Any] = {"locals": self._locals(matches[-1])}
        if any(each.frames != matches[-1].frames for each in matches):
            added["note"] = "It was raised more than once with other locals, and these are the last."
        return msgspec.structs.replace(crash, vals=crash.vals | added)

    def _is_source(self, failure: reports.Failure, crash: Probe) -> bool:
        test = str(crash.vals.get("test", ""))
        if test and not f" {_words(failure.test)}".endswith(f" {_words(test)}"):
            return False
        top = failure.frames[0]
        if top.line:
            return crash.loc == f"{self._roots.show(Path(top.path))}:{top.line}"
        # Node knows only the line of the compiled script. Runners differ on whether they print the type.
        said = failure.message.partition(": ")[2].strip().partition("\n")[0] or failure.message
        return said in str(crash.vals.get("message", ""))

    def _locals(self, failure: reports.Failure) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for frame in (each for each in failure.frames if each.values):
            name = frame.name
            while name in found:
                name += "′"
            hidden = self._masks.hide_captured(frame.values)
            found[name] = {key: shortened(value, 200, 8, 3) for key, value in hidden.items()}
        return found


def _words(test: str) -> str:
    """Runners join the parts of a test's name in different ways."""
    return " ".join(re.findall(r"\w+", test))
