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
from workbench.core.watch.plan import language_of
from workbench.core.workspace.roots import Roots

KEPT_FAILURES = 500
TURNED_OFF = "taking them ended an earlier run of Node"
TIME_SPENT = "Node had spent the little time that it spares for them"
NOT_THROWN = "the watcher saw no exception behind this failure"
TOO_MANY = f"none of the last {KEPT_FAILURES} exceptions, which are all that is kept, is behind it"


class Failures:
    def __init__(self, roots: Roots, masks: Masks, *, takes_node_locals: bool) -> None:
        self._roots, self._masks = roots, masks
        self._unprinted: deque[reports.Failure] = deque(maxlen=KEPT_FAILURES)
        # Why a crash of each language would have no locals.
        self._causes = {"node": NOT_THROWN if takes_node_locals else TURNED_OFF, "python": NOT_THROWN}

    def note(self, report: reports.Report) -> None:
        if isinstance(report, reports.LookedAway):
            self._causes["node"] = TIME_SPENT
        elif isinstance(report, reports.Failure) and report.frames:
            if len(self._unprinted) == KEPT_FAILURES:
                self._causes = dict.fromkeys(self._causes, TOO_MANY)
            self._unprinted.append(report)

    def added_to(self, crash: Probe, *, is_recorded: bool) -> Probe:
        matches = [each for each in list(self._unprinted) if self._is_source(each, crash)]
        if not matches:
            cause = self._causes.get(language_of(Path((crash.loc or "").rpartition(":")[0])) or "")
            if cause is None or is_recorded:
                return crash
            note = f"(No locals: {cause}. `record` keeps every value.)"
            return msgspec.structs.replace(crash, vals=crash.vals | {"note": note})
        for each in matches:
            if each in self._unprinted:
                self._unprinted.remove(each)
        added: dict[str, Any] = {"locals": self._locals(matches[-1])}
        if any(each.frames != matches[-1].frames for each in matches):
            added["note"] = "It was raised more than once with other locals, and these are the last."
        return msgspec.structs.replace(crash, vals=crash.vals | added)

    def has_raised(self, test: str) -> bool:
        """Whether an exception that has not been printed yet came from this test."""
        return any(_is_test(each.test, test) for each in list(self._unprinted))

    def _is_source(self, failure: reports.Failure, crash: Probe) -> bool:
        test = str(crash.vals.get("test", ""))
        if test and not _is_test(failure.test, test):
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


def _is_test(whole: str, printed: str) -> bool:
    """Runners join the parts of a test's name in different ways, and may leave out the first."""
    whole, printed = (re.sub(r"[\s>›:.]+", " ", name).strip() for name in (whole, printed))
    return whole.endswith(printed) and not re.search(r"\w$", whole.removesuffix(printed))
