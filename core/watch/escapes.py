"""Finding Python and Node processes below a command that run without the watcher."""

import contextlib
import os
import re
import time
from collections.abc import Iterator

import psutil

from workbench.core.processes.sessions import family, sandbox_pid
from workbench.core.watch.environment import FOLDER_VARIABLE, VARIABLES
from workbench.core.watch.reports import Escaped

# Tools such as uv and pyenv briefly start an isolated Python to ask its version.
LEAST_SECONDS = 0.5
_ISOLATING = re.compile(r"-[bBdiOqsuvP]*[IES]\w*")
_IN_COMMAND = re.compile(rf"\bpython[\d.]*\s+(?:-\w+\s+)*?({_ISOLATING.pattern})\b")
_OTHER_RUNTIMES = ("bun", "deno")


def in_command(command: str) -> Iterator[Escaped]:
    """What may end too soon to be seen running."""
    if found := _IN_COMMAND.search(command):
        yield Escaped("python", 0, f"Python ignores PYTHONPATH because of {found[1]}")
    if found := re.search(r"(?:^|[;&|]\s*)(env\s+-i|sudo|ssh|docker|podman|kubectl)\s", command):
        for language in ("python", "node"):
            yield Escaped(language, 0, f"`{found[1]}` does not pass on the watcher's variables")


def running(leader: int, watched: set[int]) -> Iterator[Escaped]:
    # A sandboxed process reports the number that it has in there.
    for pid in (each for each in family([leader]) if (sandbox_pid(each) or each) not in watched):
        with contextlib.suppress(psutil.Error, OSError, IndexError):
            process = psutil.Process(pid)
            if time.time() - process.create_time() >= LEAST_SECONDS and (found := _escape(process)):
                yield found


def _escape(process: psutil.Process) -> Escaped | None:
    program = os.path.basename(process.exe()).lower()
    if program in _OTHER_RUNTIMES:
        return Escaped("node", process.pid, f"{program} ran, and only Node loads the watcher")
    if not program.startswith(("python", "pypy", "node")):
        return None
    language = "node" if program.startswith("node") else "python"
    words, environment = process.cmdline(), process.environ()
    shown = " ".join([os.path.basename(words[0]), *words[1:]])[:80]
    name, ours, _ = VARIABLES[0] if language == "python" else VARIABLES[1]
    if ours not in environment.get(name, "") or FOLDER_VARIABLE not in environment:
        return Escaped(language, process.pid, f"`{shown}` ran with a {name} that leaves the watcher out")
    if language == "python" and (flag := next(filter(_ISOLATING.fullmatch, words[1:3]), None)):
        return Escaped(language, process.pid, f"`{shown}` ignores PYTHONPATH because of {flag}")
    return None
