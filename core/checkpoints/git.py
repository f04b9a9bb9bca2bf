"""Questions to git. Each only reads, and runs nothing that a repository names."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.processes.children import run_blocking
from workbench.core.processes.launch import Launch
from workbench.core.workspace.ignore_scope import repository_top

PATIENCE_SECONDS = 30
# No lock is taken, and a partial clone does not reach for the network.
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


def _ask(folder: Path, *arguments: str) -> bytes:
    """Empty outside a repository, without git, or if git fails."""
    if repository_top(folder) is None:
        return b""
    launch = Launch(["git", "-c", "core.fsmonitor=false", *arguments], folder, _QUIET)
    try:
        done = run_blocking(launch, PATIENCE_SECONDS)
    except WorkbenchError:
        return b""
    return done.stdout if done.code == 0 else b""


def _line(folder: Path, *arguments: str) -> str:
    return os.fsdecode(_ask(folder, *arguments)).rstrip("\n")


def head(folder: Path) -> str:
    return _line(folder, "rev-parse", "--quiet", "--verify", "HEAD")


def branch(folder: Path) -> str:
    return _line(folder, "symbolic-ref", "--quiet", "--short", "HEAD") or head(folder)[:7]


def tracked_in(folder: Path) -> list[str]:
    """The files below a folder that the repository around it tracks, named from that folder."""
    found = _ask(folder.parent, "--literal-pathspecs", "ls-files", "-z", "--", f"{folder.name}/")
    return [name for each in os.fsdecode(found).split("\0") if (name := each.partition("/")[2])]


def exclude_files(folder: Path) -> list[Path]:
    """The ignore files that hold for the whole repository, weakest first."""
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    users = _line(folder, "config", "--path", "core.excludesFile") or config / "git/ignore"
    return [folder / users, folder / _line(folder, "rev-parse", "--git-path", "info/exclude")]


def indexed(folder: Path) -> dict[str, str]:
    """Each file below `folder` that git tracks, with the id of its blob."""
    records = os.fsdecode(_ask(folder, "ls-files", "--stage", "-z")).split("\0")[:-1]
    return {name: facts.split()[1] for facts, _, name in (record.partition("\t") for record in records)}


def index_file(folder: Path) -> Path | None:
    name = _line(folder, "rev-parse", "--git-path", "index")
    return folder / name if name else None


def staged(folder: Path) -> dict[Path, str]:
    """Each file below `folder` whose staged version is not HEAD's, with its blob. A removal has ""."""
    words = os.fsdecode(_ask(folder, "diff-index", "--cached", "--relative", "-z", "HEAD", "--")).split("\0")
    blobs = (facts.split()[3] for facts in words[:-1:2])
    return {
        folder / name: blob if blob.strip("0") else "" for blob, name in zip(blobs, words[1::2], strict=True)
    }


def is_blob(data: bytes, blob: str) -> bool:
    algorithm = "sha1" if len(blob) == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data)).hexdigest() == blob


def read_blobs(folder: Path, blobs: Sequence[tuple[str, int]]) -> dict[str, bytes]:
    """The content of blobs, each given with its size. Those that git no longer has are left out."""
    sizes = dict(blobs)
    output = _ask(folder, "show", "--no-textconv", *sizes) if sizes else b""
    found, start = {}, 0
    for blob, size in sizes.items():
        if is_blob(data := output[start : start + size], blob):
            found[blob] = data
        start += size
    return found
