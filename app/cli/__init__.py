"""The `workbench` command: picks a subcommand, and imports nothing that it does not need."""

import os
import sys
from importlib import import_module

SUBCOMMANDS = {
    "demo": "open the app on an example shop, with a scripted model",
    "run": "run a command here and send its probes to the open workbench",
    "probes": "print the probe events in a file or standard input",
    "shim": "print the probe helper for a language",
    "release-check": "list leftover probes",
    "strip": "remove leftover probes",
    "mcp": "serve the tools to another agent over MCP",
    "acp": "serve an editor over the Agent Client Protocol",
    "doctor": "check the key, servers, adapters and browser",
    "next-edit-eval": "replay recorded edits against the next-edit model",
}


def main() -> int:
    from workbench.core.errors import WorkbenchError, explain

    argv = sys.argv[1:]
    try:
        if argv and argv[0] in SUBCOMMANDS:
            module, argv = f"subcommands.{argv[0].replace('-', '_')}", argv[1:]
        else:
            module = "launch"
        code: int = import_module(f"workbench.app.cli.{module}").main(argv)
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has left, as `head` does. Keep Python from complaining as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        from workbench.core.errors import UsageError
        from workbench.core.plaintext import printable

        message = explain(error)
        if not isinstance(error, WorkbenchError | OSError):
            from workbench.core.logs import record_crash

            message = record_crash(error)
        print(f"workbench: {printable(message)}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
