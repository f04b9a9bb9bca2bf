import re

import pytest

from tests.core.recording.conftest import RUNNERS
from tests.support.watching import use_python, write
from workbench.core.recording.storage.streams import Store

FLAKY_PY = """
    import os, sys
    def pick(count):
        if count == 2:
            return 1
        return 0
    count = len(os.listdir("marks"))
    open(f"marks/{count}", "w").close()
    sys.exit(pick(count))
"""
FLAKY_JS = """
    const fs = require("fs");
    function pick(count) {
      if (count === 2)
        return 1;
      return 0; }
    const count = fs.readdirSync("marks").length;
    fs.writeFileSync(`marks/${count}`, "");
    process.exitCode = pick(count);
"""
SLOW = {
    "main.py": """
        def slow(rounds):
            for _ in range(rounds):
                pass
        def big():
            return [bytes(1000) for _ in range(5000)]
        slow(3_000_000)
        kept = big()
    """,
    "main.js": """
        function slow(rounds) {
          for (let index = 0; index < rounds; index += 1);
        }
        function big() {
          return new Array(2e6).fill(0); }
        slow(5e8);
        const kept = big();
    """,
}


async def test_repeat_stops_once_it_has_both_and_shows_where_they_part(record, project, language):
    (project / "marks").mkdir()
    text = await record(FLAKY_PY, FLAKY_JS, repeat=10)
    assert "Ran 3 times: 2 passed, 1 failed" in text
    assert re.search(rf"a: #2 pick main\.{language}:3 .*⇒ false\n  b: .*⇒ true", text)
    assert re.search(r"first value that differs:\n.*count = 0\n.*count = 2", text)


async def test_repeat_without_a_failure_runs_every_time(tool):
    assert "Ran 3 times: 3 passed, 0 failed" in (await tool("run", command="true", repeat=3)).text


async def test_repeat_indexes_only_the_recording_that_it_reports(record, monkeypatch):
    whole = []
    monkeypatch.setattr(
        Store, "index_ahead", lambda store, seconds, finished: finished and whole.append(store)
    )
    assert "Ran 3 times" in await record("x = 1", "x = 1", repeat=3)
    assert len(whole) == 1


async def test_debug_diff_compares_two_recordings(record, tool, project):
    (project / "marks").mkdir()
    for _ in range(3):
        await record(FLAKY_PY, FLAKY_JS)
    assert (
        "the same path throughout, with other values" in (await tool("debug_diff", a="run-1", b="run-2")).text
    )
    assert "The runs part" in (await tool("debug_diff", a="run-1", b="run-3")).text


@pytest.mark.parametrize(
    ("language", "python"), [("py", "oldest"), ("py", "own"), ("py", "newest"), ("js", "own")]
)
async def test_profiles_name_the_costly_code_and_the_change(tool, project, monkeypatch, language, python):
    use_python(monkeypatch, python)
    write(project, SLOW)
    command = f"{RUNNERS[language]} main.{language}"
    first = (await tool("run", command=command, profile="cpu")).text
    assert re.search(rf"own.*main\.{language}:1 slow", first)
    assert "since the last profile" not in first
    assert "since the last profile" in (await tool("run", command=command, profile="cpu")).text
    memory = (await tool("run", command=command, profile="memory")).text
    assert re.search(rf"calls\.\n *\d+% .*MB own.*main\.{language}:[45] ", memory)


async def test_a_profile_that_could_not_be_saved_is_named(tool, project, monkeypatch):
    use_python(monkeypatch, "own")
    no_room = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))\n"
    write(project, {"main.py": no_room + "".join(f"def f{n}(): pass\nf{n}()\n" for n in range(200))})
    assert "1 process saved only a part" in (await tool("run", command="python3 main.py", profile="cpu")).text
