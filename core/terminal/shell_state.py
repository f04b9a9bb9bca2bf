"""What the person's shell held when it ran a command, so that the command can run again outside it."""

import base64
import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

_SHELLS_OWN = ("_", "SHLVL", "PWD", "OLDPWD", "COLUMNS", "LINES")
# Text that is quoted or escaped, or else what leads up to a command's name, and that name.
_NAME = re.compile(
    r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.|((?:^|[;&|(])\s*(?:time\s+|\w+=(?:'[^']*'|"[^"]*"|[^\s;&|'"])*\s+)*)"""
    r"""([^\s;&|()<>'"\\]+)(?![^\s;&|()<>])"""
)


class ShellState:
    def __init__(self, encoded: str = "") -> None:
        """`encoded` is the base64 of `env -0`, with more entries: `alias NAME=TEXT` and `function NAME`."""
        try:
            entries = os.fsdecode(base64.b64decode(encoded)).split("\0")
        except ValueError:
            entries = []
        self._values = {name: value for name, _, value in (each.partition("=") for each in entries) if name}

    @property
    def is_known(self) -> bool:
        return bool(self._values)

    @property
    def variables(self) -> dict[str, str]:
        """Those that the shell had, and Workbench has not."""
        return {
            name: value
            for name, value in self._values.items()
            if " " not in name and name not in _SHELLS_OWN and os.environ.get(name) != value
        }

    def without_aliases(self, line: str, expanding: tuple[str, ...] = ()) -> str:
        """As in the shell, an alias is not expanded again inside its own text."""

        def expanded(found: re.Match[str]) -> str:
            before, name = found.groups()
            text = self._values.get(f"alias {name}")
            if text is None or name in expanding:
                return found[0]
            return before + self.without_aliases(text.strip(), (*expanding, name))

        return _NAME.sub(expanded, line)

    def function_in(self, line: str) -> str:
        """A shell function that the line calls, if no program of that name could stand in for it."""
        for _, name in _NAME.findall(line):
            if f"function {name}" in self._values and not shutil.which(name, path=self._values.get("PATH")):
                return str(name)
        return ""


class ShellCommand(NamedTuple):
    """A line that the person ran in a shell, with its aliases expanded."""

    line: str
    cwd: Path
    started: float
    shell: ShellState
