import json

import pytest

from workbench.core.outputs import RESULT_LIMIT
from workbench.core.probes import runs


def wire(label, vals=None, **more):
    return f"@BLYCK@ {json.dumps({'label': label, 'vals': vals or {}, **more})}\n".encode()


def emit(bench, *lines, source="terminal", close=True):
    capture = bench.probes.begin_run(source=source, pane_id="p", command="app")
    for line in lines:
        capture.feed(line)
    if close:
        capture.close()
    return capture.session_id


async def read(tool, **filters):
    result = await tool("debug_read", **filters)
    assert len(result.text) <= RESULT_LIMIT
    return json.loads(result.text)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, [1, 2, 3]),
        ({"label": "add"}, [1]),
        ({"label": "add*"}, [1, 2]),
        ({"level": ["warn", "assert"]}, [2, 3]),
        ({"level": "warn"}, [2]),
        ({"loc": "cart"}, [1]),
        ({"source": "log"}, [3]),
        ({"sessionId": "run-1", "paneId": "p"}, [1, 2]),
        ({"limit": 1}, [3]),
        ({"sinceSeq": 1, "limit": 1}, [2]),
        ({"sinceTs": 2**60}, []),
    ],
)
async def test_filters(filters, expected, tool, bench):
    emit(bench, wire("add", loc="cart.py:1"), wire("added", level="warn"))
    emit(bench, wire("total", level="assert"), source="log")
    assert [event["seq"] for event in (await read(tool, **filters))["events"]] == expected


async def test_a_flood_keeps_the_assertion_and_the_counts_and_can_be_paged(tool, bench):
    emit(bench, wire("broken", level="assert"), wire("tick", {"n": 1}) * 5000)
    assert [event["label"] for event in (await read(tool, level="assert"))["events"]] == ["broken"]
    page = await read(tool, sinceSeq=0)
    assert (page["lastSeq"], page["dropped"], page["counts"]) == (5001, 4001, {"tick": 5000, "broken": 1})
    seen = []
    while page["events"]:
        seen += [event["seq"] for event in page["events"]]
        assert seen[-1] == 5001 or f"sinceSeq={seen[-1]}" in page["note"]
        page = await read(tool, sinceSeq=seen[-1])
    assert seen == list(range(4002, 5002))


async def test_a_huge_event_is_cut_and_can_be_read_whole(tool, bench):
    emit(bench, wire("big", {"items": list(range(50_000))}, loc="x" * 90_000), wire("small"))
    assert "sinceSeq=0, limit=1" in (await read(tool))["note"]
    address = (await read(tool, label="big"))["note"].partition("output://")[2][:8]
    assert "49999" in (await tool("read", path=f"output://{address}:50000-50010")).text


async def test_diff_finds_where_runs_part_after_the_ring_has_forgotten(tool, bench):
    for total in (10, 9):
        emit(bench, wire("start"), wire("sum", {"cart": {"n": 2, "total": [total]}}), wire("tick") * 2000)
    text = (await tool("debug_diff")).text
    assert "part at event 2" in text and "cart.total[0]: 10 in a, 9 in b" in text and "cart.n" not in text
    assert "same" in (await tool("debug_diff", a="run-1", b="run-1")).text


async def test_diff_tells_a_shorter_run_from_an_incomplete_one(tool, bench, monkeypatch):
    assert (await tool("debug_diff")).is_error
    emit(bench, wire("a"), wire("b"))
    emit(bench, wire("a", loc="moved.py:2"))
    assert "b: ends here" in (await tool("debug_diff")).text
    monkeypatch.setattr(runs, "RUN_FILE_BYTES", 10)
    emit(bench, wire("a"), wire("c"))
    text = (await tool("debug_diff", a="run-1")).text
    assert "cannot be compared" in text and "incomplete" in text
    assert "run-1, run-2, run-3" in (await tool("debug_diff", a="nope")).text
