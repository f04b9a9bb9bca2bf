import os

import pytest

from tests.support.programs import need
from tests.tools.debugger.conftest import at
from workbench.core.errors import WorkbenchError
from workbench.tools.debugger.backend import Target
from workbench.tools.debugger.launching import lead_in
from workbench.tools.debugger.launching.lead_in import LeadIn
from workbench.tools.debugger.launching.shell_line import from_line
from workbench.tools.debugger.service import Debugger

SOURCE = "int main(void) {\n  int total = 1;\n  return 0;\n}\n"


@pytest.mark.parametrize(
    ("line", "args", "env"),
    [
        ("cd app && ./a.c 'x y' > log 2>&1", ("x y",), {}),
        ("cd app; true && A='1 2' timeout 5 ./a.c 2; echo $?", ("2",), {"A": "1 2"}),
        ("export A=1; cd app; ./a.c '|' '$x' | tail -n 3", ("|", "$x"), {"A": "1"}),
        ("cd app && workbench run -- ./a.c *.c", ("a.c",), {}),
        ("app/a.c \\\n  x a#b '#' # it's why\n# done", ("x", "a#b", "#"), {}),
        ("cd app; ./a.c ?.[c] '{1,2}' |& tee log", ("a.c", "{1,2}"), {}),
        ("/usr/bin/env A=1 /usr/bin/timeout 5 app/a.c", (), {"A": "1"}),
        ("timeout -k 1 -s KILL 5 nice -n 3 stdbuf -oL app/a.c 1", ("1",), {}),
        ('(cd app && true) && P=app && "$PWD/$P/a.c" 1', ("1",), {}),
        ("A=~/x B='~' app/a.c", (), {"A": os.path.expanduser("~/x"), "B": "~"}),
        ('export A_PATH=/a; export A_PATH="${A_PATH}:/b c"; app/a.c', (), {"A_PATH": "/a:/b c"}),
        ("cd app && ./a.c {1,2} $(echo 3; echo 4) '' > log 5", ("1", "2", "3", "4", "", "5"), {}),
        ('echo \'A="1\n2"\' > vars; set -aeu; . ./vars; app/a.c "$A"', ("1\n2",), {"A": "1\n2"}),
        ("cat > note <<END\njava x\nEND\nA= app/a.c é", ("é",), {"A": ""}),
    ],
)
async def test_a_compiled_program_is_found_in_a_shell_line(debug, project, line, args, env):
    debug.write("app/a.c", "")
    target = await LeadIn(debug.bench).run(from_line(project, line))
    assert (target.program, target.args, target.env) == (str(project / "app/a.c"), args, env)
    assert not list(project.rglob("log")) and not debug.bench.panes.all


@pytest.mark.parametrize(
    "line",
    [
        "./a.c < in",
        "< in ./a.c",
        "true && ./a.c <<< x",
        "cat x | ./a.c | tee y",
        "(./a.c)",
        "./a.c <(ls)",
        "while :; do ./a.c; done",
    ],
)
def test_a_compiled_program_that_needs_a_shell_is_refused(debug, project, line):
    debug.write("a.c", "")
    with pytest.raises(WorkbenchError, match="Launch the program"):
        from_line(project, line)


def test_a_continued_line_is_one_command(debug, project):
    debug.write("tests/test_a.py", "")
    assert from_line(project, "pytest \\\n  tests/").kind == "command"


def test_go_test_of_several_packages_is_refused_and_not_cut_to_the_last(debug, project):
    for name in ("a/a.go", "a/a_test.go", "b/b_test.go"):
        debug.write(name, "")
    assert from_line(project, "go test a/a.go a/a_test.go").program == str(project / "a")
    with pytest.raises(WorkbenchError, match=r"one package at a time. Name one: ./a, ./b"):
        from_line(project, "go test ./a ./b")


async def test_the_build_runs_first_so_an_edit_is_what_is_debugged(debug):
    need("gdb")
    for total in ("1", "42"):
        debug.write("a.c", SOURCE.replace("1", total))
        text = await debug("launch", program="mkdir -p b&&cc -g a.c -o b/a&&b/a", breakpoints=[at("a.c", 3)])
        assert f"total = {total}" in text
        await debug("stop")
    debug.write("a.c", SOURCE.replace("1", "missing"))
    refusal = await debug.refused("launch", program="cc -g a.c -o a && ./a")
    assert "the steps before it ended with code 1" in refusal and "missing" in refusal


