"""`workbench acp`: serve an editor over the Agent Client Protocol, on standard input and output."""

import argparse
import asyncio
import signal
import sys
from pathlib import Path
from typing import cast

from workbench.app.cli.flags import add_bench_flags, build_bench, project_folder
from workbench.core.bench import Bench
from workbench.core.errors import UsageError
from workbench.core.scopes import Host


async def _serve(flags: argparse.Namespace) -> None:
    import acp

    from workbench.app.acp.server import Server

    host, base = Host(), project_folder(flags.dir)

    def open_bench(cwd: str) -> Bench:
        return build_bench(argparse.Namespace(**vars(flags) | {"dir": str(base / Path(cwd))}), host)

    server = Server(open_bench)
    serving = asyncio.create_task(acp.run_agent(cast(acp.Agent, server)))
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
    try:
        await asyncio.wait([serving])
    finally:
        await server.aclose()
        host.processes.end_all()
    if not serving.cancelled():
        serving.result()


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="workbench acp",
        description="Serve an editor over the Agent Client Protocol.",
        allow_abbrev=False,
    )
    parser.add_argument("--provider", metavar="NAME", help="the model service")
    parser.add_argument("--model", metavar="ID", help="the model to use")
    parser.add_argument("--max-steps", type=int, metavar="N", help="pause after this many steps")
    add_bench_flags(parser)
    flags = parser.parse_args(argv)
    if sys.stdin.isatty():
        raise UsageError("This command is for an editor to start. In a terminal, run `workbench`.")
    asyncio.run(_serve(flags))
    # The SDK has closed it.
    sys.stdout = sys.stderr
    return 0
