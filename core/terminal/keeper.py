"""The shell that stays around an agent's program.

What it runs travels in the environment. On a command line, `pgrep -f` and `pkill -f` would take the wrapper
for the program, and Linux allows one argument only 128 kB.
"""

import shlex
import shutil
from collections.abc import Sequence

# At four bytes each, these still fit in one variable.
PIECE_CHARACTERS = 30_000

# When a session's leader exits, the kernel hangs up on its children. This leader reports the exit code in
# the output stream, after all the command printed, and stays until those children have gone.
_REPORT = 'printf "\\033]133;D;%d;wb=%s\\007" $? "$1"; trap \'\' INT QUIT; exec sleep 2147483647'

Variables = dict[str, str]


def _evaluating(code: str, name: str) -> tuple[str, Variables]:
    """A script that runs `code`, and the variables that it needs and then removes."""
    starts = range(0, len(code) or 1, PIECE_CHARACTERS)
    pieces = {
        f"{name}{number}": code[start : start + PIECE_CHARACTERS] for number, start in enumerate(starts)
    }
    names, whole = " ".join(pieces), "".join(f"${each}" for each in pieces)
    return f'eval "unset {names}; {whole}"', pieces


def shell_line(command: str) -> tuple[list[str], Variables]:
    script, variables = _evaluating(command, "WB_LINE_")
    return [shutil.which("bash") or "/bin/sh", "-c", script], variables


def kept(argv: Sequence[str], secret: str) -> tuple[list[str], Variables]:
    """`secret` marks the report, so that the program's own output cannot pass for it."""
    script, variables = _evaluating(f"exec {shlex.join(argv)}", "WB_ARGV_")
    return ["/bin/sh", "-c", f"trap : INT QUIT; ({script}); {_REPORT}", "workbench", secret], variables
