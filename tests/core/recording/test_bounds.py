import os
import random

import pytest

from tests.core.recording.conftest import SHOP, TESTS
from tests.support.watching import write
from workbench.core.config.locations import cache_dir
from workbench.core.recording.digest import digest
from workbench.core.recording.storage import pruning
from workbench.core.watch.runs import Watches

BUSY = """
    def spin(rounds):
        for index in range(rounds):
            last = index
    def only_in_the_middle():
        inner()
    def inner():
        pass
    def never():
        pass
"""


@pytest.fixture
def small_cap(monkeypatch):
    monkeypatch.setattr(pruning, "RECORDING_BYTES", 6 << 20)
    monkeypatch.setattr(pruning, "SPARED_PARTS", 2)


async def test_a_killed_programs_recording_opens(record, ask):
    await record(
        "import os\ndef f(n):\n    os.kill(os.getpid(), 9)\nf(5)",
        "function f(n) {\n  setTimeout(() => process.kill(process.pid, 9), 50);\n}\nf(5);",
    )
    assert "f(n=5)" in await ask("tree")


async def test_past_the_cap_passing_tests_go_first(tool, project, ask, bench, small_cap):
    tests = "import busy\ndef test_first():\n    busy.spin(99)\n    busy.only_in_the_middle()\n"
    tests += "".join(f"def test_{number}():\n    busy.spin(50_000)\n" for number in range(7))
    write(project, {"busy.py": BUSY, "test_it.py": tests + "def test_bad():\n    assert busy.spin(3)\n"})
    text = (await tool("run", command="pytest -q", record=True)).text
    assert "passed its cap" in text
    assert "spin(rounds=3)" in text
    assert "ran, but its steps were not kept" in await ask("find", name="inner")
    assert (await bench.service(Watches).recording(None)).store.size() <= pruning.RECORDING_BYTES


async def test_then_the_middle_of_what_repeats_and_no_answer_denies_it(tool, project, ask, small_cap):
    main = "import busy\nbusy.spin(200_000)\nbusy.only_in_the_middle()\nbusy.spin(200_001)\n"
    write(project, {"busy.py": BUSY, "main.py": main})
    await tool("run", command="python3 main.py", record=True)
    assert "only_in_the_middle() → None" in await ask("find", name="only_in_the_middle")
    assert "ran, but its steps were not kept" in await ask("find", name="inner")
    assert "It may have run in the rest" in await ask("find", name="never")
    assert "in the part of the recording that was kept" in await ask("exceptions")
    assert "index = 0" in await ask("call", call=3)
    assert "no end recorded" not in await ask("tree")


async def test_a_call_that_ends_in_the_unread_middle_has_its_result(tool, project, ask):
    main = "import busy\nbusy.spin(200_000)\nbusy.only_in_the_middle()\nbusy.spin(200_001)\n"
    write(project, {"busy.py": BUSY, "main.py": main})
    await tool("run", command="python3 main.py", record=True)
    tree = await ask("tree")
    assert "spin(rounds=200000) → None" in tree
    assert "only_in_the_middle() → None" in tree


async def test_the_oldest_recordings_leave_the_cache(tool, project, ask, monkeypatch):
    monkeypatch.setattr(pruning, "ALL_RECORDINGS_BYTES", pruning.RECORDING_BYTES + 100_000)
    write(project, {"main.py": "x = 1"})
    for _ in range(4):
        await tool("run", command="python3 main.py", record=True)
    assert len(os.listdir(cache_dir("watched"))) < 4
    assert "has left the cache" in await ask("tree", run="run-1")


@pytest.mark.parametrize("language", ["py"])
async def test_a_damaged_recording_never_breaks_a_question(tool, project, bench, language):
    write(project, SHOP)
    await tool("run", command=TESTS[language], record=True)
    recording = await bench.service(Watches).recording(None)
    part = recording.store.streams[0].parts[0]
    whole, chance = part.path.read_bytes().rstrip(b"\0"), random.Random(1)
    for _ in range(60):
        data = bytearray(whole)
        for _ in range(40):
            at = chance.randrange(len(data))
            data[at : at + chance.randrange(4)] = bytes(
                chance.choices(b"\t\n\xffcsrxheTE0129", k=chance.randrange(3))
            )
        part.path.write_bytes(data)
        part.is_final, part.size = False, -1
        assert "Recorded run-1" in digest(recording)
        call = chance.randrange(1, 170)
        for question in (
            {"action": "tree", "call": call},
            {"action": "call", "call": call},
            {"action": "origin", "call": call, "name": "return"},
            {"action": "find", "path": "shop.py", "line": 19},
            {"action": "exceptions"},
        ):
            assert "Something went wrong" not in (await tool("recording", **question)).text, question


async def test_a_recording_that_can_no_longer_be_asked_is_deleted(tool, project, bench, monkeypatch):
    monkeypatch.setattr("workbench.core.watch.runs.KEPT_RECORDINGS", 2)
    for _ in range(3):
        await tool("run", command="true", record=True)
    assert len(os.listdir(cache_dir("watched"))) == 2
    await bench.service(Watches).aclose()
    assert not os.listdir(cache_dir("watched"))
