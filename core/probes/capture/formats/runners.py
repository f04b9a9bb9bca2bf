"""How test runners report their failed tests."""

import posixpath
import re
from typing import Self

from workbench.core.probes.capture.formats.report import Crash, Earlier, Frame, Report
from workbench.core.probes.capture.formats.runtimes import PYTHON_FRAME, Go, Python, Rust


class Pytest(Report):
    """From the first heading about failures to the closing line of totals."""

    kind = "pytest"
    frame = re.compile(r"^(?P<path>[^\s:>][^:]*\.py):(?P<line>\d{1,9}):(?: in \S+| [\w.]+)?$")
    section = ""
    reading = False
    in_message = False
    detailed = False
    places: tuple[Frame, ...] = ()

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        report = cls(len(line[:column].rstrip("=")))
        return report if report.take(line[report.margin :]) and report.section else None

    def take(self, line: str) -> bool:
        if heading := re.fullmatch(r"=+ (.+) =+", line):
            self.finish()
            self.section = heading[1]
            return not re.search(r" in [\d.]+s|session starts", self.section)
        if self.section == "short test summary info":
            return self._take_summary(line)
        if self.section not in ("FAILURES", "ERRORS"):
            return True
        if title := re.fullmatch(r"_+ (.*[^_ ].*) _+", line):
            self.finish()
            self.test, self.reading, self.detailed = title[1], True, True
        elif re.match(r"-+ Captured ", line):
            self.reading = False
        elif self.reading:
            self._take_traceback(line)
        elif not self.detailed and (place := re.match(r"(\S.*\.py):(\d{1,9}): ", line)):
            # Under --tb=line, the summary lists the same tests in the same order.
            self.places = (*self.places, (place[1], int(place[2])))
        return True

    def _take_traceback(self, line: str) -> None:
        if line == "E" or line.startswith("E  "):
            self.message = (self.message + "\n" if self.in_message else "") + line[1:].strip()
            line = line[1:]
            self.in_message = True
        else:
            self.in_message = False
        if place := self.frame.match(line) or PYTHON_FRAME.match(line):
            self.frames.insert(0, (place["path"], int(place["line"])))
        elif self.frames and not self.message and re.match(r"[\w.]+(?:Error|Exception|Failed)\b", line):
            self.message = line

    def _take_summary(self, line: str) -> bool:
        case = re.fullmatch(r"(?:FAILED|ERROR) ([^\s:]+)(?:::(.+?))?(?: - (.*))?", line)
        if case and not self.detailed:
            frames, self.places = [*self.places[:1]] or [(case[1], 0)], self.places[1:]
            self.crashes.append(Crash(self.kind, case[3] or "failed", frames, case[2] or case[1]))
        return bool(re.match(r"[A-Z]{4,} |\s|$", line))

    def is_whole(self, partial: str) -> bool:
        return self.section == "short test summary info" and not partial

    def finish(self) -> None:
        self.message = self.message or ("failed" if self.test else "")
        self.reading = False
        super().finish()


class Unittest(Python):
    """A traceback under a test's name. Its message runs on to the next rule."""

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        title = re.match(r"(?:FAIL|ERROR): (\w+) \(([\w.]+)\)", line[column:])
        if not title or not any(each.endswith("=" * 70) for each in earlier(1)):
            return None
        report = cls(column)
        report.test = title[2] if title[2].endswith(f".{title[1]}") else f"{title[2]}.{title[1]}"
        return report

    def take(self, line: str) -> bool:
        if line.startswith(("=" * 70, "-" * 70)):
            return not self.frames
        if not self.frames and not line.startswith("  File "):
            return True
        if not super().take(line) or (self.message and not line):
            self.message += f"\n{line}"
        return True

    def is_whole(self, partial: str) -> bool:
        return False


class GoTest(Report):
    """One package's tests. Their files are named without a folder, which only the last line gives."""

    kind = "go-test"
    panic: Go | None = None

    def __init__(self, margin: int) -> None:
        super().__init__(margin)
        self.logged: dict[str, list[str]] = {}
        self.failed: list[str] = []
        self.package = ""

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        report = cls(column)
        report.take(line[column:])
        return report

    def take(self, line: str) -> bool:
        if ending := re.match(r"(?:FAIL|ok) *\s(\S+)\s", line):
            self.package = ending[1]
            return False
        if self.panic:
            # The first stack is that of the test, or under a timeout that of the alarm.
            if not any(path.endswith("_test.go") for path, _ in self.panic.frames):
                self.panic.note_frame(line)
        elif line.startswith(("panic: ", "fatal error: ")):
            self.panic = Go(0, line)
        elif heading := re.match(r"\s*(?:=== (?:RUN|CONT|NAME) +|--- (FAIL|PASS|SKIP): )(\S+)", line):
            self.test = heading[2]
            if heading[1] == "FAIL":
                self.failed.append(self.test)
            elif heading[1]:
                self.logged.pop(self.test, None)
        elif line.startswith((" ", "\t")):
            self.logged.setdefault(self.test, []).append(line.strip())
        return True

    def is_whole(self, partial: str) -> bool:
        return False

    def finish(self) -> None:
        panicked = self.test if self.panic else ""
        for test in self.failed:
            if test != panicked and not any(other.startswith(f"{test}/") for other in self.failed):
                said = [
                    re.match(r"(?:([\w.-]+\.go|/\S+\.go):(\d{1,9}): ?)?(.*)", each)
                    for each in self.logged.get(test, ())
                ]
                places = [
                    (posixpath.join(self.package, each[1]), int(each[2])) for each in said if each and each[1]
                ]
                message = "\n".join(each[3] for each in said if each).strip()
                self.crashes.append(Crash(self.kind, message or "failed", places[::-1], test))
        if self.panic:
            self.crashes.append(Crash("go", self.panic.message, self.panic.frames, panicked))
        self.failed, self.panic = [], None


class CargoTest(Report):
    """What one test printed, which `cargo test` shows once all have run."""

    kind = "rust"
    frame = Rust.frame
    reading = ""

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        title = re.search(r"---- (.+) stdout ----$", line)
        if not title:
            return None
        report = cls(title.start())
        report.test = title[1]
        return report

    def take(self, line: str) -> bool:
        if re.fullmatch(r"---- .* ----|failures:|successes:|test result: .*", line):
            return False
        if " panicked at " in line and (place := self.frame.search(line)):
            self.message, self.frames, self.reading = place["message"] or "", [], "message"
            self.note_frame(line)
        elif line == "stack backtrace:":
            self.reading = "stack"
        elif line.startswith("note: ") and "RUST_BACKTRACE" in line:
            self.reading = ""
        elif self.reading == "stack":
            self.note_frame(line)
        elif self.reading or line.startswith(
            ("Error: ", "error", "note: test did not", "note: panic did not")
        ):
            self.message += f"{line}\n"
            self.reading = "message"
            if line.startswith("note: test did not"):
                self.note_frame(line)
        return True

    def finish(self) -> None:
        if in_docs := re.fullmatch(r"(\S+) - .*\(line (\d{1,9})\)", self.test):
            self.frames.insert(0, (in_docs[1], int(in_docs[2])))
        self.message = self.message.strip() or ("panicked" if self.frames else "")
        super().finish()
