"""An adapter starts a compiled program itself. So bash runs a line only up to that program, and reports
the folder, variables and words that it would have started it with."""

import asyncio
import contextlib
import dataclasses
import os
import shlex
import tempfile
from pathlib import Path
from textwrap import indent

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.outputs import clip
from workbench.core.terminal.pane import Pane
from workbench.tools.debugger.backend import START_SECONDS, Target
from workbench.tools.debugger.launching.targets import from_words, located, unwrapped

SHOWN_CHARACTERS = 1500
# More than any system lets a program be started with.
MOST_BYTES = 8_000_000
# Only variables that the line changed are written. The shell then stays for its jobs and traps, if it has
# any. This keeps to bash 3.2, which macOS has, and to one line, so that errors have the line's own numbers.
_REPORTER = r"""
exec </dev/null;
for wb_name in $(compgen -e); do printf -v "wb_was_$wb_name" %s. "${!wb_name}"; done;
wb_report() {
  { set +ax; } 2>/dev/null;
  {
    printf '%s\0' "$PWD";
    for wb_name in $(compgen -e); do
      case $wb_name in PWD | OLDPWD | _) continue ;; esac;
      wb_was=wb_was_$wb_name;
      [ "${!wb_was-}" = "${!wb_name}." ] || printf '%s=%s\0' "$wb_name" "${!wb_name}";
    done;
    printf '%s\0' "$@";
  } >"$wb_folder/report";
  [ -z "$(jobs -p)$(trap -p EXIT)" ] || { : >"$wb_folder/staying"; command -p sleep 2147483647; };
};
""".replace("\n", " ")


class LeadIn:
    """Its pane, and whatever the line started in the background, last until `close`."""

    def __init__(self, bench: Bench, *, by_person: bool = False) -> None:
        self._bench, self._by_person = bench, by_person
        self._pane: Pane | None = None

    async def run(self, target: Target) -> Target:
        assert target.line
        # The report is opened first, as a sandboxed step could put a link in its place.
        with (
            tempfile.TemporaryDirectory(prefix="workbench-") as name,
            open(f"{name}/report", "xb+") as report,
        ):
            script = (
                f"wb_folder={shlex.quote(name)}; {_REPORTER}{target.line.before}wb_report {target.line.words}"
            )
            self._pane = pane = await self._bench.panes.run(
                script, target.cwd, env=target.env, writable=[Path(name)], shown=target.command
            )
            if self._by_person:
                pane.caption = "yours"
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(None if self._by_person else START_SECONDS):
                    while pane.exit_code is None and not Path(name, "staying").exists():
                        await pane.changed(0.05)
            reported = os.fsdecode(report.read(MOST_BYTES)).split("\0")[:-1]
        if not reported:
            how = f"ended with code {pane.exit_code}"
            if pane.exit_code is None:
                how = f"took over {START_SECONDS} s, and were stopped. Use run for them, then launch it alone"
            raise WorkbenchError(
                f"The program was not reached: the steps before it {how}.\n{clip(pane.text(), 6000)}".strip()
            )
        printed = pane.text().strip()
        if not printed and not await pane.left_behind():
            await self._bench.panes.close(pane)
        return await asyncio.to_thread(_reached, target, reported, printed)

    async def close(self) -> None:
        if self._pane:
            await self._pane.stop()


def _reached(target: Target, reported: list[str], printed: str) -> Target:
    assert target.line
    words, env = unwrapped(reported[1:])
    if not words:
        raise WorkbenchError(f"There is no program to debug in: {target.command}")
    found = dataclasses.replace(from_words(located(Path(reported[0])), words), env=target.env | env)
    remarks = [target.remark]
    if found.kind == "command":
        found = dataclasses.replace(found, command=found.command + target.line.after)
    else:
        # The line is shown as it was typed, since what it expands to may be a secret.
        found = dataclasses.replace(found, command=target.command, typed_in=target.cwd)
        remarks.append(target.line.left_out)
    if printed:
        # A build that failed before a `;` or a pipe leaves the old program in place.
        remarks += ["The steps before the program printed:", indent(clip(printed, SHOWN_CHARACTERS), "| ")]
    return dataclasses.replace(found, remark="\n".join(filter(None, remarks)))
