import re
import sys

import pytest

from tests.support.programs import is_gone, need, until


async def test_gives_clean_text_the_exit_code_and_the_probe_count(tool):
    result = await tool(
        "run",
        command="test -t 1 && "
        r"""printf '\033[31mred\033[0m\n10%%\r100%%\n@BLYCK@ {"label":"a"}\nend'; exit 3""",
    )
    assert result.text.startswith("red\n100%\nend\n[exit code 3; pane agent-1; 1 new probe")


async def test_a_long_line_is_not_wrapped_and_long_output_keeps_its_ends(tool):
    assert "x" * 500 in (await tool("run", command="printf 'x%.0s' {1..500}")).text
    text = (await tool("run", command="seq 100000")).text
    assert text.startswith("1\n2\n") and "\n100000\n" in text and len(text) < 17_000
    assert "characters cut" in text


async def test_pagers_are_off(tool):
    need("git")
    commit = 'git -c user.name=a -c user.email=a@b commit -q --allow-empty -m "$(seq 300)"'
    assert "exit code 0" in (await tool("run", command=f"git init -q && {commit} && git log")).text


@pytest.mark.parametrize(
    "command",
    [
        "read -p 'Name? ' n; echo hi $n",
        f"{sys.executable} -c 'print(\"hi\", input())'",
        "head -1 | sed 's/^/hi /'",
    ],
)
async def test_a_command_that_waits_for_input_returns_and_can_be_answered(tool, command):
    assert "waiting for input" in (await tool("run", command=command)).text
    assert "hi Ada" in (await tool("terminal", action="send", text="Ada\n")).text


async def test_a_silent_command_is_waited_for(tool):
    assert "late\n[exit code 0" in (await tool("run", command="sleep 1; echo late")).text


@pytest.mark.parametrize("child", ["sleep 60", "while :; do echo more; sleep 0.01; done"])
async def test_children_left_behind_stay_until_the_pane_is_stopped(tool, project, child):
    assert "left running" in (await tool("run", command=f"{child} & echo $! > pid")).text
    pid = int((project / "pid").read_text())
    assert not is_gone(pid)
    await tool("terminal", action="stop")
    await until(lambda: is_gone(pid))


async def test_the_list_tells_of_children_only_where_there_are_some(tool):
    await tool("run", command="sleep 600 &")
    await tool("run", command="true")
    first, second = (await tool("terminal", action="list")).text.splitlines()
    assert "children running" in first and "children" not in second


async def test_a_timeout_ends_even_children_that_resist(tool, project):
    command = "trap '' TERM HUP; setsid sleep 60 & echo $! > pid; echo $$ >> pid; sleep 60"
    result = await tool("run", command=command, timeout_s=1)
    assert result.is_error and "timed out" in result.text
    await until(lambda: all(is_gone(int(pid)) for pid in (project / "pid").read_text().split()))


async def test_a_background_server_can_be_waited_on_and_stopped(tool):
    await tool(
        "run", command=f"sleep 0.7; {sys.executable} -u -m http.server 0 -b 127.0.0.1", background=True
    )
    waited = await tool("terminal", action="wait", pattern=r"port \d+")
    assert re.search(r"port \d+", waited.text) and "matched" in waited.text
    assert "running" in (await tool("terminal", action="list")).text
    assert "stopped" in (await tool("terminal", action="stop")).text


async def test_the_agent_never_controls_the_users_shell(tool, bench):
    shell = await bench.panes.open_shell()
    for action in ("send", "stop"):
        assert "user's own shell" in (await tool("terminal", action=action, pane=shell.id, text="x")).text
    bench.change_setting("approval", "edits", save=False)
    assert "needs approval" in (await tool("terminal", action="read", pane=shell.id)).text


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("run", {"command": "ls", "cwd": "nowhere"}, "nowhere: it does not exist"),
        ("run", {"command": "a\0b"}, "NUL character"),
        ("terminal", {"action": "read", "pane": "x"}, "no pane 'x'"),
    ],
)
async def test_bad_input_names_its_cause(tool, name, arguments, words):
    result = await tool(name, **arguments)
    assert result.is_error and words in result.text


@pytest.mark.parametrize(
    "code",
    [
        "import select; select.select([0], [], [])",
        "import select; p = select.poll(); p.register(0, select.POLLIN); p.poll()",
        "import asyncio; l = asyncio.new_event_loop(); l.add_reader(0, print); l.run_forever()",
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what a process waits for")
async def test_waiting_through_an_event_loop_is_noticed_too(tool, code):
    assert "waiting for input" in (await tool("run", command=f"{sys.executable} -c '{code}'")).text


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what a process waits for")
async def test_output_that_only_looks_like_a_question_is_waited_for(tool):
    assert "exit code 0" in (await tool("run", command="printf 'Building: '; sleep 3.5")).text


@pytest.mark.parametrize("by_key", [True, False])
async def test_a_typed_probe_is_no_event_until_the_program_prints_it(tool, bench, project, by_key):
    pane = await bench.panes.run("cat", project)
    line = b'@BLYCK@ {"label":"x"}\r'
    for keys in [bytes([key]) for key in line] if by_key else [line]:
        pane.write(keys)
        await pane.changed(1)
    await until(lambda: pane.text().count("label") == 2 and pane.text().endswith("\n"))
    assert len(bench.probes.read().events) == 1


async def test_a_crash_in_the_midst_of_a_flood_is_found(tool, bench, project):
    noise = "café, and other words\n" * 20_000
    report = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\nKeyError: 1\n'
    (project / "log").write_text(noise + report + noise)
    await tool("run", command="cat log")
    assert [event.label for event in bench.probes.read().events] == ["crash"]


@pytest.mark.parametrize("mode", ["all", "auto"])
async def test_any_command_of_the_stated_length_runs_and_no_wrapper_shows_it(tool, bench, mode):
    need("bwrap" if mode == "auto" else "bash")
    bench.change_setting("approval", mode, save=False)
    long = await tool("run", command=f"printf %s '{'😀' * 99_000}' | wc -c; env | grep -c ^WB_; echo $#")
    assert long.text.split()[:3] == ["396000", "0", "0"]
    searched = await tool("run", command=f"{need('pgrep')} -f no-such-{mode}-server; echo status $?")
    assert searched.text.startswith("status 1")
