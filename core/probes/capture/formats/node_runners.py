"""How the test runners of Node report their failed tests, and all those that speak TAP."""

import re
from textwrap import dedent
from typing import Self

from workbench.core.probes.capture.formats.report import MESSAGE_LINES, Crash, Earlier, Frame, Report
from workbench.core.probes.capture.formats.runtimes import NODE_FRAME

# A line of the source that a runner quotes, or the mark under it.
_QUOTED = re.compile(r"\s*(?:>? *\d+ ?\|| +\| *\^)")


class NodeSpec(Report):
    """The list of failures that the spec and dot reporters of `node --test` print last."""

    kind = "node-test"
    frame = NODE_FRAME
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
        elif line[:1] in ("", " ") and self.test and not self.in_stack:
            self.message += line.removeprefix("  ") + "\n"
        return not line or line.startswith((" ", "✖ ", "test at "))

    def finish(self) -> None:
        self.frames += [self.declared] if self.declared else []
        self.declared, self.in_stack = None, False
        if re.fullmatch(r"'\d+ subtests? failed'", self.message.strip()):
            self.message = ""
        super().finish()


class Tap(Report):
    """A failed case, with its block of YAML or its comments."""

    kind = "tap"
    frame = NODE_FRAME
    # These keep their quotes, which may be all that tells '6' from 6.
    _COMPARED = ("expected", "actual", "found", "wanted")
    _SAYING = ("error", "message", *_COMPARED, "diff", "operator")
    _IN_COMMENT = re.compile(r"(?:at|in test file) (?P<path>\S+?),? line (?P<line>\d{1,9})")
    field = ""
    in_yaml = False
    in_quotes = False
    depth = 0
    heading = ""

    def __init__(self, margin: int) -> None:
        super().__init__(margin)
        self.fields: dict[str, str] = {}

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        report, rest = cls(column), line[column:]
        # `prove` shows only the comments.
        case = re.match(r"not ok (\d+)(?: -)? ?(.*?)(?: # time=.*)?$|#   Failed test()(?: '(.*)')?", rest)
        if not case or re.search(r"(?i) # (TODO|SKIP)| \{$", rest):
            return None
        report.test = case[2] or case[4] or f"test {case[1] or ''}".strip()
        headings = (
            each[column + 2 :] for each in reversed(earlier(MESSAGE_LINES)) if each[column:][:2] == "# "
        )
        report.heading = next(headings, "")
        report._take_comment(rest if rest.startswith("#") else "")
        return report

    def take(self, line: str) -> bool:
        if (
            not self.in_yaml
            and line.startswith("#")
            and not line.startswith(("# Looks like", "# tests ", "# Subtest"))
        ):
            self._take_comment(line)
            return True
        if self.in_quotes:
            # vitest does not indent the later lines of a message.
            self.in_quotes = not line.endswith('"')
            self.fields[self.field] += "\n" + (
                line if self.field in self._COMPARED else line.removesuffix('"')
            )
            return True
        self.in_yaml = self.in_yaml or line.strip() == "---"
        if line.strip() == "..." and len(line) <= 7:
            return False
        if self.in_yaml and (field := re.match(r" {2,8}(\w+):(?: (.*))?$", line)) and self._opens_field(line):
            self.field, value = field[1], (field[2] or "").strip()
            self.in_quotes = value.startswith('"') and not value[1:].endswith('"')
            value = "" if value.startswith(("|", ">")) else value
            self.fields[self.field] = value if self.field in self._COMPARED else value.strip("'\"")
        elif self.field == "stack" or (not self.in_yaml and line.lstrip().startswith("at ")):
            self.note_frame(line)
        elif self.in_yaml and self.field:
            self.fields[self.field] += f"\n{line}"
        elif (
            not self.in_yaml
            and line.startswith("  ")
            and not self.frames
            and line.strip() not in self.message
        ):
            self.message += f"{line.strip()}\n"
        return not line or line.startswith("  ")

    def without_margin(self, line: str) -> str:
        return line if self.in_quotes else line[self.margin :]

    def _opens_field(self, line: str) -> bool:
        """The first field shows how far the others are indented. Deeper ones count only below a bare key."""
        depth = len(line) - len(line.lstrip())
        self.depth = self.depth or depth
        return depth == self.depth or (
            self.field in ("error", "name") and line.lstrip().startswith(("name:", "message:"))
        )

    def _take_comment(self, line: str) -> None:
        if place := self._IN_COMMENT.search(line):
            self.frames.append((place["path"], int(place["line"])))
        elif line and "Failed test" not in line:
            self.message += line.removeprefix("#").strip() + "\n"

    def is_whole(self, partial: str) -> bool:
        return not self.in_yaml and bool(self.message or self.frames) and not partial

    def finish(self) -> None:
        fields = self.fields
        for name in ("location", "at"):
            self.note_frame(fields.get(name, "").strip())
        if "failureType" in fields:
            self.kind, self.message = "node-test", dedent(fields.get("error", ""))
        else:
            said = ((name, dedent(fields[name]).strip()) for name in self._SAYING if fields.get(name))
            self.message += "\n".join(
                text if name in ("error", "message") else f"{name}: {text}" for name, text in said
            )
            if "operator" in fields and self.heading:
                # Under tape, a case is one assertion, and the comment above it names the test.
                self.test = f"{self.heading} > {self.test}"
        if self.test and fields.get("failureType") != "subtestsFailed":
            self.message = self.message.strip() or "failed"
            super().finish()


