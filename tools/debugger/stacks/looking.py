"""What the readers of each language share."""

import asyncio
import contextlib
import os
import signal
import time
from dataclasses import dataclass

import psutil

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.processes.sessions import is_alive
from workbench.core.terminal.pane import Pane

ANSWER_SECONDS = 3
QUIET_SECONDS = 0.25
NO_PTRACE = "Reading another process needs the right to ptrace, which this user lacks."


class CannotLook(WorkbenchError):
    """Says why a process's stacks cannot be had."""


@dataclass
class Look:
    bench: Bench
    pane: Pane
    process: psutil.Process
    # Whether the command is about to be ended, so that a look may end it.
    ending: bool

    async def printed_after(self, number: signal.Signals) -> str:
        """What the pane shows once the process has had this signal."""
        pane, since = self.pane, self.pane.transcript.size
        if self.ending:
            with contextlib.suppress(AttributeError, psutil.Error):
                self.process.rlimit(psutil.RLIMIT_CORE, (0, 0))
        os.kill(self.process.pid, number)
        # The first signal may have ended it already.
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.process.pid, signal.SIGCONT)
        deadline = time.monotonic() + ANSWER_SECONDS
        while time.monotonic() < deadline:
            await asyncio.sleep(0.05)
            may_print = number != signal.SIGQUIT and is_alive(self.process.pid)
            if (
                not may_print
                and pane.transcript.size > since
                and time.monotonic() - pane.last_output > QUIET_SECONDS
            ):
                break
        return pane.text(since)
