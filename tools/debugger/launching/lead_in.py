"""An adapter starts a compiled program itself. So bash runs a line only up to that program, and reports
the folder, variables and words that it would have started it with."""

import asyncio
import dataclasses
import os
import shlex
import tempfile
from pathlib import Path

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.outputs import clip
from workbench.tools.debugger.backend import Target
from workbench.tools.debugger.launching.cargo import BUILD_SECONDS
from workbench.tools.debugger.launching.targets import from_words, unwrapped

REPORT = "wb_report"
# Only variables that the line changed are written. It keeps to bash 3.2, which macOS has.
_REPORTER = r"""
for wb_name in $(compgen -e); do printf -v "wb_was_$wb_name" %s. "${!wb_name}"; done
wb_report() {
  set +ax
  printf '%s\0' "$PWD"
  for wb_name in $(compgen -e); do
    case $wb_name in PWD | OLDPWD | _) continue ;; esac
    wb_was=wb_was_$wb_name
    [ "${!wb_was-}" = "${!wb_name}." ] || printf '%s=%s\0' "$wb_name" "${!wb_name}"
  done
  printf '%s\0' "$@"
}
"""


async def after_lead_in(bench: Bench, target: Target) -> Target:
    """Runs what comes before the program, such as its build, in a pane."""
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        report = Path(folder, "report")
        pane = await bench.panes.run(
            f"{_REPORTER}{target.lead_in} >{shlex.quote(str(report))}",
            target.cwd,
            env=target.env,
            writable=[Path(folder)],
            shown=target.command,
        )
        try:
            async with asyncio.timeout(BUILD_SECONDS):
                while pane.exit_code is None:
                    await pane.changed(0.05)
        except TimeoutError:
            await pane.stop()
        except asyncio.CancelledError:
            await pane.stop()
            raise
        reported = os.fsdecode(report.read_bytes()).split("\0")[:-1] if report.exists() else []
    if not reported:
        how = "were stopped" if pane.cut_short else f"ended with code {pane.exit_code}"
        raise WorkbenchError(
            f"The program was not reached: the steps before it {how}.\n{clip(pane.text(), 6000)}".strip()
        )
    if not await pane.left_behind():
        await bench.panes.close(pane)
    words, env = unwrapped(reported[1:])
    if not words:
        raise WorkbenchError(f"There is no program to debug in: {target.command}")
    found = await asyncio.to_thread(from_words, Path(reported[0]), words)
    found = dataclasses.replace(found, env=target.env | env, remark=target.remark)
    if found.kind == "command":
        return found
    # The line is shown as it was typed, since what it expands to may be a secret.
    return dataclasses.replace(found, command=target.command, typed_in=target.cwd)
