"""The description of a child process, from which every child is started."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

# The key variable of each provider in use is added. Others stay, as a project may need them itself.
SECRET_VARIABLES = {
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_IDENTITY_TOKEN",
    "ANTHROPIC_WEBHOOK_SIGNING_KEY",
    "WORKBENCH_NEXT_EDIT_API_KEY",
}


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str | Path]
    cwd: Path | None = None
    # Added to our own environment.
    env: Mapping[str, str] = field(default_factory=dict)
    # More variables, which not even a sandbox may put on a command line.
    unlisted_env: Mapping[str, str] = field(default_factory=dict)
    # Variables of ours that the child does not inherit.
    withheld: Sequence[str] = ()
    # Only the user's own shell and editor get the model's credentials.
    keeps_credentials: bool = False
    # Folders outside the roots that the program must be able to write, even in a sandbox.
    writable: Sequence[Path] = ()
    # How many processes, from the first on, only hold a terminal or a sandbox open. They are ended last.
    holders: int = 0
    # Called with the child's process id.
    on_start: Callable[[int], None] | None = None
    # Called once the child and all that it started have ended.
    on_end: Callable[[], None] | None = None

    def environment(self) -> dict[str, str]:
        withheld = {*self.withheld} if self.keeps_credentials else {*self.withheld, *SECRET_VARIABLES}
        inherited = {name: value for name, value in os.environ.items() if name not in withheld}
        return inherited | dict(self.env) | dict(self.unlisted_env)
