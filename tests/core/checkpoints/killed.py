"""A workbench that is killed: `killed.py FOLDER CONVERSATION TURN write N NAME...` or `... run LINE`."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from workbench.core.bench import Bench
from workbench.core.workspace.changes import Change


async def main(folder, conversation, turn, kind, argument, *names):
    writer = Bench(Path(folder)).writer
    writer.checkpoints.open(conversation)
    writer.checkpoints.begin_turn(int(turn))
    if kind == "run":
        async with writer.tracking(argument):
            subprocess.run(argument, shell=True, cwd=folder, check=False)
            os.kill(os.getpid(), 9)
    renames = iter(range(int(argument)))

    def die_before_a_rename(event, arguments):
        if event == "os.rename" and str(arguments[1]).startswith(folder) and next(renames, None) is None:
            os.kill(os.getpid(), 9)

    sys.addaudithook(die_before_a_rename)
    paths = [Path(folder, name) for name in names]
    await writer.apply(
        [Change(path, path.read_bytes() if path.exists() else None, b"killed\n") for path in paths]
    )


asyncio.run(main(*sys.argv[1:]))
