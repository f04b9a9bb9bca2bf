"""Which new names a scan leaves out, by git's rules, whether or not the folder is a repository."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.core.checkpoints import git
from workbench.core.errors import WorkbenchError
from workbench.core.workspace import textfile
from workbench.core.workspace.ignore_scope import SKIPPED_FOLDERS, repository_top

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Ignore files, weakest first, each with the folder that its patterns start at.
Rules = list[tuple[str, "GitIgnoreSpec"]]


def _read(file: Path, base: Path) -> Rules:
    from pathspec import GitIgnoreSpec

    try:
        lines = textfile.load(file).text.splitlines()
    except WorkbenchError:
        return []
    patterns: list[Any] = []
    for line in lines:
        # git skips a pattern that makes no sense.
        with contextlib.suppress(ValueError):
            patterns += GitIgnoreSpec.from_lines([line], backend="simple").patterns
    return [(str(base).rstrip("/") + "/", GitIgnoreSpec(patterns, backend="simple"))]


def _matches(rules: Rules, path: str) -> bool:
    for base, spec in reversed(rules):
        if (verdict := spec.check_file(path.removeprefix(base)).include) is not None:
            return verdict
    return False


class IgnoreRules:
    """Reads each ignore file once, so make a new one for each scan."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._by_folder: dict[Path, Rules] = {}

    def ignores(self, path: str, *, is_folder: bool) -> bool:
        folder, _, name = path.rpartition("/")
        if name in SKIPPED_FOLDERS:
            return True
        return _matches(self._rules(Path(folder or "/")), f"{path}/" if is_folder else path)

    def _rules(self, folder: Path) -> Rules:
        if folder not in self._by_folder:
            above = self._above_root() if folder == self._root else self._rules(folder.parent)
            own = folder / ".gitignore"
            self._by_folder[folder] = above + _read(own, folder) if own.exists() else above
        return self._by_folder[folder]

    def _above_root(self) -> Rules:
        if (top := repository_top(self._root)) is None:
            return []
        rules = [rule for file in git.exclude_files(self._root) for rule in _read(file, top)]
        for folder in reversed(self._root.parents):
            if folder.is_relative_to(top):
                rules += _read(folder / ".gitignore", folder)
        # A repository that ignores the whole project, as one of dotfiles does, has no say in it.
        return [] if top != self._root and _matches(rules, f"{self._root}/") else rules
