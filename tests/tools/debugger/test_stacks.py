"""A command that hangs says where it was."""

import os
import sys

import pytest

from tests.support.programs import need
from tests.support.watching import probe, use_node, write
from tests.tools.probes.toolchains import GO_CACHE
from workbench.tools.debugger.stacks import go, python

THREADS = """
    import threading
    lock = threading.Lock()
    def transfer(name):
        print("up")
        with lock, lock: pass
    threading.Thread(target=transfer, args=["ab"]).start()
"""
TASKS = """
    import asyncio
    async def take(number):
        await asyncio.Queue().get()
    async def main():
        other = asyncio.create_task(take(2))
        print("up")
        await take(1)
    asyncio.run(main())
"""
BUSY = """
    type Unused = {
      name: string;
    };
    function spin(name: string) {
      console.log("up"); for (;;) {}
    }
    spin("ab");
"""
GO = """
    package main
    import ("fmt"; "time")
    func wait(name string, never chan int) {
        fmt.Println("up"); <-never
    }
    func main() { go wait("ab", make(chan int)); time.Sleep(time.Hour) }
"""
JAVA = """
    class A {
      static void transfer() throws Exception {
        System.out.println("up"); Thread.sleep(1000000);
      }
      public static void main(String[] given) throws Exception { transfer(); }
    }
"""
# The program needed, a file, its text, how to build it, how to run it, and a line of its stack.
HANGS = {
    "python": ("sh", "a.py", THREADS, "true", f"{sys.executable} a.py", 'transfer a.py:5  name="ab"'),
    "node": ("vitest3", "a.ts", BUSY, "true", "tsx a.ts", 'spin a.ts:5  name="ab"'),
    "go": (
        "dlv",
        "a.go",
        GO,
        f"GOCACHE={GO_CACHE} go build -gcflags='-N -l' a.go",
        "./a",
        "main.wait a.go:4",
    ),
    "java": ("javac", "A.java", JAVA, "javac A.java", "java A", "A.transfer A.java:3"),
}


@pytest.fixture
def without_ptrace(project, monkeypatch, tmp_path):
    """A Python that the kernel does not let its own user read, as on most desktops."""
    if sys.platform != "linux":
        pytest.skip("It uses prctl.")
    (project / "sitecustomize.py").write_text("import ctypes\nctypes.CDLL(None).prctl(4, 0)\n")
    if os.geteuid() == 0:
        drop = f"{need('setpriv')} --bounding-set=-sys_ptrace --inh-caps=-sys_ptrace"
        (tmp_path / "py-spy").write_text(f'#!/bin/sh\nexec {drop} {python.find_program("py-spy")} "$@"\n')
        (tmp_path / "py-spy").chmod(0o755)
        monkeypatch.setattr(python, "find_program", lambda name: str(tmp_path / name))
    return f"PYTHONPATH=. {sys.executable}"


@pytest.mark.parametrize("language", HANGS)
async def test_stacks_leave_it_running_and_a_timeout_shows_them_too(
    language, tool, bench, project, monkeypatch
):
    program, name, source, build, command, frame = HANGS[language]
    need(program)
    if language == "node":
        use_node(monkeypatch, project)
    write(project, {name: source})
    await tool("run", command=build)
    await tool("run", command=command, background=True)
    await tool("terminal", action="wait", pattern="up")
    for _ in range(2):
        assert frame in (await tool("terminal", action="stacks")).text
    assert "agent-2  running" in (await tool("terminal", action="list")).text
    await tool("terminal", action="stop")

    result = await tool("run", command=command, timeout_s=3)
    assert result.is_error and result.text.startswith("up\n[timed out") and frame in result.text
    assert bench.probes.read().events == []


async def test_goroutines_that_were_not_read_are_counted(tool, project, monkeypatch):
    program, name, source, build, command, _ = HANGS["go"]
    need(program)
    monkeypatch.setattr(go, "MOST_GOROUTINES", 1)
    write(project, {name: source})
    await tool("run", command=build)
    await tool("run", command=command, background=True)
    await tool("terminal", action="wait", pattern="up")
    assert "Only 1 of " in (await tool("terminal", action="stacks")).text


async def test_a_recorded_hang_shows_only_the_programs_own_frames(tool, project):
    write(project, {"a.py": "import time\ndef wait():\n    time.sleep(99)\nwait()\n"})
    text = (await tool("run", command=f"{sys.executable} a.py", record=True, timeout_s=3)).text
    assert text.endswith(":\n    wait a.py:3\n    <module> a.py:4")


async def test_an_idle_node_says_what_keeps_it_alive(tool):
    command = f'{need("node")} -e \'require("net").createServer().listen(0, "127.0.0.1")\''
    text = (await tool("run", command=command, timeout_s=1)).text
    assert "idle in its event loop, kept alive by: TCPServerWrap" in text


async def test_a_node_that_would_end_on_the_signal_is_left_alone(tool, project):
    write(project, {"a.js": "process.on('SIGUSR1', () => process.exit());\nsetInterval(() => {}, 99);"})
    await tool("run", command=f"{need('node')} a.js", background=True)
    assert "a.js may end the program" in (await tool("terminal", action="stacks")).text
    assert "running" in (await tool("terminal", action="list")).text


async def test_a_plain_run_shows_asyncios_main_task(tool, project):
    write(project, {"a.py": TASKS})
    text = (await tool("run", command=f"{sys.executable} a.py", timeout_s=2)).text
    assert "take a.py:3" in text and "main a.py:7" in text and "Other waiting tasks cannot be seen" in text


async def test_without_ptrace_it_says_why_and_a_timeout_still_shows_each_thread(
    tool, project, without_ptrace
):
    write(project, {"a.py": THREADS})
    await tool("run", command=f"{without_ptrace} a.py", background=True)
    await tool("terminal", action="wait", pattern="up")
    assert "needs the right to ptrace" in (await tool("terminal", action="stacks")).text
    assert "agent-1  running" in (await tool("terminal", action="list")).text
    text = (await tool("run", command=f"{without_ptrace} a.py & {without_ptrace} a.py", timeout_s=2)).text
    assert text.count("transfer a.py:5\n") == 2, text


async def test_a_watched_run_needs_no_ptrace_and_shows_every_task(tool, project, without_ptrace):
    write(project, {"a.py": TASKS})
    await tool("run", command=f"{without_ptrace} a.py", probes=[probe("a.py", 1, "0")], background=True)
    await tool("terminal", action="wait", pattern="up")
    text = (await tool("terminal", action="stacks")).text
    assert "take a.py:3  number=1\n    main a.py:7" in text and "take a.py:3  number=2" in text
