"""All terminal panes of a bench: the user's shells and the agent's commands."""

import asyncio
import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.events import PanesChanged
from workbench.core.processes.launch import Launch
from workbench.core.processes.project_environment import project_variables
from workbench.core.sandbox.current import current_sandbox
from workbench.core.terminal import keeper
from workbench.core.terminal.emulation.emulator import emulator_class
from workbench.core.terminal.pane import Owner, Pane
from workbench.core.terminal.shell import shell_launch

LIVE_PANES = 24
FINISHED_PANES = 8
# Many programs cut their output to the terminal's width, and the model should not lose text to a narrow pane.
AGENT_COLUMNS = 100

_NO_PAGERS = dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER", "GH_PAGER", "SYSTEMD_PAGER"), "cat") | {
    "AWS_PAGER": "",
    "GIT_EDITOR": "true",
}
# A Python that crashes in C, or that we abort because it hangs, then prints where each thread was.
_STACKS_ON_ABORT = {"PYTHONFAULTHANDLER": "1"}
_OUR_TERMINAL = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "TERM_PROGRAM": "workbench"}
# These would make programs speak to the outer terminal, which is not the one they are in.
_OUTER_TERMINAL = ("TMUX", "TMUX_PANE", "STY", "COLUMNS", "LINES", "TERM_PROGRAM_VERSION", "TERM_SESSION_ID")


class Panes:
    scope = "workspace"

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._numbers = itertools.count(1)
        self.all: dict[str, Pane] = {}
        # The space that the screen has for a pane.
        self.size = (120, 40)

    def get(self, pane_id: str) -> Pane:
        if pane_id not in self.all:
            raise WorkbenchError(
                f"There is no pane {pane_id!r}. The panes are: {', '.join(self.all) or 'none'}."
            )
        return self.all[pane_id]

    async def open_shell(self) -> Pane:
        secret = os.urandom(6).hex()
        argv, extra = shell_launch(secret)
        launch = Launch(argv, self._bench.roots.cwd, extra, keeps_credentials=True)
        return await self._open("user", "", launch, secret)

    async def run(
        self,
        command: str,
        cwd: Path,
        *,
        env: Mapping[str, str] | None = None,
        writable: Sequence[Path] = (),
        shown: str = "",
    ) -> Pane:
        """Start a shell line in a pane of the agent's. `shown` is the line as typed, if we added to it."""
        argv, carried = keeper.shell_line(command)
        return await self.run_program(
            argv, cwd, command=shown or command, env=env, writable=writable, unlisted_env=carried
        )

    async def run_program(
        self,
        argv: Sequence[str],
        cwd: Path,
        *,
        command: str,
        env: Mapping[str, str] | None = None,
        writable: Sequence[Path] = (),
        unlisted_env: Mapping[str, str] | None = None,
    ) -> Pane:
        """Start a program in a pane of the agent's. `command` is how the run is shown and replayed."""
        secret = os.urandom(6).hex()
        wrapper, carried = keeper.kept(argv, secret)
        launch = Launch(
            wrapper,
            cwd,
            _NO_PAGERS | _STACKS_ON_ABORT | project_variables(cwd) | dict(env or {}),
            writable=writable,
            unlisted_env=carried | dict(unlisted_env or {}),
        )
        return await self._open("agent", command, launch, secret)

    async def _open(self, owner: Owner, command: str, launch: Launch, secret: str) -> Pane:
        cwd = launch.cwd or self._bench.roots.cwd
        if not cwd.is_dir():
            raise WorkbenchError(
                f"Cannot run in {cwd}: it {'is not a folder' if cwd.exists() else 'does not exist'}."
            )
        if sum(pane.alive for pane in self.all.values()) >= LIVE_PANES:
            raise WorkbenchError(f"{LIVE_PANES} panes are already running. Stop one first.")
        if not self.all:
            await asyncio.to_thread(emulator_class)
        launch = replace(
            launch, env={**launch.env, **_OUR_TERMINAL, "PWD": str(cwd)}, withheld=_OUTER_TERMINAL, holders=1
        )
        columns, rows = self.size
        size = (columns, rows) if owner == "user" else (max(columns, AGENT_COLUMNS), rows)
        pane_id = f"{'shell' if owner == 'user' else 'agent'}-{next(self._numbers)}"
        pane = Pane(self._bench, pane_id, owner, command, cwd, size)
        pane.sandbox = current_sandbox() if owner == "agent" else None
        pane.start(await pane.sandbox.wrap(launch) if pane.sandbox else launch, secret)
        finished = [old for old in self.all.values() if not old.alive]
        for old in finished[:-FINISHED_PANES]:
            self._forget(old)
        self.all[pane_id] = pane
        self._bench.bus.publish(PanesChanged(show=pane_id))
        return pane

    def _forget(self, pane: Pane) -> None:
        self.all.pop(pane.id, None)

    async def close(self, pane: Pane) -> None:
        await pane.stop()
        self._forget(pane)
        self._bench.bus.publish(PanesChanged())

    async def aclose(self) -> None:
        await asyncio.gather(*(pane.stop() for pane in list(self.all.values())))
