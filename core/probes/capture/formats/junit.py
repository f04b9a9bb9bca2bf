"""How JUnit's launcher and Gradle report failed tests. Maven and JUnit 4 print stacks that `Java` reads."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Self
from urllib.parse import unquote
from xml.etree import ElementTree

from workbench.core.probes.capture.formats.report import Crash, Earlier, Report
from workbench.core.probes.capture.formats.runtimes import JAVA_FRAME, java_place

RESULTS_BYTES = 4 << 20
NO_MESSAGE = "(Gradle printed no message. `gradle test --info` does.)"


class JUnitConsole(Report):
    kind = "junit"
    reading = False

    def take(self, line: str) -> bool:
        if title := re.fullmatch(r"  JUnit \w+:(.+)", line):
            self.finish()
            self.test, self.reading = title[1].replace(":", "."), False
        elif found := JAVA_FRAME.match(f"at {line.strip()}"):
            self.frames.append(java_place(found))
            self.reading = False
        elif line.startswith(("    => ", "     Caused by: ")) or self.reading:
            self.message += line.strip().removeprefix("=> ") + "\n"
            self.reading = True
        return self.reading or line.startswith(" ")


class Gradle(Report):
    """By default it prints only an exception's type and place.

    The message is in the result files that it names as the build ends, so such a failure waits for those.
    """

    kind = "junit"
    _TITLE = re.compile(r"(.*\S > .+) FAILED")
    _SHORT = re.compile(r"(?:Caused by: )?([\w.$]+)(?: at ([\w$]+\.\w+):(\d{1,9}))?")
    _RESULTS = re.compile(
        r"See the (?:report|results) at: file://(\S+)/(?:reports/tests|test-results)/([^/]+)/"
    )

    def __init__(self, margin: int) -> None:
        super().__init__(margin)
        self.said: list[str] = []
        self.waiting: list[Crash] = []
        self.result_folders: list[Path] = []

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        report = cls(0)
        return report if report.take(line) and report.test else None

    def take(self, line: str) -> bool:
        if title := self._TITLE.fullmatch(line):
            self._end_test()
            self.test = title[1]
        elif self.test and not self.said and (indent := re.search(r"    \S", line)):
            # Only now can a log's prefix be told from a test's name, which may hold spaces too.
            self.margin += indent.start()
            self.test = self.test[indent.start() :]
            self.said.append(line[indent.start() :].strip())
        elif self.test and line.startswith("    "):
            self.said.append(line.strip())
        elif line:
            self._end_test()
            if results := self._RESULTS.search(line):
                self.result_folders.append(Path(unquote(results[1]), "test-results", results[2]))
            return bool(self.waiting) and not line.startswith(("BUILD FAILED", "BUILD SUCCESSFUL"))
        return True

    def _end_test(self) -> None:
        short = [found for line in self.said if (found := self._SHORT.fullmatch(line))]
        if short and len(short) == len(self.said):
            places = [(each[2], int(each[3])) for each in reversed(short) if each[2]]
            self.waiting.append(Crash(self.kind, f"{short[0][1]}\n{NO_MESSAGE}", places, self.test))
        elif self.said:
            self.crashes.append(self._from_stack(self.test, self.said))
        self.test, self.said = "", []

    def _from_stack(self, test: str, lines: list[str]) -> Crash:
        frames = [java_place(found) for line in lines if (found := JAVA_FRAME.search(line))]
        message = "\n".join(line for line in lines if not re.match(r"\s*(at \S+.*\)$|\.\.\. \d+)", line))
        return Crash(self.kind, message, frames, test)

    def _stacks_of(self, crash: Crash) -> Iterator[str]:
        names = crash.test.split(" > ")
        classes = {names[0], *(Path(file).stem for file, _ in crash.frames)}
        for path in (path for folder in self.result_folders for path in folder.glob("TEST-*.xml")):
            with contextlib.suppress(OSError, ValueError, LookupError, ElementTree.ParseError):
                is_near = any(name in path.name for name in classes)
                if is_near and self.locate(str(path), 0) and path.stat().st_size < RESULTS_BYTES:
                    for case in ElementTree.parse(path).iter("testcase"):
                        if case.get("name") == names[-1]:
                            yield from (failure.text or "" for failure in case.iter("failure"))

    def finish(self) -> None:
        self._end_test()
        for crash in self.waiting:
            places = [f"({file}:{line})" for file, line in crash.frames]
            stacks = (each for each in self._stacks_of(crash) if all(place in each for place in places))
            stack = next(stacks, "")
            self.crashes.append(self._from_stack(crash.test, stack.splitlines()) if stack else crash)
        self.waiting = []

    def is_whole(self, partial: str) -> bool:
        return False
