"""The scan around each command, beside `git status`, in 100,000 files; and the space that edits take."""

import asyncio
import random
import subprocess
import time
from pathlib import Path

from benchmarks.rig import private_home, report
from tests.support.agent import ToolRunner
from tests.support.files import commit_all
from workbench.core.bench import Bench
from workbench.core.checkpoints.retention import stored_bytes
from workbench.core.config.locations import cache_dir

FILES = 100_000
ROUNDS = 7


async def scans(project: Path) -> None:
    for number in range(FILES):
        path = project / f"package{number // 1000}/module{number // 20 % 50}/file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 20)
    commit_all(project)
    bench = Bench(project, {"approval": "all"})
    bench.writer.checkpoints.begin_turn(1)
    await ToolRunner(bench)("read", path="package0/module0/file0.py")
    print(f"Scans for a read: {len(list(cache_dir().glob('baselines/*/*.sqlite')))}")
    before, after, git = [], [], []
    for number in range(ROUNDS + 1):
        start = time.perf_counter()
        async with bench.writer.tracking("edit"):
            before.append(time.perf_counter() - start)
            (project / f"package{number}/module0/file{number * 1000}.py").write_text("changed\n")
            (project / f"package{number}/new.py").touch()
            start = time.perf_counter()
        after.append(time.perf_counter() - start)
        start = time.perf_counter()
        subprocess.run(["git", "status"], cwd=project, check=True, capture_output=True)
        git.append(time.perf_counter() - start)
    assert len(bench.writer.checkpoints.changed_paths()) == 2 * (ROUNDS + 1)
    size = sum(path.stat().st_size for path in cache_dir().glob("baselines/*/*"))
    print(f"The first scan: {before[0]:.1f} s, and {size / 1e6:.0f} MB of cache")
    report("A scan before a command", "s", workbench=before[1:], git_status=git[1:])
    report("A scan after one that changed two files", "s", workbench=after[1:], git_status=git[1:])
    await bench.aclose()


async def space(project: Path) -> None:
    numbers = random.Random(1)
    rows = [
        f"row{number},{numbers.randrange(10**6)},customer {numbers.randrange(999)}\n"
        for number in range(172_000)
    ]
    (project / "data.csv").write_text("".join(rows))
    bench = Bench(project, {"approval": "all"})
    tool = ToolRunner(bench)
    for row in rows[::8600]:
        assert not (await tool("replace", path="data.csv", old=row, new=f"edited {row}")).is_error
    megabytes = (project / "data.csv").stat().st_size / 1e6
    print(f"Twenty one-line edits of a {megabytes:.1f} MB file: {stored_bytes() / 1e6:.0f} MB")
    await bench.aclose()


def main() -> None:
    for measure in (scans, space):
        with private_home() as (project, _):
            asyncio.run(measure(project))


if __name__ == "__main__":
    main()
