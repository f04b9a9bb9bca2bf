"""Starting the user's shell with our integration added after their own start-up files."""

import os
import shutil
import sys
from pathlib import Path

SCRIPTS = Path(__file__).with_name("shells")


def shell_launch(secret: str) -> tuple[list[str], dict[str, str]]:
    """The command, and the variables it needs."""
    shell = shutil.which(os.environ.get("SHELL") or "bash") or shutil.which("bash") or "/bin/sh"
    env = {"WORKBENCH_MARK": secret}
    # Terminals on macOS start login shells, and people's start-up files count on that.
    login = ["-l"] if sys.platform == "darwin" else []
    match Path(shell).name:
        case "bash":
            env["WORKBENCH_LOGIN"] = "".join(login)
            return [shell, "--rcfile", str(SCRIPTS / "bashrc"), "-i"], env
        case "zsh":
            env |= {"WORKBENCH_ZDOTDIR": os.environ.get("ZDOTDIR", ""), "ZDOTDIR": str(SCRIPTS)}
            return [shell, *login, "-i"], env
        case "fish":
            env["WORKBENCH_SCRIPT"] = str(SCRIPTS / "integration.fish")
            return [shell, *login, "-i", "-C", "source $WORKBENCH_SCRIPT"], env
    return [shell, "-i"], {}
