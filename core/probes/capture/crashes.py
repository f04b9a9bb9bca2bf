"""Finds crash reports in ordinary output. Only text near a keyword of a format is read line by line."""

import itertools
import signal
from collections.abc import Callable
from functools import cache

from workbench.core.probes.capture.formats.report import Crash, Earlier, Locate, Report
from workbench.core.probes.capture.formats.runtimes import FATAL_SIGNALS, ended_by
from workbench.core.probes.capture.formats.table import FORMATS, Format
from workbench.core.probes.capture.wire import Probe
from workbench.core.probes.wording import shortened

FLOOD_BYTES = 32 * 1024
LOOKBACK_BYTES = 32 * 1024
REPORT_LINES = 20_000
REPORT_LINE_BYTES = 4096
MESSAGE_CHARACTERS = 8000
STACK_FRAMES = 8
LIBRARY_FRAMES = 2
# A signal that follows a report this closely is the end of the same crash.
SAME_CRASH_BYTES = 8192
_ENDING_BY_SIGNAL = ("signal", "assertion", "sanitizer", "rust", "go")


def _line(data: bytes) -> str:
    line = data[:REPORT_LINE_BYTES].decode("utf-8", "replace").rstrip().rpartition("\r")[2]
    return f"{line}…" if data[REPORT_LINE_BYTES:].strip() else line


@cache
def _has_telltale() -> Callable[[str], bool]:
    """On pydantic's Rust engine, which looks for all the words in one pass, ten times as fast as Python."""
    from pydantic_core import SchemaValidator, core_schema

    words = ("".join(f"\\x{byte:02x}" for byte in form.telltale) for form in FORMATS)
    return SchemaValidator(core_schema.str_schema(pattern="|".join(words))).isinstance_python


class CrashScanner:
    def __init__(self, locate: Locate, without_escapes: Callable[[bytes], bytes]) -> None:
        self._locate = locate
        self._without_escapes = without_escapes
        self._earlier = b""
        self._report: Report | None = None
        self._lines = 0
        self._node_crashes = 0
        self._since_crash = SAME_CRASH_BYTES
        self._was_explained = False
        self.tap = False

    def suspects(self, block: bytes) -> list[Format]:
        """The formats that this block may hold. One byte is looked for ten times faster than a word."""
        if not self.tap and b"TAP version" in block[:4096]:
            self.tap = True
        if self._report is not None:
            return list(FORMATS)
        if len(block) >= FLOOD_BYTES and not _has_telltale()(block.decode("latin-1")):
            return []
        return [form for form in FORMATS if form.rare in block and form.telltale in block]

    def skip(self, block: bytes) -> None:
        self._since_crash += len(block)
        self._earlier = (self._earlier + block[-LOOKBACK_BYTES:])[-LOOKBACK_BYTES:]

    def scan(self, block: bytes, suspects: list[Format]) -> list[tuple[int, Probe]]:
        """Each crash that ends in these whole lines, with the offset where it does."""
        found: list[tuple[int, Probe]] = []
        openings = {form: form.opening.search(block) for form in suspects}
        at = 0
        while at < len(block):
            if self._report is not None:
                end = block.index(b"\n", at) + 1
                self._lines += 1
                line = _line(block[at:end])
                belongs = self._lines < REPORT_LINES and self._report.take(self._report.without_margin(line))
                found += [(at, probe) for probe in (self._collect() if belongs else self.end())]
                at = end if belongs else at
                continue
            for form, match in openings.items():
                if match and match.start() < at:
                    openings[form] = form.opening.search(block, at)
            ahead = [(match.start(), form) for form, match in openings.items() if match]
            if not ahead:
                break
            hit, form = min(ahead, key=lambda entry: entry[0])
            start, at = block.rfind(b"\n", 0, hit) + 1, block.index(b"\n", hit) + 1
            # A runner wipes its status lines before it prints.
            shown = max(start, block.rfind(b"\r", start, hit) + 1)
            self._lines = 0
            self._report = form.report.open(
                _line(block[shown:at]),
                len(block[shown:hit].decode("utf-8", "replace")),
                self._before(block, start),
            )
            if self._report:
                self._report.locate = self._locate
        self.skip(block)
        if any(probe.vals["kind"] in _ENDING_BY_SIGNAL for _, probe in found):
            self._since_crash = len(block) - found[-1][0]
        return found

    def pause(self, partial: bytes) -> list[Probe]:
        """Finish the open report if it is whole, given the start of a line that has not ended."""
        report = self._report
        return (
            self.end()
            if report and report.is_whole(partial[:200].decode("utf-8", "replace")[report.margin :])
            else []
        )

    def end(self) -> list[Probe]:
        if self._report is None:
            return []
        self._report.finish()
        probes = self._collect()
        self._report = None
        return probes

    def exited(self, code: int | None) -> list[Probe]:
        """A shell gives 128 more than the number of the signal that ended a program."""
        name = next((name for name in FATAL_SIGNALS if code == 128 + getattr(signal, name)), None)
        if name is None or self._since_crash < SAME_CRASH_BYTES:
            return []
        return [self._probe(Crash("signal", ended_by(name), []))]

    def _before(self, block: bytes, start: int) -> Earlier:
        def lines(count: int) -> list[str]:
            text = block[max(0, start - LOOKBACK_BYTES) : start]
            if start < LOOKBACK_BYTES and text.count(b"\n") <= count:
                text = self._without_escapes(self._earlier) + text
            return [_line(line) for line in text.rsplit(b"\n", count + 1)[-count - 1 : -1]]

        return lines

    def _collect(self) -> list[Probe]:
        assert self._report is not None
        crashes, self._report.crashes = self._report.crashes, []
        return [self._probe(crash) for crash in crashes if crash.message.strip() and self._is_news(crash)]

    def _is_news(self, crash: Crash) -> bool:
        """A test file that crashes on loading prints its stack. `node --test` then adds "test failed"."""
        is_echo = crash.kind == "signal" and self._since_crash < SAME_CRASH_BYTES and self._was_explained
        if crash.kind in _ENDING_BY_SIGNAL:
            self._since_crash, self._was_explained = 0, crash.kind != "signal" or bool(crash.frames)
        if is_echo and not crash.frames:
            return False
        if crash.kind == "node":
            self._node_crashes += 1
        if crash.kind == "node-test" and crash.message.strip("'\n") == "test failed" and self._node_crashes:
            self._node_crashes -= 1
            return False
        return True

    def _probe(self, crash: Crash) -> Probe:
        places = [(self._locate(path, line), path, line) for path, line in crash.frames[:200]]
        inside = [loc for loc, _, _ in places if loc]
        # Of other code, only where it failed matters, and not the runners and event loops in between.
        deeper = itertools.takewhile(lambda place: not place[0], places)
        outside = [f"{path}:{line}" for _, path, line in deeper if not path.startswith("node:")]
        stack = outside[: LIBRARY_FRAMES if inside else STACK_FRAMES] + inside
        message = shortened(crash.message.strip(), MESSAGE_CHARACTERS, 0)
        vals: dict[str, object] = {"message": message, "kind": crash.kind}
        if crash.test:
            vals["test"] = crash.test
        if stack:
            vals["stack"] = list(dict.fromkeys(stack))[:STACK_FRAMES]
        return Probe("crash", vals, "error", next(iter(inside), None))
