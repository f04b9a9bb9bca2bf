"""How each runtime reports a crash. `FORMATS`, at the end, is the table."""

import re
from collections.abc import Callable
from typing import NamedTuple, Self

Frame = tuple[str, int]
Earlier = Callable[[], list[str]]


class Crash(NamedTuple):
    kind: str
    message: str
    # Deepest first.
    frames: list[Frame]
    test: str = ""


class Report:
    """One report being read. `margin` is the width of the log prefix on its lines."""

    kind = ""
    frame = re.compile("(?!)")

    def __init__(self, margin: int, message: str = "") -> None:
        self.margin = margin
        self.message = message
        self.frames: list[Frame] = []
        self.crashes: list[Crash] = []
        self.test = ""

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        """`line` matched the format's opening at `column`. None when it is no crash after all."""
        return cls(column)

    def take(self, line: str) -> bool:
        """Whether the line belongs to the report."""
        raise NotImplementedError

    def is_whole(self, partial: str) -> bool:
        """Whether the report can end here, though `partial` has begun another line."""
        return bool(self.message and self.frames) and not partial[:1].isspace()

    def finish(self) -> None:
        if self.message:
            self.crashes.append(Crash(self.kind, self.message, self.frames, self.test))
        self.message, self.frames, self.test = "", [], ""

    def note_frame(self, line: str) -> bool:
        if found := self.frame.search(line):
            self.frames.append((found["path"], int(found["line"])))
        return bool(found)


_PYTHON_FRAME = re.compile(r'^\s+File "(?P<path>[^"]+)", line (?P<line>\d{1,9})')
_PYTHON_ERROR = re.compile(r"[A-Za-z_][\w.<>]*(?::|$)")
_PYTHON_CHAIN = ("During handling of the above exception", "The above exception was the direct cause")


class Python(Report):
    kind = "python"
    frame = _PYTHON_FRAME
    chained = False

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        report = cls(column)
        # A syntax error in the main script is reported with no heading.
        headed = any(before.endswith("(most recent call last):") for before in earlier()[-1:])
        return report if report.note_frame(line[column:]) and (headed or ", in " not in line) else None

    def take(self, line: str) -> bool:
        if self.message and not self.chained:
            self.chained = line.startswith(_PYTHON_CHAIN)
            return self.chained or not line
        if line.startswith("Traceback (") and self.chained:
            self.message, self.frames, self.chained = "", [], False
        elif line.startswith(" "):
            self.note_frame(line)
        elif line:
            if self.chained or not _PYTHON_ERROR.match(line):
                return False
            self.message = line
        return True

    def is_whole(self, partial: str) -> bool:
        continuing = partial and any(text.startswith(partial[:30]) for text in _PYTHON_CHAIN)
        return bool(self.message) and not self.chained and not continuing

    def finish(self) -> None:
        self.frames.reverse()
        if not self.message.startswith(("KeyboardInterrupt", "SystemExit")):
            super().finish()


_NODE_FRAME = re.compile(
    r"^\s*(?:at )?(?:.*\()?(?:async )?(?P<path>[^()]+?):(?P<line>\d{1,9}):\d+\)?(?: \{)?$"
)
_NODE_ERROR = re.compile(r"\s*(?:Uncaught )?((?:[\w$.]*(?:Error|Exception))(?: \[\w+\])?(?::.*|$))")


def _under_failed_test(lines: list[str]) -> bool:
    """Whether the last line is in the indented text below a `✖ name`."""
    title = next((row for row in reversed(range(len(lines))) if "✖ " in lines[row]), None)
    if title is None:
        return False
    margin = lines[title].index("✖ ")
    return all(not line[margin : margin + 2].strip() for line in lines[title + 1 :])


class Node(Report):
    kind = "node"
    frame = _NODE_FRAME

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        whole = earlier()
        above = [text[column:] for text in whole]
        for index in reversed(range(len(above))):
            if above[index].lstrip().startswith("at "):
                break
            if heading := _NODE_ERROR.match(above[index]):
                # The spec reporter shows a failure twice, and its list at the end is the fuller one.
                if _under_failed_test(whole[: index + 1]):
                    return None
                report = cls(column, "\n".join([heading[1], *above[index + 1 :]]))
                # A syntax error's place is above the source line that Node quotes, and not in the stack.
                quoted = (re.fullmatch(r"(\S+):(\d{1,9})", text) for text in above[max(0, index - 5) : index])
                report.frames += [(place[1], int(place[2])) for place in quoted if place]
                report.take(line[column:])
                return report
        return None

    def take(self, line: str) -> bool:
        is_frame = line.lstrip().startswith("at ")
        if is_frame:
            self.note_frame(line)
        return is_frame


