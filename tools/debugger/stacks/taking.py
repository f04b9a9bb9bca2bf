"""Asking each process of a pane, in the way that its language allows."""

import asyncio
import contextlib
import os
from pathlib import Path

import psutil

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count, one_line
from workbench.core.terminal.pane import Pane
from workbench.tools.debugger.launching.attaching import kind_of
from workbench.tools.debugger.stacks import go, java, node, python
from workbench.tools.debugger.stacks.listing import listed_stacks
from workbench.tools.debugger.stacks.looking import Look

MOST_PROCESSES = 8
_READERS = {"python": python.stacks, "node": node.stacks, "go": go.stacks, "java": java.stacks}
# They only wait for the programs that they started, or help those.
_LAUNCHERS = ("npm", "npx", "pnpm", "yarn", "go", "esbuild", "make", "sh", "bash", "dash", "zsh", "timeout")


async def stacks_of(bench: Bench, pane: Pane, *, ending: bool) -> list[str]:
    """With `ending`, a process may be ended if that is the only way to see where it was."""
    found = await asyncio.to_thread(_processes, await pane.left_behind())
    # A Python that has to be ended to be seen would take others with it, unless they are held still.
    held = [process for process, kind, _ in found if kind == "python"] if ending else []
    lines = []
    for process, kind, title in found[:MOST_PROCESSES]:
        heading = f"Process {process.pid}, `{one_line(title.replace(f'{bench.roots.cwd}/', ''), 120)}`"
        if not kind:
            lines.append(f"{heading}: this user may not look into it.")
            continue
        if kind not in _READERS:
            lines.append(f"{heading}: only Python, Node, Go and Java give stacks. Try debug attach.")
            continue
        for other in held:
            with contextlib.suppress(psutil.Error):
                (other.resume if other is process or kind != "python" else other.suspend)()
        try:
            stacks = await _READERS[kind](Look(bench, pane, process, ending))
            listed = await asyncio.to_thread(listed_stacks, bench, stacks, pane.started_in)
            lines += [f"{heading}:", *(f"  {line}" for line in listed)]
        except (psutil.NoSuchProcess, ProcessLookupError):
            lines.append(f"{heading} ended meanwhile.")
        except (WorkbenchError, psutil.Error, OSError) as error:
            lines.append(f"{heading}: its stacks were not taken. {error}")
    if len(found) > MOST_PROCESSES:
        lines.append(
            f"{count(len(found) - MOST_PROCESSES, 'other process', 'other processes')} went unasked."
        )
    return lines


def _processes(pids: set[int]) -> list[tuple[psutil.Process, str, str]]:
    """Each with its kind and its command. The youngest come first, as they do the work."""
    found = []
    for pid in sorted(pids, reverse=True):
        with contextlib.suppress(psutil.Error, ValueError):
            process = psutil.Process(pid)
            first, *rest = process.cmdline()
            name, title = (
                os.path.basename(first.partition(" ")[0]),
                " ".join([os.path.basename(first), *rest]),
            )
            kind = _kind(process)
            only_waits = (name in _LAUNCHERS or kind not in _READERS) and bool(process.children())
            if not (only_waits or name == "esbuild" or "multiprocessing.resource_tracker" in title):
                found.append((process, kind, title.strip()))
    return found


def _kind(process: psutil.Process) -> str:
    """Empty for one that the system hides from us, such as a program under sudo."""
    try:
        return "java" if Path(process.exe()).name == "java" else kind_of(process.pid)
    except (WorkbenchError, psutil.AccessDenied):
        return ""
