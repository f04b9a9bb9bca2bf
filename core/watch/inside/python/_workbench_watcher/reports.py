"""The plan that the workbench wrote, and the file of reports that it reads."""

from __future__ import annotations

import json
import os
from typing import Any

FOLDER = os.environ.get("WORKBENCH_WATCH", "")


class System:
    """Taken at the start, since a program's tests may replace these with fakes."""

    open, write, close, getpid, stat = os.open, os.write, os.close, os.getpid, os.stat
    read, ftruncate, rename, getcwd, readlink = os.read, os.ftruncate, os.rename, os.getcwd, os.readlink
    allocate = getattr(os, "posix_fallocate", None)
    encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode


plan: dict[str, Any] = {}


def load_plan() -> None:
    with open(os.path.join(FOLDER, "plan.json"), encoding="utf-8") as file:
        plan.update(json.load(file))


def append(name: str, text: str) -> None:
    """The file is not kept open: a program may close our descriptor and reuse its number."""
    try:
        descriptor = System.open(f"{FOLDER}/{name}", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    except OSError:
        return
    try:
        System.write(descriptor, text.encode("utf-8", "backslashreplace"))
    except OSError:
        pass
    finally:
        System.close(descriptor)


def report(kind: str, **fields: Any) -> None:
    append("reports", System.encode({"is": kind, **fields}) + "\n")


def is_own(path: str) -> bool:
    """Whether a real path is the project's own code, and not a library installed below it."""
    if path.startswith(tuple(plan["never"])):
        return False
    for root in plan["roots"]:
        if path.startswith(root + "/"):
            return not any(part in plan["borrowed"] for part in path[len(root) :].split("/"))
    return False
