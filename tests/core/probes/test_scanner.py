import json
import random
import tracemalloc
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.probes.conftest import captured
from tests.support.programs import REPOSITORY
from workbench.core.probes.wording import json_line

PROBE = '@BLYCK@ {"label":"a","vals":{"n":1}}'

STREAMS = {
    "logcat": f"12-25 11:02:03.456  4242  4242 I chromium: {PROBE}",
    "logcat brief": f"I/flutter ( 4242): {PROBE}",
    "logcat webview": f'I chromium: [INFO:CONSOLE(7)] "{PROBE}", source: file:///a.js (7)',
    "idevicesyslog": f"Dec 25 11:02:03 Sam's-iPhone Runner(Flutter)[412] <Notice>: flutter: {PROBE}",
    "flutter": f"flutter: {PROBE}",
    "compose": f"\x1b[36mweb-1  |\x1b[0m {PROBE}",
    "journald": f"Dec 25 11:02:03 host app[99]: {PROBE}",
    "json record": json.dumps({"time": 1, "log": PROBE + "\n", "stream": "stdout"}),
    "prefixed record": "web-1  | " + json.dumps({"level": 30, "msg": PROBE}),
    "logfmt": f"time=1 level=info msg={json.dumps(PROBE)}",
    "go log": f"2026/12/25 11:02:03 main.go:12: {PROBE}",
    "python logging": f"INFO:root:{PROBE}",
    "coloured": '\x1b[1m@BLYCK@\x1b[0m {"label":\x1b[32m"a"\x1b[0m,"vals":{"n":1}}\x1b[K',
    "progress": f"50% 'busy\r{PROBE}",
    "pytest dots": f"tests/test_a.py ..{PROBE}",
}
SOURCE = [
    f"a.py:3:    print('{PROBE}')",
    f"a.js:3:// {PROBE}",
    f"+    console.log(`{PROBE}`);",
    f"-{PROBE}",
    f"$ echo '{PROBE}'",
    '    print("@BLYCK@ " + json.dumps({"label": "a"}))',
    r'    puts("@BLYCK@ {\"label\":\"a\"}");',
    "    exec(code)  # @BLYCK@:probe",
    "Lines with @BLYCK@ are probes.",
]


@pytest.mark.parametrize("end", ["\n", "\r\n", ""])
@pytest.mark.parametrize("shape", STREAMS)
def test_a_probe_survives_each_log_shape_and_any_split(shape, end, scan):
    data = b"\xff\xfe noise\n" + (STREAMS[shape] + end).encode()
    for at in range(len(data)):
        assert [(event.label, event.vals) for event in scan(data[:at], data[at:])] == [("a", {"n": 1})]


@pytest.mark.parametrize("line", SOURCE)
def test_source_that_shows_a_probe_is_no_event(line, scan):
    assert scan(f"{line}\n".encode()) == []


def test_showing_our_own_probe_source_is_no_event(scan):
    for path in [
        *(REPOSITORY / "tools/probes.shims").glob("*.*"),
        *(REPOSITORY / "tools/probes/inserting/statements").glob("*"),
    ]:
        assert scan(path.read_bytes()) == [], path.name


@pytest.mark.parametrize(
    "debris", ["{label:a,vals:{n:1}}", r"{\label\:\a\}", '{"label":"a"', '{"vals":{}}', "[1]"]
)
def test_broken_json_is_kept_as_malformed(debris, scan):
    (event,) = scan(f"@BLYCK@ {debris}\r\n".encode())
    assert (event.label, event.level, event.raw) == ("malformed", "warn", f"@BLYCK@ {debris}")


def test_the_wire_cannot_set_what_capture_adds(scan):
    (event,) = scan(b'@BLYCK@ {"label":"a","vals":[NaN],"seq":9,"source":"log","raw":"x","level":"loud"}\n')
    assert (event.seq, event.source, event.raw, event.level) == (1, "terminal", None, "debug")
    assert event.vals == {"value": ["NaN"]}


def test_long_and_deep_lines_are_bounded(scan):
    def line(size):
        return b'@BLYCK@ {"label":"a","vals":"' + b"x" * (size - 31) + b'"}\n'

    deep = b'@BLYCK@ {"label":"a","vals":{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}}\n"
    events = scan(line(1 << 20), line((1 << 20) + 1), deep, line(40))
    assert [event.label for event in events] == ["a", "malformed", "malformed", "a"]
    assert len(events[1].raw) < 5000


@pytest.mark.parametrize("filler", [b"x", b"@BLYCK@ {"])
def test_output_with_no_line_end_costs_bounded_memory(filler, scan):
    chunk = filler * (65536 // len(filler))
    scan(PROBE.encode())
    tracemalloc.start()
    events = scan(*[chunk] * 2000, b"\n" + PROBE.encode())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert events[-1].label == "a" and peak < 12 << 20


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(st.tuples(st.text(min_size=1, max_size=20), VALUES), max_size=4), st.booleans(), st.randoms())
def test_any_values_arrive_unchanged(probes, ascii_only, chance):
    data = "".join(
        chance.choice(["", "app | ", "noise\n"])
        + f"@BLYCK@ {json.dumps({'label': label, 'vals': {'v': value}}, ensure_ascii=ascii_only)}\r\n"
        for label, value in probes
    ).encode()
    events = captured(REPOSITORY, *in_pieces(data, chance))
    assert [(event.label, event.vals["v"]) for event in events] == probes


def in_pieces(data, chance):
    cuts = sorted(chance.randint(0, len(data)) for _ in range(chance.randint(1, 8)))
    return [data[start:end] for start, end in pairwise([0, *cuts, len(data)])]


def test_mangled_lines_never_raise_and_read_the_same_however_split(scan):
    chance = random.Random(1)
    lines = [line.encode() for line in (*STREAMS.values(), *SOURCE, PROBE, PROBE, PROBE)]
    junk = [
        b"\xff",
        b"\x00",
        b'"',
        b"\\",
        b"\x1b[",
        b"{",
        b"}",
        b"\r",
        b"\\ud800",
        b"1e999",
        b"@BLYCK@",
        b"#",
        b"9" * 30,
    ]
    for _ in range(2000):
        data = bytearray(b"\n".join(chance.choices(lines, k=3)))
        for _ in range(chance.randint(0, 3)):
            at = chance.randrange(len(data))
            data[at : at + chance.randint(0, 3)] = chance.choice(junk)
        whole, split = scan(bytes(data)), scan(*in_pieces(bytes(data), chance))
        assert [(e.label, e.vals, e.raw) for e in whole] == [(e.label, e.vals, e.raw) for e in split], data
        assert all(json.loads(json_line(event)) for event in whole)


def test_a_traceback_copied_with_no_break_spaces_is_a_crash_that_keeps_those_of_its_message():
    text = 'Traceback (most recent call last):\n  File "setup.py", line 3, in f\n    g()\nKeyError: a b\n'
    (event,) = captured(REPOSITORY, text.replace(" ", "\xa0").encode())
    assert (event.loc, event.vals["message"]) == ("setup.py:3", "KeyError: a\xa0b")
