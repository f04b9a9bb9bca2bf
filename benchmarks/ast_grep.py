"""`ast_grep` beside the `ast-grep` command (`pip install ast-grep-cli`), on mypy's source.

python -m benchmarks.ast_grep [PATH TO ast-grep]
"""

import asyncio
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.tool_calls import copy_of_mypy, seconds, tools_in

ROUNDS = 5
PATTERNS = ("isinstance($X, Instance)", "self.fail($$$ARGS)", "$A is not None and $B", "$F($$$ARGS)")


async def main(program: str, folder: Path) -> None:
    print(f"{copy_of_mypy(folder):,} lines of Python")
    async with tools_in(folder) as tools:
        for pattern in PATTERNS:
            command = [program, "run", "--lang", "python", "--pattern", pattern]
            theirs = partial(asyncio.to_thread, subprocess.run, command, cwd=folder, capture_output=True)
            ours = partial(tools.call, "ast_grep", {"pattern": pattern})
            expected = subprocess.check_output([*command, "--json=stream"], cwd=folder).count(b"\n")
            summary = (await ours()).summary
            assert summary.startswith(f"{expected:,} match"), (summary, expected)
            rounds = [(await seconds(ours), await seconds(theirs)) for _ in range(ROUNDS)]
            tool, peer = map(median, zip(*rounds, strict=True))
            print(f"{pattern:26}{expected:7,} matches  {tool:.2f} s / {peer:.2f} s = {tool / peer:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(sys.argv[1] if sys.argv[1:] else "ast-grep", Path(scratch)))
