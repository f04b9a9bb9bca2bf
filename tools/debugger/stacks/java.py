"""Java's stacks, from the thread dump that a JVM gives without ending."""

import contextlib
import re
import shutil
import signal

from workbench.core.errors import WorkbenchError
from workbench.core.probes.capture.formats.runtimes import JAVA_FRAME, java_place
from workbench.core.watch.reports import Frame, Stack
from workbench.tools.debugger.stacks.looking import CannotLook, Look

_THREAD = re.compile(
    r'^"(.*)" #\d+.*\n +java.lang.Thread.State: (.*)\n((?:\s+\S.*\n?)*?)(?:\n|\Z)', re.MULTILINE
)


async def stacks(look: Look) -> list[Stack]:
    if "-Xrs" in look.process.cmdline() and not look.ending:
        raise CannotLook("Under -Xrs, the signal that asks for a thread dump would end it.")
    dump = ""
    if jcmd := shutil.which("jcmd"):
        with contextlib.suppress(WorkbenchError):
            done = await look.bench.processes.run([jcmd, str(look.process.pid), "Thread.print"], timeout=10)
            dump = done.stdout.decode(errors="replace")
    threads = _THREAD.findall(dump) or _THREAD.findall(await look.printed_after(signal.SIGQUIT))
    if not threads:
        raise CannotLook("Its thread dump did not reach this pane. With jcmd on PATH, that is not needed.")
    return [Stack(f"thread {name}, {state}", _frames(frames)) for name, state, frames in threads if frames]


def _frames(text: str) -> list[Frame]:
    frames = []
    for name, line in re.findall(r"^\s+at (?:\S+/)?([^(\n]+)(.*)", text, re.MULTILINE):
        found = JAVA_FRAME.search(f"at {name}{line}")
        frames.append(Frame(".".join(name.split(".")[-2:]), *(java_place(found) if found else ("", 0))))
    return frames
