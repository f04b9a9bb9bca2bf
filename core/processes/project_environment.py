"""The project's own virtual environment and Node programs, which `run`, `debug` and `eval` all use."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Literal

# `untrusted`: only a rule allowed the call, and a folder's own `.venv/bin/pytest` is not what that meant.
Use = Literal["on", "off", "untrusted"]

_use: ContextVar[Use] = ContextVar("project_environment", default="on")


@contextlib.contextmanager
def using(use: Use) -> Iterator[None]:
    token = _use.set(use)
    try:
        yield
    finally:
        _use.reset(token)


def _places(folder: Path) -> Iterator[Path]:
    """The folder and those above it, up to the top of its repository."""
    for place in (folder, *folder.parents):
        # Anybody can put a `.venv` into /tmp.
        if not place.is_dir() or (place != folder and place.stat().st_mode & 0o002):
            return
        yield place
        if (place / ".git").exists():
            return


def program_folders(folder: Path) -> list[Path]:
    """What the project adds to PATH: the nearest virtual environment, then each `node_modules/.bin`."""
    places = list(_places(folder))
    pythons = (place / name / "bin" for place in places for name in (".venv", "venv"))
    found = [each for each in pythons if os.path.exists(each / "python")][:1]
    return found + [each for place in places if os.path.isdir(each := place / "node_modules/.bin")]


def project_variables(folder: Path) -> dict[str, str]:
    folders = program_folders(folder) if _use.get() == "on" else []
    active = os.environ.get("VIRTUAL_ENV")
    if active and f"{active}/bin" not in os.get_exec_path() and all(each.name != "bin" for each in folders):
        folders.insert(0, Path(active, "bin"))
    if not folders:
        return {}
    variables = {"PATH": os.pathsep.join([*map(str, folders), os.environ.get("PATH", os.defpath)])}
    return variables | ({"VIRTUAL_ENV": str(folders[0].parent)} if folders[0].name == "bin" else {})


def project_path(folder: Path) -> str:
    return project_variables(folder).get("PATH") or os.environ.get("PATH", os.defpath)


def project_python(folder: Path) -> str:
    """The interpreter that the code in `folder` runs on."""
    return shutil.which("python3", path=project_path(folder)) or sys.executable


def left_out(folder: Path) -> str:
    """A line for the result, if the project has an environment that this call did not get."""
    if _use.get() != "untrusted" or not (folders := program_folders(folder)):
        return ""
    return (
        f"[The project's environment ({named(folders, folder)}) was left out, so global programs ran: "
        "the folder is not trusted, and the user did not approve this call.]"
    )


def named(folders: list[Path], start: Path) -> str:
    return " and ".join(os.path.relpath(each, start) for each in folders)