class NodeSpec(Report):
    """The list of failures that `node --test` prints last in a terminal."""

    kind = "node-test"
    frame = _NODE_FRAME
    declared: Frame | None = None
    in_stack = False

    def take(self, line: str) -> bool:
        if place := re.fullmatch(r"test at (.+):(\d{1,9}):\d+", line):
            self.finish()
            self.declared = (place[1], int(place[2]))
        elif title := re.fullmatch(r"✖ (.*?)(?: \([\d.]+ms\))?", line):
            if self.test:
                self.finish()
            self.test = title[1]
        elif line.lstrip().startswith("at "):
            self.in_stack = True
            self.note_frame(line)
        elif line.startswith(" ") and self.test and not self.in_stack:
            self.message += line.strip() + "\n"
        return not line or line.startswith((" ", "✖ ", "test at "))

    def finish(self) -> None:
        self.frames += [self.declared] if self.declared else []
        self.declared, self.in_stack = None, False
        super().finish()


class NodeTap(Report):
    """A failed case of `node --test` when its output is piped."""

    kind = "node-test"
    frame = _NODE_FRAME
    field = ""
    declared: Frame | None = None

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        report = cls(column)
        report.test = line[column:].partition(" - ")[2]
        return None if re.search(" # (TODO|SKIP)", line) else report

    def take(self, line: str) -> bool:
        if field := re.match(r"  (\w+): ?(.*)", line):
            self.field, value = field[1], field[2].strip("'\"")
            if self.field == "failureType" and value == "subtestsFailed":
                self.test = ""
            elif self.field == "error" and not value.startswith("|"):
                self.message = value
            elif self.field == "location" and (place := self.frame.match(value)):
                self.declared = (place["path"], int(place["line"]))
        elif self.field == "error" and line.startswith("    "):
            self.message += line[4:] + "\n"
        elif self.field == "stack":
            self.note_frame(line)
        return line != "  ..." and (not line or line.startswith("  "))

    def is_whole(self, partial: str) -> bool:
        return False

    def finish(self) -> None:
        self.frames += [self.declared] if self.declared else []
        if self.test:
            self.message = self.message or "failed"
            super().finish()


class Java(Report):
    kind = "java"
    frame = re.compile(
        r"at (?:\S+/)?(?P<package>(?:\w+\.)*)[\w$]+\.[^.(]+\((?P<file>[^:()]+):(?P<line>\d{1,9})\)"
    )
    cause_at = 0

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        above = [text[column:] for text in earlier()[-10:]]
        for index in reversed(range(len(above))):
            if above[index].startswith("\t"):
                break
            if heading := re.search(
                r"(?:^|\s)([\w$.]*(?:Exception|Error|Throwable)\w*(?::.*|$))", above[index]
            ):
                report = cls(column, "\n".join([heading[1], *above[index + 1 :]]))
                report.take(line[column:])
                return report
        return None

    def take(self, line: str) -> bool:
        if line.startswith("Caused by: "):
            self.message += "\n" + line
            self.cause_at = 0
        elif found := self.frame.search(line):
            # The last cause is the deepest, so its frames go first.
            path = found["package"].replace(".", "/") + found["file"]
            self.frames.insert(self.cause_at, (path, int(found["line"])))
            self.cause_at += 1
        return line.startswith(("\t", "Caused by: "))


class Go(Report):
    kind = "go"
    frame = re.compile(r"^\t(?P<path>.+\.go):(?P<line>\d{1,9})")

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        for text in reversed(earlier()[-12:]):
            if text[column:].startswith("goroutine "):
                break
            if text[column:].startswith(("panic: ", "fatal error: ")) or "http: panic serving" in text:
                return cls(column, text[column:])
        return None

    def take(self, line: str) -> bool:
        return self.note_frame(line) or line.startswith(("\t", "created by ", "...")) or line.endswith(")")


