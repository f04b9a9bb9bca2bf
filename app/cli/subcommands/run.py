"""`workbench run -- CMD`: run a program in any terminal, and send its probes to the open workbench."""

import argparse
import os
import shlex
import signal
import sys

from workbench.core.probes.relay.wiretap import Uplink, tap

# Set for the program, so that a `workbench run` inside it does not send the same output again.
RELAYED = "WORKBENCH_RELAYED"


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="workbench run",
        usage="workbench run -- CMD...",
        description="Run a command here, and send its probes to the workbench that is open on this project.",
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="CMD")
    command = parser.parse_args(argv).command
    command = command[1:] if command[:1] == ["--"] else command
    if not command:
        parser.error("name a command to run")
    try:
        if RELAYED in os.environ:
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.execvp(command[0], command)
        uplink = Uplink(shlex.join(command))
        if not uplink.connect() and sys.stderr.isatty():
            print("workbench: none is open on this project. Probes go to it once one is.", file=sys.stderr)
        code = tap(command, {**os.environ, RELAYED: "1"}, uplink)
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        print(f"workbench: cannot run {command[0]!r}: {error.strerror}.", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126
    if code < 0:
        _die_of(-code)
    return 128 - code if code < 0 else code


def _die_of(number: int) -> None:
    """A shell treats death by a signal differently from an exit code: Ctrl+C must also end its loop."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
