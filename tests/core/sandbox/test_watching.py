import pytest

from tests.support.programs import need
from tests.support.watching import probe, write

SOURCES = {
    "python3 a.py": (
        "a.py",
        "def login(user, password):\n    return len(password)\nlogin('ann', 'hunter2')\n",
    ),
    "node a.js": (
        "a.js",
        "function login(user, password) {\n  return password.length\n}\nlogin('ann', 'hunter2')\n",
    ),
}


@pytest.mark.parametrize("command", SOURCES)
async def test_a_watched_run_works_inside_and_masks_what_was_not_asked_for(sh, bench, project, command):
    need(command.split()[0])
    name, source = SOURCES[command]
    write(project, {name: source})
    text = await sh(command, probes=[probe(name, 2, "password + '!'")], trace=["login"], record=True)
    called, probed, _ = (event.vals for event in bench.probes.read().events)
    assert list(probed.values()) == ["hunter2!"]
    assert "ann" in str(called) and "[masked:" in str(called) and "hunter2" not in str(called)
    assert "not watched" not in text


async def test_a_watched_run_leaves_the_sandbox_only_by_asking(tool, project):
    write(project, {"a.py": "x = 1\nprint(x)\n"})
    result = await tool("run", command="python3 a.py", probes=[probe("a.py", 2, "x")], unsandboxed=True)
    assert result.summary == "refused"
