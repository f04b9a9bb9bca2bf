"""Which ignore files count for a walk that starts in a folder."""

import contextlib
import os
from pathlib import Path

# Skipped even where no ignore file names them, unless a path leads inside.
SKIPPED_FOLDERS = (".git", ".hg", ".svn", ".venv", "node_modules", "__pycache__")


def repository_top(folder: Path) -> Path | None:
    return next((up for up in (folder, *folder.parents) if os.path.lexists(up / ".git")), None)


def ripgrep_options(folder: Path) -> list[str]:
    """Whoever starts inside an ignored folder wants what is there."""
    entered = [name for name in SKIPPED_FOLDERS if name in folder.parts]
    options = [f"--glob=!{name}" for name in SKIPPED_FOLDERS if name not in entered]
    above = [folder, *folder.parents]
    top = repository_top(folder)
    if top is None:
        # With this, ripgrep would also obey the ignore files above a repository's top.
        options.append("--no-require-git")
    if _patterns(folder) == ["*"]:
        # Virtual environments and caches hide themselves like that.
        options.append("--no-ignore-vcs")
    if any(_hides(each, folder) for each in above[1 : above.index(top) + 1 if top else None]):
        options.append("--no-ignore-parent")
    return options


def _patterns(folder: Path) -> list[str]:
    with contextlib.suppress(OSError):
        if (folder / ".gitignore").is_file():
            lines = (folder / ".gitignore").read_text("utf-8-sig", "replace").splitlines()
            return [
                line.rstrip() for line in lines if line.strip() and line[0] != "#" and line != "!.gitignore"
            ]
    return []


def _hides(holder: Path, folder: Path) -> bool:
    if holder.name in SKIPPED_FOLDERS:
        return True
    if patterns := _patterns(holder):
        from pathspec import GitIgnoreSpec

        with contextlib.suppress(ValueError):
            return GitIgnoreSpec.from_lines(patterns).match_file(f"{folder.relative_to(holder)}/")
    return False
