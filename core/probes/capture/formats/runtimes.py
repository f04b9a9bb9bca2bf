"""How runtimes report a crash."""

import re
from typing import Self

from workbench.core.probes.capture.formats.report import MESSAGE_LINES, Earlier, Report

PYTHON_FRAME = re.compile(r'^\s+File "(?P<path>[^"]+)", line (?P<line>\d{1,9})')
_PYTHON_ERROR = re.compile(r"[A-Za-z_][\w.<>]*(?::|$)")
_PYTHON_CHAIN = ("During handling of the above exception", "The above exception was the direct cause")


class Python(Report):
    kind = "python"
    frame = PYTHON_FRAME
    chained = False

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        report = cls(column)
        # A syntax error in the main script is reported with no heading.
        headed = any(before.endswith("(most recent call last):") for before in earlier(1))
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


NODE_FRAME = re.compile(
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
    frame = NODE_FRAME

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        whole = earlier(40)
        if not any("    at " in text for text in whole):
            # Further up, only the mark that Node puts above an uncaught error tells it from other output.
            far = earlier(MESSAGE_LINES)
            marks = [row for row, text in enumerate(far[:-40]) if re.search(r"(?:^|\s)\^+$", text)]
            whole = far[max(0, marks[-1] - 2) :] if marks else whole
        # Only a log's prefix stands on every line. A message may be indented less than its stack.
        margin = len(line[:column].rstrip())
        above = [re.sub(f"^ {{0,{column - margin}}}", "", text[margin:]) for text in whole]
        for index in reversed(range(len(above))):
            if above[index].lstrip().startswith("at "):
                break
            if heading := _NODE_ERROR.match(above[index]):
                # The spec reporter shows a failure twice, and its list at the end is the fuller one.
                if _under_failed_test(whole[: index + 1]):
                    return None
                report = cls(margin, "\n".join([heading[1], *above[index + 1 :]]))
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


JAVA_FRAME = re.compile(
    r"at (?:\S+/)?(?P<package>(?:\w+\.)*)[\w$]+\.[^.(]+\((?P<file>[^:()]+):(?P<line>\d{1,9})\)"
)


def java_place(frame: re.Match[str]) -> tuple[str, int]:
    return frame["package"].replace(".", "/") + frame["file"], int(frame["line"])


# The line above a failed test's exception, from JUnit 4 and from Maven.
_JUNIT_TITLE = re.compile(
    r"\d+\) (\S.*\([\w.$]+\))|(?:\[ERROR\] )?(\S.*?)(?: --)? +Time elapsed: .*<<< (?:FAILURE|ERROR)!"
)


class Java(Report):
    kind = "java"
    frame = JAVA_FRAME
    cause_at = 0

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        above = [text[column:] for text in earlier(MESSAGE_LINES)]
        for index in reversed(range(len(above))):
            if above[index].startswith("\t"):
                break
            if (title := _JUNIT_TITLE.fullmatch(above[index])) and above[index + 1 :]:
                report = cls(column, "\n".join(above[index + 1 :]))
                report.kind, report.test = "junit", title[1] or title[2]
                report.take(line[column:])
                return report
        above = above[-10:]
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
            self.frames.insert(self.cause_at, java_place(found))
            self.cause_at += 1
        return line.startswith(("\t", "Caused by: "))


class Go(Report):
    kind = "go"
    frame = re.compile(r"^\t(?P<path>.+\.go):(?P<line>\d{1,9})")

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        for text in reversed(earlier(12)):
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
        # Under --nocapture, only the thread's name says that this is a test.
        thread = line[start:].split("'")[1]
        in_a_suite = (re.search(r"^running \d+ tests?$|^test .* \.\.\. ", each) for each in earlier(40))
        if "::" in thread or (thread not in ("main", "<unnamed>") and any(in_a_suite)):
            report.test = thread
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


# What a shell calls each signal that nobody sends in order to end a program in good order.
FATAL_SIGNALS = {
    "SIGSEGV": "Segmentation fault",
    "SIGABRT": "Aborted",
    "SIGBUS": "Bus error",
    "SIGFPE": "Floating point exception",
    "SIGILL": "Illegal instruction",
    "SIGTRAP": "Trace/breakpoint trap",
    "SIGKILL": "Killed",
}


def ended_by(name: str) -> str:
    return f"Ended by {name} ({FATAL_SIGNALS[name]})"


class Signal(Report):
    """What a shell, make or cargo says of a program that it ran. Its own exit code may not show it."""

    kind = "signal"
    _WORDS = "|".join(FATAL_SIGNALS.values())
    _SAID = re.compile(
        rf"(?:: +\d+ |\*\*\* \[.*\] |^(?=Segm|.*core dumped))({_WORDS})"
        r"(?: ?\(core dumped\))?(?: +(?P<command>.*))?$"
        r"|\(signal: \d+, (SIG\w+)"
    )

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        said = cls._SAID.search(line)
        names = [
            name for name, words in FATAL_SIGNALS.items() if said and (words == said[1] or name == said[3])
        ]
        if not said or not names:
            return None
        return cls(0, ended_by(names[0]) + (f": {said['command']}" if said["command"] else ""))

    def take(self, line: str) -> bool:
        return False

    def is_whole(self, partial: str) -> bool:
        return True


class CAssertion(Signal):
    kind = "assertion"
    _GLIBC = re.compile(r"(?P<path>[^\s:]+):(?P<line>\d{1,9}): .*: (?P<message>Assertion .* failed)\.$")
    _OTHERS = re.compile(r"(?P<message>Assertion failed: .*), file (?P<path>.+), line (?P<line>\d{1,9})\.$")

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        if not (said := cls._GLIBC.search(line) or cls._OTHERS.search(line)):
            return None
        report = cls(0, said["message"])
        report.frames.append((said["path"], int(said["line"])))
        return report


class PythonFatal(Report):
    """What faulthandler prints when a signal ends Python."""

    kind = "signal"
    frame = PYTHON_FRAME
    in_current = False

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        return cls(0 if line[:column].strip(".FEsx") == "" else column, line[column:])

    def take(self, line: str) -> bool:
        if line.startswith(("Current thread", "Thread 0x", "Stack (")):
            self.in_current = not line.startswith("Thread") and "C stack" not in line
        elif self.in_current:
            self.note_frame(line)
        return not line or line.startswith(
            (" ", "Current thread", "Thread 0x", "Stack (", "Extension modules")
        )