class Vitest(Report):
    """From the first heading about failures to the totals. Tests with one error share a report."""

    kind = "vitest"
    frame = re.compile(r"^ ❯ (?:\S+ )*?(?P<path>\S+):(?P<line>\d{1,9}):\d+$")
    reading = False

    def __init__(self, margin: int) -> None:
        super().__init__(margin)
        self.titles: list[str] = []

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        report = cls(len(line[:column].rstrip("⎯")))
        report.take(line[report.margin :])
        return report

    def take(self, line: str) -> bool:
        if line.startswith("⎯"):
            self.finish()
            self.reading = bool(
                re.search("Unhandled (Rejection|Error) |Uncaught Exception|Startup Error", line)
            )
        elif title := re.fullmatch(r" FAIL +(?:\|\S+\| +)?(.+?)(?: \[ .* \])?", line):
            if self.message:
                self.finish()
            self.titles.append(title[1])
            self.reading = True
        elif self.note_frame(line) or _QUOTED.match(line):
            self.reading = False
        elif self.reading:
            self.message += f"{line}\n"
        return not line.startswith(" Test Files ")

    def is_whole(self, partial: str) -> bool:
        return False

    def finish(self) -> None:
        for title in (self.titles or [""]) if self.message.strip() else ():
            frames = self.frames or [(title.partition(" > ")[0], 0)]
            self.crashes.append(Crash(self.kind, self.message, frames, title))
        self.message, self.frames, self.titles = "", [], []


class Jest(Report):
    kind = "jest"
    frame = NODE_FRAME
    reading = True

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        report = cls(column)
        report.test = line[column:].removeprefix("  ● ").replace(" › ", " > ")
        if report.test == "Test suite failed to run":
            files = (
                re.search(r"FAIL +(?:\S+ +)??(\S+\.\w+)(?: \(.*\))?$", each) for each in reversed(earlier(40))
            )
            report.test = next((each[1] for each in files if each), report.test)
        return report

    def take(self, line: str) -> bool:
        if line.startswith("      at "):
            self.note_frame(line)
            self.reading = False
        elif _QUOTED.match(line):
            self.reading = False
        elif place := re.match(r"    (\S+):(\d{1,9}):\d+ - error TS", line):
            self.frames.append((place[1], int(place[2])))
        if self.reading and (not line or line.startswith("    ")):
            self.message += f"{line[4:]}\n"
        return not line or line.startswith("    ")

    def finish(self) -> None:
        if self.test != "Console" and self.message.strip():
            super().finish()


class JestSummary(Report):
    """A long run prints each failure a second time."""

    def take(self, line: str) -> bool:
        return not line.startswith("Test Suites: ")


class Mocha(Report):
    kind = "mocha"
    frame = NODE_FRAME
    in_title = False
    left = 0

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        total = re.search(r"  (\d{1,9}) failing$", line)
        if not total:
            return None
        report = cls(total.start())
        report.left = int(total[1])
        return report

    def take(self, line: str) -> bool:
        title = re.fullmatch(r"  \d+\) (.*)", line)
        if title and self.left:
            self.finish()
            self.left -= 1
        if title or self.in_title:
            part = title[1] if title else line.strip()
            self.in_title = not part.endswith(":")
            self.test = " > ".join(filter(None, (self.test, part.removesuffix(":"))))
        elif line.lstrip().startswith("at "):
            self.note_frame(line)
        elif self.test and not self.frames:
            self.message += re.sub("^ {1,6}", "", line) + "\n"
        else:
            return not line or line.startswith(" ")
        return True

    def is_whole(self, partial: str) -> bool:
        return not self.left and bool(self.message.strip()) and not partial[:1].isspace()