async def test_a_script_that_the_line_makes_is_watched(debug):
    debug.write("made", "#!/usr/bin/env python3\nimport os, lib\nlib.twice(os.environ['N'])\n")
    debug.write("lib.py", "def twice(n):\n    return n * 2\n")
    text = await debug("launch", program="install made run && N=4 ./run && echo then", trace=["twice"])
    assert [label for label, _ in debug.events()] == ["twice:call", "twice:return"] and "then" in text


async def test_what_a_variable_holds_is_not_shown_with_the_command(debug, project, monkeypatch):
    monkeypatch.setenv("SHOP", "hunter2")
    debug.write("a.c", "")
    target = await LeadIn(debug.bench).run(from_line(project, line := "export A=$SHOP && ./a.c $SHOP"))
    assert (target.args, target.env, target.command) == (("hunter2",), {"A": "hunter2"}, line)


async def test_a_crash_under_the_debugger_is_replayed_from_the_folder_of_its_line(debug):
    need("gdb")
    debug.write("app/a.c", "#include <assert.h>\nint main(int n) {\n  assert(n == 1);\n}\n")
    await debug("launch", program="cd app && cc -g a.c -o a && ./a x", exceptions="none")
    if debug.bench.service(Debugger).live:
        await debug("continue")
    [event, *_] = debug.bench.probes.read(label="crash").events
    assert "n = 2" in await debug("launch", replay=event.seq)


def test_a_line_that_tidies_up_through_docker_is_debugged_whole(project):
    line = "pytest; docker compose down"
    assert from_line(project, line) == Target("command", project, command=line)


async def test_a_result_shows_a_failed_build_that_the_line_went_past_and_what_it_left_out(debug):
    need("gdb")
    line = "ulimit -s 512; cc -g a.c -o a 2>&1 | tail -5 && ./a > out && echo passed"
    debug.write("a.c", SOURCE)
    text = await debug("launch", program=line)
    assert "not carried out: `> out && echo passed`" in text and "`ulimit` does not reach" in text
    assert "printed" not in text
    debug.write("a.c", SOURCE.replace("1", "missing"))
    text = await debug("launch", program=line)
    assert "The steps before the program printed:" in text and "undeclared" in text


async def test_jobs_and_traps_of_the_line_last_as_long_as_its_program(debug, project, monkeypatch):
    need("gdb")
    monkeypatch.setattr("workbench.core.processes.sessions.GRACE_SECONDS", 10)
    debug.write("a.c", SOURCE)
    line = "touch held; trap 'rm held' EXIT; sleep 600 & ./a.c"
    assert "total = 1" in await debug("launch", program=line, breakpoints=[at("a.c", 3)])
    assert (project / "held").exists()
    await debug("stop")
    await debug.leaves_no_process()
    assert not (project / "held").exists()
    assert "not reached" in await debug.refused("launch", program="sleep 600 & false && ./a.c")
    await debug.leaves_no_process()


async def test_steps_that_ask_or_hang_do_not_hold_the_launch(debug, monkeypatch):
    debug.write("a.c", SOURCE)
    assert "ended with code 1" in await debug.refused("launch", program="read answer && ./a.c")
    monkeypatch.setattr(lead_in, "START_SECONDS", 0.2)
    assert "took over 0.2 s" in await debug.refused("launch", program="sleep 600 && ./a.c")
    await debug.leaves_no_process()


@pytest.mark.parametrize("rest", ["&& rm a", "; ls", "&& ./a"])
async def test_replay_takes_the_program_that_crashed(debug, tool, rest):
    need("gdb")
    debug.write("a.c", "int main(int n) {\n  return n > 1 ? *(int *)0 : 0;\n}\n")
    await tool("run", command=f"cc -g a.c -o a && ./a x {rest}")
    [event] = debug.bench.probes.read(label="crash").events
    assert "at a.c:2 in main" in await debug("launch", replay=event.seq)


async def test_the_breakpoints_language_chooses_the_program(debug):
    need("gdb")
    debug.write("a.c", SOURCE)
    debug.write("a.py", "n = 4\nprint(n)\n")
    assert "n = 4" in await debug("launch", program="python3 a.py && /bin/ls", breakpoints=[at("a.py", 2)])
    await debug("stop")
    line = "cc -g a.c && ./a.out && python3 a.py"
    assert "total = 1" in await debug("launch", program=line, breakpoints=[at("a.c", 3)])


async def test_a_line_in_which_nothing_could_be_debugged_says_so(debug):
    assert "Nothing was debugged" in await debug("launch", program="sh -c /bin/true")
    assert "Nothing was debugged" not in await debug("launch", program="sh -c 'python3 -c 1'")
