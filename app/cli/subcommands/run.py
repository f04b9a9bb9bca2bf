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
        usage="workbench run [--probe PATH:LINE:EXPR] [--trace NAME] [--record] -- CMD...",
        description="Run a command here, and send its probes to the workbench that is open on this project.",
    )
    watch = parser.add_argument_group("watching Python and Node, with no edit")
    watch.add_argument(
        "--probe",
        action="append",
        default=[],
        metavar="PATH:LINE:EXPR",
        help="report EXPR before that line runs",
    )
    watch.add_argument(
        "--trace", action="append", default=[], metavar="NAME", help="report a function's calls and results"
    )
    watch.add_argument(
        "--record", action="store_true", help="keep every call and value, and explain the first failure"
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="CMD")
    given = parser.parse_args(argv)
    command = given.command[1:] if given.command[:1] == ["--"] else given.command
    if not command:
        parser.error("name a command to run")
    uplink, watched = Uplink(shlex.join(command)), None
    uplink.sends_output = RELAYED not in os.environ
    if given.probe or given.trace or given.record:
        from workbench.core.watch.outside import OutsideWatch

        watched = OutsideWatch(command, uplink, given.probe, given.trace, given.record)
    try:
        if RELAYED in os.environ and not watched:
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.execvp(command[0], command)
        if not uplink.connect() and not watched and sys.stderr.isatty():
            print("workbench: none is open on this project. Probes go to it once one is.", file=sys.stderr)
        env = {**os.environ, **(watched.variables if watched else {}), RELAYED: "1"}
        code = tap(command, env, uplink, watched.finish if watched else lambda _: None)
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        if watched:
            watched.finish(None)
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
