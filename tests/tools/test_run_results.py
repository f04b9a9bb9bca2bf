"""What a command runs on, and what its result keeps."""

import re
import sys
import venv

import pytest

from tests.support.agent import ToolRunner
from tests.support.programs import until
from workbench.core.agent.system_prompt import build_system_prompt
from workbench.core.bench import Bench

PREFIX = "python3 -c 'import sys; print(\"on\", sys.prefix)'"


@pytest.fixture
def environment(project):
    venv.create(project / ".venv", symlinks=True)
    (project / "node_modules/.bin").mkdir(parents=True)
    (project / "node_modules/.bin/greet").write_text("#!/bin/sh\necho hello\n")
    (project / "node_modules/.bin/greet").chmod(0o755)
    return f"{project}/.venv"


async def test_run_debug_and_eval_agree_and_the_prompt_says_so(environment, tool, bench, project):
    (project / "a.py").write_text("import sys\nprint(sys.prefix)\n")
    assert f"on {environment}\nhello" in (await tool("run", command=f"{PREFIX}; greet")).text
    assert environment in (await tool("run", command=PREFIX, trace=["f"])).text
    assert environment in (await tool("debug", action="launch", program="a.py")).text
    assert environment in (await tool("eval", language="python", code="import sys; sys.prefix")).text
    assert ".venv/bin and node_modules/.bin first on PATH" in build_system_prompt(bench.roots.all, "", ())


@pytest.mark.parametrize(
    ("settings", "trust", "used", "said"),
    [
        ({"allow": ["python3"]}, False, False, True),
        ({"allow": ["python3"]}, True, True, False),
        ({"approval": "all"}, False, True, False),
        ({"approval": "all", "project_environment": False}, True, False, False),
    ],
)
async def test_a_rule_alone_does_not_run_an_untrusted_folders_programs(
    environment, project, settings, trust, used, said
):
    bench = Bench(project, settings, trust=trust)
    text = (await ToolRunner(bench)("run", command=PREFIX)).text
    await bench.aclose()
    assert (f"on {environment}" in text, "node_modules/.bin) was left out" in text) == (used, said)


async def test_long_output_is_cut_around_its_failures(tool):
    noise = "seq -f 'case %g went well and took no time' 3000"
    text = (
        await tool("run", command=f"{noise}; echo 'FAILED the one'; echo because; {noise}; echo end")
    ).text
    assert "3000 went well and took no time\nFAILED the one\nbecause" in text
    assert text.startswith("case 1 ") and "\nend\n" in text and len(text) < 17_000
    first_gap = re.search(r"case (\d+) .*\n\[[\d,]+ lines cut; read (output://\S+) for them\]", text)
    assert f"case {int(first_gap[1]) + 1} " in (await tool("read", path=first_gap[2])).text.splitlines()[1]


async def test_spinners_and_probe_lines_are_left_out_and_events_are_listed_once(tool):
    line = '@BLYCK@ {"label":"step","vals":{"n":1}}'
    text = (await tool("run", command=f"echo '⠋ Working'; echo '{line}'; echo '{line}'; echo done")).text
    assert text.startswith("done\n[exit code 0") and text.endswith('1 step {"n": 1} ×2')
    text = (await tool("run", command=f"""echo "print('"'{line}'"')" """)).text
    assert "print('@BLYCK@" in text and "×2" not in text


async def test_a_long_list_of_warnings_is_cut_and_can_still_be_read(tool, project):
    (project / "test_a.py").write_text(
        "import pytest, warnings\n@pytest.mark.parametrize('n', range(60))\n"
        "def test_a(n):\n    warnings.warn(f'old call {n}')\n    assert n != 7\n"
    )
    text = (await tool("run", command=f"{sys.executable} -m pytest -q")).text
    assert "assert 7 != 7" in text and "old call 0" in text and "old call 30" not in text
    assert "old call 30" in (await tool("read", path=re.search(r"output://\S+", text)[0])).text


async def test_redrawn_lines_leave_no_copies_when_the_pane_has_shrunk_since(bench, project):
    bench.panes.size = (100, 30)
    pane = await bench.panes.run(r"seq -f 'waiting %g' 20; printf '\033[20A\033[J'; echo done", project)
    await until(lambda: pane.exit_code is not None)
    pane.resize(40, 8)
    assert pane.text().strip() == "done"


async def test_tests_that_fail_alike_are_listed_once(tool, project):
    (project / "test_a.py").write_text(
        "import pytest\n@pytest.mark.parametrize('n', range(9))\ndef test_a(n):\n    assert n > 7, 'small'\n"
    )
    text = (await tool("run", command=f"{sys.executable} -m pytest -q --assert=plain")).text
    assert text.endswith("1 crash test_a.py:4 test_a[0]: AssertionError: small (and 7 more failures like it)")
