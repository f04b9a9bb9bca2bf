"""Every format, with the text that opens it."""

import re
from typing import NamedTuple

from workbench.core.probes.capture.formats.junit import Gradle, JUnitConsole
from workbench.core.probes.capture.formats.node_runners import Jest, JestSummary, Mocha, NodeSpec, Tap, Vitest
from workbench.core.probes.capture.formats.report import Report
from workbench.core.probes.capture.formats.runners import CargoTest, GoTest, Pytest, Unittest
from workbench.core.probes.capture.formats.runtimes import (
    FATAL_SIGNALS,
    CAssertion,
    Go,
    Java,
    Node,
    Python,
    PythonFatal,
    Rust,
    Sanitizer,
    Signal,
    UndefinedBehaviour,
)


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
    Format(b"F", b"Failed tests:", re.compile(rb"(?m)^Failed tests:\r*\n"), NodeSpec),
    Format(b"\t", b"\tat ", re.compile(rb"\tat [\w$./@<>-]+(?: [^\n(]*)?\("), Java),
    Format(b"[", b"goroutine ", re.compile(rb"goroutine \d+ [^\n\[]*\[running[^\n]*\]:"), Go),
    Format(b"'", b" panicked at ", re.compile(rb" panicked at "), Rust),
    Format(b"z", b"Sanitizer: ", re.compile(rb"Sanitizer: "), Sanitizer),
    Format(b":", b"runtime error: ", re.compile(rb": runtime error: "), UndefinedBehaviour),
    Format(b"=", b"====== ", re.compile(rb"= (?:FAILURES|ERRORS|short test summary info) ="), Pytest),
    Format(b"k", b"not ok ", re.compile(rb"(?<![^\s])not ok \d+(?= |\r?\n)"), Tap),
    Format(b"#", b"#   Failed test", re.compile(rb"#   Failed test"), Tap),
    Format(
        b"\xe2",
        "⎯⎯⎯".encode(),
        re.compile("⎯ (?:Failed [ST]|Unhandled Errors|Startup Error)".encode()),
        Vitest,
    ),
    Format(b"\xe2", "● ".encode(), re.compile("  ● ".encode()), Jest),
    Format(b"S", b"Summary of all failing", re.compile(rb"Summary of all failing tests"), JestSummary),
    Format(b"g", b" failing", re.compile(rb"\d failing\r*\n"), Mocha),
    Format(b"F", b"FAIL: ", re.compile(rb"FAIL: \w+ \([\w.]+\)"), Unittest),
    Format(b"E", b"ERROR: ", re.compile(rb"ERROR: \w+ \([\w.]+\)"), Unittest),
    Format(b"F", b"--- FAIL: ", re.compile(rb"--- FAIL: "), GoTest),
    Format(b"=", b"=== RUN ", re.compile(rb"=== RUN "), GoTest),
    Format(b"-", b" stdout ----", re.compile(rb" stdout ----"), CargoTest),
    Format(b"F", b"Failures (", re.compile(rb"Failures \(\d+\):"), JUnitConsole),
    Format(b"F", b"FAILED", re.compile(rb" FAILED\r*\n"), Gradle),
    Format(b"F", b"Fatal Python error: ", re.compile(rb"Fatal Python error: "), PythonFatal),
    Format(b"A", b"Assertion ", re.compile(rb"Assertion [^\n]*failed|Assertion failed: "), CAssertion),
    Format(b"(", b"(signal: ", re.compile(rb"\(signal: \d+, SIG"), Signal),
    *(
        Format(words[:1].encode(), words.encode(), re.compile(words.encode()), Signal)
        for words in FATAL_SIGNALS.values()
    ),
)
