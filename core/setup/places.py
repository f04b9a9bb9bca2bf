"""Where set-up files are looked for."""

import os
from dataclasses import dataclass
from pathlib import Path

from workbench.core.config.locations import config_dir


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def opencode_home() -> Path:
    return config_dir().with_name("opencode")


@dataclass(frozen=True)
class Project:
    """A root, within the repository that holds it."""

    root: Path
    trusted: bool

    @property
    def top(self) -> Path:
        """A home folder under git holds dotfiles, and is not the repository of all that is below it."""
        above = (folder for folder in (self.root, *self.root.parents) if folder != Path.home())
        return next((folder for folder in above if os.path.exists(folder / ".git")), self.root)

    @property
    def folders(self) -> list[Path]:
        """From the repository's top down to the root."""
        return folders_between(self.top, self.root)

    def may_read(self, path: Path) -> bool:
        """A link or an import out of an untrusted project could hand any of the user's files to the model."""
        return self.trusted or Path(os.path.realpath(path)).is_relative_to(self.top)


def folders_between(top: Path, folder: Path) -> list[Path]:
    return [each for each in (*reversed(folder.parents), folder) if each.is_relative_to(top)]
