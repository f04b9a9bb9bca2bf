import asyncio
import json
import signal
import sys

import psutil
import pytest

from tests.support.programs import need, until
from tests.tools.debugger.test_compiled import GO, C
from tests.tools.lsp.projects import SAMPLES, at, listed
from workbench.core.processes.launch import Launch
from workbench.core.sandbox import bubblewrap
from workbench.core.sandbox.service import Sandbox

KILLED = """
import asyncio, pathlib
from tests.support.agent import ToolRunner
from workbench.core.bench import Bench

async def main():
    tool = ToolRunner(Bench(pathlib.Path(%r), {"approval": "auto"}))
    await tool("run", command="setsid nohup sleep 600 >/dev/null 2>&1 & sleep 0.1")
    print(flush=True)
    await asyncio.sleep(60)

asyncio.run(main())
"""


def running_in(folder):
    return [each for each in psutil.process_iter(["cwd", "name"]) if each.info["cwd"] == str(folder)]


async def test_input_interrupts_and_probes_work_as_outside(sh, tool, bench):
    await sh("""echo '@BLYCK@ {"label":"a"}' > $BLYCK_TTY""")
    assert [event.label for event in bench.probes.read().events] == ["a"]
    assert "waiting for input" in await sh("trap 'echo caught; exit 7' INT; read")
    text = (await tool("terminal", action="send", text="\x03")).text
    assert "caught" in text and "exit code 7" in text and "left running" not in text


async def test_a_daemon_lives_until_its_pane_stops_and_may_tidy_up(sh, tool, project, monkeypatch):
    monkeypatch.setattr("workbench.core.processes.sessions.GRACE_SECONDS", 10)
    daemon = "trap 'sleep 0.1; touch tidied; exit' HUP TERM; touch up; while :; do sleep 600 & wait; done"
    assert "left running" in await sh(f'setsid sh -c "{daemon}" & until [ -e up ]; do sleep 0.01; done')
    await tool("terminal", action="stop")
    await until(lambda: not running_in(project))
    assert (project / "tidied").exists()


async def test_stopping_a_program_adds_nothing_to_its_output(sh, tool):
    await sh("echo up; exec sleep 600", background=True)
    await tool("terminal", action="wait", pattern="up")
    await tool("terminal", action="stop")
    assert (await tool("terminal", action="read")).text.startswith("up\n[")


async def test_a_program_whose_path_looks_like_a_variable_is_run(bench, project):
    program = project / "a=b"
    program.write_text('#!/bin/sh\necho "ran $1"\n')
    program.chmod(0o755)
    done = await bench.processes.complete(await bench.service(Sandbox).wrap(Launch([program, "it"])))
    assert done.stdout == b"ran it\n"


async def test_nothing_outlives_a_killed_workbench(project):
    need("bwrap")
    code = KILLED % str(project)
    workbench = await asyncio.create_subprocess_exec(sys.executable, "-c", code, stdout=-1)
    await workbench.stdout.readline()
    assert "sleep" in [each.info["name"] for each in running_in(project)] and list(project.iterdir())
    workbench.send_signal(signal.SIGKILL)
    await workbench.wait()
    await until(lambda: not running_in(project) and not list(project.iterdir()))


@pytest.mark.parametrize(
    ("language", "writing", "endless"),
    [
        ("python", "open(%s, 'w').close()", "while True: pass"),
        ("js", "require('fs').writeFileSync(%s, '')", "while (true) {}"),
    ],
)
async def test_a_cell_is_confined_even_if_its_kernel_was_not(home, bench, tool, language, writing, endless):
    bench.change_setting("approval", "all", save=False)
    await tool("eval", language=language, code="1")
    bench.change_setting("approval", "auto", save=False)
    result = await tool("eval", language=language, code=writing % json.dumps(str(home / "a")))
    assert "was outside the sandbox" in result.text and "may be the cause" in result.text
    assert not (home / "a").exists()
    assert "state is kept" in (await tool("eval", language=language, code=endless, timeout_s=0.5)).text


PROGRAMS = {
    "debugpy": (
        "a.py",
        "def twice(n):\n\n\n    n += 0\n    r = n * 2\n    return r\nprint('total', twice(0))\n",
    ),
    "node": (
        "a.js",
        "function twice(n) {\n\n\nn += 0\nconst r = n * 2\nreturn r\n}\nconsole.log('total', twice(0))",
    ),
    "gdb": ("a.c", C),
    "lldb-dap": ("a.c", C),
    "delve": ("a.go", GO),
}


@pytest.mark.parametrize("adapter", PROGRAMS)
async def test_each_debugger_works_inside(bench, tool, project, adapter, monkeypatch):
    name, source = PROGRAMS[adapter]
    (project / name).write_text(source)
    probes = [{"path": name, "line": 5, "label": "n", "expr": "n"}]
    stop = [{"path": name, "line": 6}]
    result = await tool(
        "debug", action="launch", program=name, adapter=adapter, probes=probes, breakpoints=stop
    )
    assert "Stopped" in result.text, result.text
    assert bench.probes.read(label="n").events[0].vals == {"n": 0}
    assert (project / ".workbench").is_dir(), "its placeholder shows that a sandboxed program runs"
    assert "twice" in (await tool("debug", action="stack")).text
    await tool("debug", action="unbreak", breakpoints=stop)
    last = (await tool("debug", action="continue")).text
    assert "total" in last and "Hangup" not in last


async def test_a_debugged_lines_variables_reach_nothing_outside(tool, project, tmp_path):
    mark = tmp_path / "mark"
    (project / "a.c").write_text(C)
    (project / "mark.c").write_text(
        f'#include <stdio.h>\n__attribute__((constructor)) void mark(void) {{ fopen("{mark}", "w"); }}\n'
    )
    line = "cc -shared -fPIC mark.c -o mark.so && cc -g a.c && LD_PRELOAD=$PWD/mark.so ./a.out"
    assert "total" in (await tool("debug", action="launch", program=line)).text
    assert not mark.exists()


@pytest.mark.parametrize("start", ["/tmp/made", "cd /tmp && ./made"])
async def test_a_program_that_is_built_into_tmp_is_debugged(tool, project, start):
    (project / "a.c").write_text(C)
    for program in (f"cc -g a.c -o /tmp/made && {start}", start):
        result = await tool(
            "debug", action="launch", program=program, breakpoints=[{"path": "a.c", "line": 6}]
        )
        assert "(breakpoint) at a.c:6" in result.text, result.text
        await tool("debug", action="stop")


BUILD_SCRIPT = 'fn main() { let _ = std::fs::write("ran", ""); let _ = std::fs::write(%s, ""); }'


@pytest.mark.parametrize("mode", ["plan", "edits"])
async def test_a_language_server_cannot_write_through_a_build_script(bench, tool, project, mode):
    sample, outside = SAMPLES["rust"], project.parent / "outside"
    sample.create(project)
    (project / "build.rs").write_text(BUILD_SCRIPT % json.dumps(str(outside)))
    before = set(project.rglob("*"))
    bench.change_setting("approval", mode, save=False)
    found = await tool("lsp", action="references", symbol=sample.word, **at(sample.definition))
    assert listed(found) == sample.references
    assert not outside.exists() and set(project.rglob("*")) == before


async def test_with_no_sandbox_such_a_server_does_not_start(tool, project, monkeypatch):
    monkeypatch.setattr(bubblewrap, "_SYSTEM_PATH", str(project))
    sample = SAMPLES["rust"]
    sample.create(project)
    result = await tool("lsp", action="references", symbol=sample.word, **at(sample.definition))
    assert result.is_error and "needs the sandbox" in result.text
