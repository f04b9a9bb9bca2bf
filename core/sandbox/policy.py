"""What a sandboxed program may read and write, whichever system enforces it."""

import contextlib
import os
import sys
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from workbench.core.checkpoints import git
from workbench.core.config.locations import cache_dir, config_dir, name_for, state_path
from workbench.core.config.settings import SandboxSettings
from workbench.core.errors import WorkbenchError
from workbench.core.permissions.rules import Rule
from workbench.core.workspace.ignore_scope import SKIPPED_FOLDERS
from workbench.core.workspace.roots import Roots

MAX_SEARCHED_FOLDERS = 50_000


@cache
def places() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("places.toml").read_text(encoding="utf-8"))


@dataclass
class Policy:
    """Everything else is read-only. Of two paths that hold a file, the inner one decides."""

    tmp: Path
    network: bool
    writable: list[Path] = field(default_factory=list)
    read_only: list[Path] = field(default_factory=list)
    # Seen as empty.
    hidden: list[Path] = field(default_factory=list)
    # Closed by the user's rules, whatever lies inside them.
    denied: list[Path] = field(default_factory=list)
    # For each denied folder, what is shown in its place.
    stand_ins: dict[Path, Path] = field(default_factory=dict)
    # Those of `read_only` that the user's rules name.
    unwritable: list[Path] = field(default_factory=list)
    # Paths that do not exist, and must not be created.
    reserved: list[Path] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)


def build_policy(
    roots: Roots, settings: SandboxSettings, deny: Sequence[Rule], tmp: Path, *, writes_roots: bool = True
) -> Policy:
    caches = cache_dir("sandbox", name_for(roots.cwd)).resolve()
    policy = Policy(tmp, settings.network, [tmp, caches], env=_cache_variables(caches, settings.network))
    home = Path.home()
    ours = (config_dir(), state_path(), cache_dir())
    policy.hidden += _existing(*ours, *(f"{home}/{name}" for name in places()["hidden"]))
    for root in roots.all:
        folder = Path(root.path)
        if root.read_only or not writes_roots:
            policy.read_only += _existing(folder)
        elif folder.is_dir():
            policy.writable.append(folder)
            _guard(folder, policy)
    if writes_roots:
        policy.writable += _existing(*map(roots.resolve, settings.writable))
    # Workbench runs its own Python outside the sandbox, even where that lies in the project.
    policy.read_only += _existing(Path(sys.prefix), Path(sys.base_prefix))
    policy.denied += _matches([rule for rule in deny if rule.kind == "Read"], roots)
    policy.stand_ins = {path: _stand_in(path) for path in policy.denied if path.is_dir()}
    policy.unwritable = _matches([rule for rule in deny if rule.kind == "Edit"], roots)
    policy.read_only += policy.unwritable
    return policy


def _stand_in(folder: Path) -> Path:
    """Its tracked files, unreadable. Were they absent, `git add -A` would commit their removal."""
    names = git.tracked_in(folder)
    made = cache_dir("sandbox", "closed", name_for(Path(folder, *names)))
    for name in names:
        with contextlib.suppress(OSError):
            if not os.path.lexists(made / name):
                (made / name).parent.mkdir(parents=True, exist_ok=True)
                (made / name).touch(0)
    return made


def _existing(*paths: str | Path) -> list[Path]:
    return [Path(os.path.realpath(path)) for path in paths if os.access(path, os.F_OK)]


def _guard(root: Path, policy: Policy) -> None:
    guarded = [root / name for name in places()["guarded"]]
    reserved = [root / name for name in places()["guarded_when_absent"]]
    repository = root / ".git"
    if repository.is_dir():
        for folder in _git_folders(repository):
            guarded += [folder / name for name in ("config", "config.worktree", "hooks", "commondir")]
        reserved.append(repository / "hooks")
    else:
        # In a worktree or a submodule it is a file, which says where the config is.
        guarded.append(repository)
    policy.read_only += _existing(*guarded)
    policy.reserved += [path for path in reserved if not path.is_symlink()]


def _git_folders(folder: Path) -> Iterator[Path]:
    """A repository's own folder, and those of its submodules and worktrees."""
    yield folder
    waiting = [*folder.glob("modules/*"), *folder.glob("worktrees/*")]
    for inner in waiting:
        if (inner / "HEAD").exists():
            yield from _git_folders(inner)
        elif not inner.is_symlink():
            waiting += inner.glob("*")


def _matches(rules: Sequence[Rule], roots: Roots) -> list[Path]:
    """The outermost existing paths that the rules match."""
    found: list[Path] = []
    searched: dict[Path, list[Rule]] = {}
    for rule in rules:
        base, whole = rule.reach(roots.cwd)
        if whole:
            found += _existing(base)
        else:
            # A pattern such as //**/.env is looked for in the roots, not on the whole disk.
            for top in [root for root in roots.paths if root.is_relative_to(base)] or [base]:
                searched.setdefault(top, []).append(rule)
    for top, own in searched.items():
        for number, (folder, inner, files) in enumerate(os.walk(top)):
            if number == MAX_SEARCHED_FOLDERS:
                raise WorkbenchError(
                    f"The rule {own[0].text} would have the sandbox search over {number:,} folders of {top}. "
                    "The user can begin it with a narrower folder."
                )
            paths = (Path(folder, name) for name in (*inner, *files))
            matched = {path for path in paths if any(rule.matches_path(path, roots.cwd) for rule in own)}
            found += _existing(*sorted(matched))
            inner[:] = [
                name for name in inner if name not in SKIPPED_FOLDERS and Path(folder, name) not in matched
            ]
    return found


def _cache_variables(caches: Path, network: bool) -> dict[str, str]:
    """The person's caches hold code that they later run outside, so the sandbox never writes to those."""
    home, theirs = Path.home(), cache_dir().parent
    for name in places()["shared_caches"]:
        if (theirs / name).is_dir() and not os.path.lexists(caches / name):
            (caches / name).symlink_to(theirs / name)
    folders = places()["caches"] | (places()["download_caches"] if network else {})
    env = {name: str(caches / folder) for name, folder in folders.items()} | {"XDG_CACHE_HOME": str(caches)}
    read_in_place = {
        "POETRY_VIRTUALENVS_PATH": theirs / "pypoetry/virtualenvs",
        "GRADLE_RO_DEP_CACHE": home / ".gradle/caches",
    }
    return env | {
        name: str(path) for name, path in read_in_place.items() if name not in os.environ and path.is_dir()
    }
