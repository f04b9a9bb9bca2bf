"""A command that hangs says where it was."""

import ctypes
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.programs import need, until
from tests.support.watching import probe, use_node, use_python, write
from tests.tools.probes.toolchains import GO_CACHE
from workbench.core.watch.reports import Frame, Stack
from workbench.tools.debugger.stacks import go, python, python_tasks
from workbench.tools.debugger.stacks.listing import listed_stacks

CAP_SYS_PTRACE = 19
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Tasks are read through /proc.")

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
AWAITS = """
    import asyncio
    async def take(number, name="é€", *, share=1.5, urgent=True, note=None):
        await asyncio.Queue().get(); return lambda: number
    async def rows():
        yield await take(-2**40)
    async def read():
        async for row in rows(): pass
    async def main():
        await asyncio.gather(*(asyncio.sleep(0) for _ in range(300)))
        gone, *others = map(asyncio.create_task, [take(9), read(), take(2), take(2)])
        await asyncio.sleep(0); gone.cancel(); await asyncio.sleep(0)
        asyncio.get_running_loop().call_soon(print, "up")
        await others[0]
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


def refuse_helpers(monkeypatch, folder, *programs):
    """Root's helpers lose the capability to ptrace, and with it the right to read root's other processes."""
    if sys.platform != "linux":
        pytest.skip("It uses prctl and capabilities.")
    if os.geteuid() == 0:
        drop = f"{need('setpriv')} --bounding-set=-sys_ptrace --inh-caps=-sys_ptrace"
        for program in map(Path, programs):
            (folder / program.name).write_text(f'#!/bin/sh\nexec {drop} {program} "$@"\n')
            (folder / program.name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.setattr(python, "find_program", lambda name: str(folder / name))


def tasks_without_the_capability(pid):
    """Capabilities belong to a thread, so one that ends afterwards drops it."""

    def read():
        libc = ctypes.CDLL(None)
        header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        libc.capget(header, sets)
        sets[0] &= ~(1 << CAP_SYS_PTRACE)
        libc.capset(header, sets)
        return python_tasks.waiting_tasks(pid)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(read).result()


@pytest.fixture
def without_ptrace(project, monkeypatch, tmp_path):
    """A Python that the kernel does not let its own user read."""
    (project / "sitecustomize.py").write_text("import ctypes\nctypes.CDLL(None).prctl(4, 0)\n")
    refuse_helpers(monkeypatch, tmp_path, python.find_program("py-spy"))
    monkeypatch.setattr(python, "waiting_tasks", tasks_without_the_capability)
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


async def stacks_once_up(tool, command, **watching):
    await tool("run", command=command, background=True, **watching)
    await tool("terminal", action="wait", pattern="up")
    return (await tool("terminal", action="stacks")).text


@linux_only
@pytest.mark.parametrize(("version", "watched"), [("own", False), ("newest", False), ("own", True)])
async def test_every_waiting_task_is_shown_with_its_arguments(version, watched, tool, project, monkeypatch):
    use_python(monkeypatch, version)
    write(project, {"a.py": AWAITS})
    text = await stacks_once_up(tool, "python3 a.py", probes=[probe("a.py", 1, "0")] * watched)
    values = 'number=-1099511627776, name="é€", share=1.5, urgent=true, note=null'
    assert f"take a.py:3  {values}\n    rows a.py:5\n    read a.py:7\n" in f"{text}\n"
    assert "number=2" in text and "number=9" not in text and "main a.py:13" in text
    assert watched or "task take() ×2:" in text
    assert "agent-1  running" in (await tool("terminal", action="list")).text


@linux_only
async def test_a_plain_runs_timeout_shows_every_task(tool, project):
    write(project, {"a.py": TASKS})
    text = (await tool("run", command=f"{sys.executable} a.py", timeout_s=3)).text
    assert "take a.py:3  number=1\n    main a.py:7" in text and "take a.py:3  number=2" in text


@linux_only
async def test_tasks_are_shown_in_the_persons_pane_where_py_spy_cannot_look(
    tool, bench, project, monkeypatch
):
    monkeypatch.setattr(python, "find_program", lambda name: None)
    write(
        project, {"a.py": TASKS.replace('print("up")', "asyncio.get_running_loop().call_soon(print, 6 * 77)")}
    )
    pane = await bench.panes.open_shell()
    pane.write(f"{sys.executable} a.py\r".encode())
    await until(lambda: "462\n" in pane.text(0) + "\n")
    text = (await tool("terminal", action="stacks", pane=pane.id)).text
    assert "take a.py:3  number=2" in text and "Its threads are not shown. py-spy is not" in text


@linux_only
async def test_a_python_whose_tasks_cannot_be_read_says_why(tool, project):
    write(project, {"a.py": TASKS})
    text = await stacks_once_up(tool, f"{need('python-oldest')} a.py")
    assert "and this is 3.9. To see them, run it with a probe" in text


async def test_without_ptrace_a_timeout_shows_the_main_task(tool, project, without_ptrace):
    write(project, {"a.py": TASKS})
    text = (await tool("run", command=f"{without_ptrace} a.py", timeout_s=3)).text
    assert "take a.py:3\n    main a.py:7" in text
    assert "Other waiting tasks are not shown. Reading another process needs the right to ptrace" in text


async def test_without_ptrace_go_says_why_and_keeps_running(tool, project, monkeypatch, tmp_path):
    refuse_helpers(monkeypatch, tmp_path, need("dlv"))
    _, name, source, build, command, frame = HANGS["go"]
    undumpable = "func init() { syscall.Syscall(syscall.SYS_PRCTL, 4, 0, 0) }"
    write(project, {name: source.replace('"time"', '"time"; "syscall"') + undumpable})
    await tool("run", command=build)
    text = await stacks_once_up(tool, command)
    assert "needs the right to ptrace" in text and "a `run` that times out" in text
    assert "agent-2  running" in (await tool("terminal", action="list")).text
    assert frame in (await tool("run", command=command, timeout_s=2)).text


async def test_a_process_that_the_system_hides_is_named(tool, monkeypatch):
    def hidden(process):
        raise psutil.AccessDenied(process.pid)

    monkeypatch.setattr(psutil.Process, "exe", hidden)
    text = await stacks_once_up(tool, f"{sys.executable} -c 'print(chr(117) + chr(112)); input()'")
    assert text.endswith("input()`: this user may not look into it.")


async def test_java_needs_no_ptrace(tool, project, monkeypatch, tmp_path):
    refuse_helpers(monkeypatch, tmp_path, need("jcmd"))
    _, name, source, build, command, frame = HANGS["java"]
    write(project, {name: source})
    assert frame in await stacks_once_up(tool, f"{build} && {command}")
    assert "agent-1  running" in (await tool("terminal", action="list")).text


async def test_tasks_and_frames_that_the_watcher_did_not_read_are_counted(tool, project):
    deep = """
        import asyncio
        async def down(depth):
            await (down(depth - 1) if depth else asyncio.Event().wait())
        async def main():
            tasks = [asyncio.create_task(down(depth)) for depth in [249] + [0] * 228]
            asyncio.get_running_loop().call_soon(print, "up")
            await tasks[0]
        asyncio.run(main())
    """
    write(project, {"a.py": deep})
    text = await stacks_once_up(tool, f"{sys.executable} a.py", probes=[probe("a.py", 1, "0")])
    assert "Task-2 (only the deepest 200 of its 251 frames were read):" in text
    assert text.endswith("Only 200 of 230 tasks were read.")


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


def test_many_workers_at_one_line_do_not_crowd_out_another_stack(bench, project):
    write(project, {"a.py": "pass\npass\n"})
    workers = [Stack("task", [Frame("work", "a.py", 1, {"n": n})]) for n in range(100)]
    lines = listed_stacks(bench, [*workers, Stack("task", [Frame("stuck", "a.py", 2)])])
    assert lines[-2:] == ["  stuck a.py:2", "… and 89 other stacks."]
