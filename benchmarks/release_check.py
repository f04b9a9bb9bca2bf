"""`workbench release-check` on 50,000 files, against ripgrep alone."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from workbench.core.workspace.listing import ripgrep

FILES = 50_000
PROBED = 20
ROUNDS = 7
WORKBENCH = str(Path(sys.executable).with_name("workbench"))


def seconds(command: list[str], folder: Path, code: int) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == code, done.stderr
    return time.perf_counter() - start


def main(folder: Path) -> None:
    tree, small = folder / "tree", folder / "small"
    code = "".join(f"def step_{number}(total):\n    return total + {number}\n" for number in range(40))
    probe = 'print("@BLYCK@ {}")\n'
    for number in range(FILES):
        path = tree / str(number // 100) / f"{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(code + probe * (number % (FILES // PROBED) == 0))
    small.mkdir()
    (small / "one.py").write_text(probe)
    check = [WORKBENCH, "release-check"]
    rounds = [
        (
            seconds([ripgrep(tree)[0], "-l", "@BLYCK@", "."], tree, 0),
            seconds(check, small, 1),
            seconds(check, tree, 1),
        )
        for _ in range(ROUNDS)
    ]
    search, start_up, whole = map(statistics.median, zip(*rounds, strict=True))
    print(f"ripgrep        {search:.3f} s")
    print(f"start-up       {start_up:.3f} s  (the same command on one file)")
    print(f"release-check  {whole:.3f} s  ({(whole - start_up) / search:.2f}x ripgrep, after start-up)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