class Rust(Report):
    kind = "rust"
    frame = re.compile(r"at (?:'(?P<message>.*)', )?(?P<path>[^:]+):(?P<line>\d{1,9})(?::\d+)?:?$")
    in_stack = False

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        start, place = line.rfind("thread '", 0, column), cls.frame.search(line, column)
        if start < 0 or not place:
            return None
        report = cls(start, place["message"] or "")
        report.note_frame(line[column:])
        return report

    def take(self, line: str) -> bool:
        if line == "stack backtrace:":
            self.in_stack = True
        elif self.in_stack:
            self.note_frame(line)
            return line.startswith(" ")
        elif not self.message or line.startswith(" "):
            self.message += ("\n" if self.message else "") + (line or "panicked")
        else:
            return False
        return True


class Sanitizer(Report):
    kind = "sanitizer"
    frame = re.compile(r"^\s+#\d+ .* (?P<path>[^\s:()]+):(?P<line>\d{1,9})")
    in_stack = False

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        heading = re.search(r"(?:==\d+==\s*)?(?:ERROR|WARNING): (\w+Sanitizer: .*)", line)
        return cls(heading.start(), heading[1].partition(" at pc ")[0]) if heading else None

    def take(self, line: str) -> bool:
        if re.match(r"\s+#\d+ ", line):
            self.in_stack = True
            self.note_frame(line)
            return True
        return not self.in_stack and not line.startswith("SUMMARY")


class UndefinedBehaviour(Report):
    kind = "sanitizer"

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        place = re.search(r"([^\s:]+):(\d{1,9}):\d+$", line[max(0, column - 500) : column])
        if not place:
            return None
        report = cls(0, line[column + 2 :])
        report.frames.append((place[1], int(place[2])))
        return report

    def take(self, line: str) -> bool:
        return False


class Pytest(Report):
    """From the first heading about failures to the closing line of totals."""

    kind = "pytest"
    frame = re.compile(r"^(?P<path>[^\s:>][^:]*\.py):(?P<line>\d{1,9}):(?: in \S+| [\w.]+)?$")
    section = ""
    reading = False
    in_message = False
    detailed = False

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
        return True

    def _take_traceback(self, line: str) -> None:
        if line == "E" or line.startswith("E  "):
            self.message = (self.message + "\n" if self.in_message else "") + line[1:].strip()
            line = line[1:]
            self.in_message = True
        else:
            self.in_message = False
        if place := self.frame.match(line) or _PYTHON_FRAME.match(line):
            self.frames.insert(0, (place["path"], int(place["line"])))
        elif self.frames and not self.message and re.match(r"[\w.]+(?:Error|Exception|Failed)\b", line):
            self.message = line

    def _take_summary(self, line: str) -> bool:
        case = re.fullmatch(r"(?:FAILED|ERROR) ([^\s:]+)(?:::(.+?))?(?: - (.*))?", line)
        if case and not self.detailed:
            self.crashes.append(Crash(self.kind, case[3] or "failed", [(case[1], 0)], case[2] or case[1]))
        return bool(re.match(r"[A-Z]{4,} |\s|$", line))

    def is_whole(self, partial: str) -> bool:
        return self.section == "short test summary info" and not partial

    def finish(self) -> None:
        self.message = self.message or ("failed" if self.test else "")
        self.reading = False
        super().finish()


class Format(NamedTuple):
    """`telltale` and its byte `rare` are in the raw output whatever its colours. `opening` sees none."""

    rare: bytes
    telltale: bytes
    opening: re.Pattern[bytes]
    report: type[Report]


FORMATS = (
    Format(b"F", b"  File ", re.compile(rb'  File "[^"\n]+", line \d'), Python),
    Format(b" ", b"    at ", re.compile(rb"    at [^\n]*+(?<=[\d){\r])\n"), Node),
    Format(b"\xe2", b"failing tests:", re.compile("✖ failing tests:\r*\n".encode()), NodeSpec),
    Format(b"k", b"not ok ", re.compile(rb"not ok \d+ - "), NodeTap),
    Format(b"\t", b"\tat ", re.compile(rb"\tat [\w$./@<>-]+\("), Java),
    Format(b"[", b"goroutine ", re.compile(rb"goroutine \d+ [^\n\[]*\[running[^\n]*\]:"), Go),
    Format(b"'", b" panicked at ", re.compile(rb" panicked at "), Rust),
    Format(b"z", b"Sanitizer: ", re.compile(rb"Sanitizer: "), Sanitizer),
    Format(b":", b"runtime error: ", re.compile(rb": runtime error: "), UndefinedBehaviour),
    Format(b"=", b"====== ", re.compile(rb"= (?:FAILURES|ERRORS|short test summary info) ="), Pytest),
)
