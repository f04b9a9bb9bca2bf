"""A command that `workbench run` watches in the person's own terminal."""

import contextlib
import json
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from workbench.core.bus import Bus
from workbench.core.errors import UsageError
from workbench.core.probes.event import MARKER
from workbench.core.probes.relay.frames import Kind
from workbench.core.probes.relay.server import Recorded, Watched
from workbench.core.probes.relay.wiretap import Uplink, write_whole
from workbench.core.recording.digest import digest
from workbench.core.recording.reader import Recording
from workbench.core.watch import reports
from workbench.core.watch.arguments import Probe, points_for
from workbench.core.watch.delivery import probe_numbers
from workbench.core.watch.session import Watch
from workbench.core.workspace.roots import Roots


def _probe(text: str) -> Probe:
    """The expression may hold colons, and so may the path."""
    words = text.split(":")
    at = next((index for index, word in enumerate(words) if index and word.isdecimal()), len(words))
    path, expr = ":".join(words[:at]), ":".join(words[at + 1 :]).strip()
    if not path or not expr or len(text) > 10_000:
        raise UsageError(f"--probe takes PATH:LINE:EXPR, such as cart.py:12:total, not {text[:100]!r}.")
    return Probe(path=os.path.abspath(path), line=int(words[at]), label=expr[:200], expr=expr)


class OutsideWatch:
    """Events go to the workbench that is open, or else to standard error."""

    def __init__(
        self,
        command: Sequence[str],
        uplink: Uplink,
        probes: Sequence[str],
        trace: Sequence[str],
        record: bool,
    ) -> None:
        self._command, self._uplink, here = shlex.join(command), uplink, Path.cwd()
        top = next((each for each in (here, *here.parents) if (each / ".git").exists()), here)
        self._roots = Roots(top if top != Path.home() else here, Bus())
        points = points_for(self._roots, here, list(map(_probe, probes)), trace)
        self._asked_for = probe_numbers(points)
        self._watch = Watch(self._roots, points, self._deliver, record=record)
        self.variables = self._watch.variables(self._command, here, os.environ)

    def _deliver(self, events: list[reports.Event]) -> None:
        if self._uplink.send_frame(Kind.WATCHED, msgspec.json.encode(Watched(events, self._asked_for))):
            return
        for event in events:
            loc = f"{self._roots.show(Path(event.path))}:{event.line}"
            fields = {"label": event.label, "vals": event.vals, "level": event.level, "loc": loc}
            # Whoever read it, such as `head`, may have gone.
            with contextlib.suppress(OSError):
                write_whole(sys.stderr.fileno(), f"{MARKER} {json.dumps(fields)}\n".encode())

    def finish(self, code: int | None) -> None:
        """`code` is None for a command that did not start."""
        watch = self._watch
        watch.close()
        if code is None:
            watch.discard()
            return
        lines = watch.findings.remarks(running=False)
        if watch.record:
            recording = Recording(watch.store, self._roots, "this run", self._command)
            recording.running, recording.cut_short = False, code < 0 or code in (130, 137, 143)
            recording.exit_code, recording.blind_spots = code, watch.findings.unseen()
            facts = Recorded(watch.folder.name, code, recording.cut_short, recording.blind_spots)
            kept = self._uplink.send_frame(Kind.RECORDED, msgspec.json.encode(facts))
            lines.append(digest(recording).rpartition("\n")[0])
            if kept:
                lines.append("The open workbench has the recording, for you and for the agent.")
            else:
                watch.discard()
        for line in lines:
            print(line, file=sys.stderr)
