"""Keeping the watcher in the Python and Node programs that this one starts with another environment."""

from __future__ import annotations

import os
import re
from functools import wraps
from typing import Any

from .reports import FOLDER, plan, report

_INTERPRETER = re.compile(r"(?:^|[/ ])(python|pypy|node)(?:js|[\d.]*t?)(?: |$)")
_ISOLATING = re.compile(r"-[bBdiOqsuvP]*[IES]")


def follow_subprocess(module: dict[str, Any]) -> None:
    create = module["Popen"].__init__

    @wraps(create)
    def __init__(self: Any, args: Any = None, *more: Any, **options: Any) -> None:
        try:  # noqa: SIM105
            _keep_watching(args, options)
        except Exception:
            pass
        create(self, args, *more, **options)

    module["Popen"].__init__ = __init__


def _keep_watching(args: Any, options: dict[str, Any]) -> None:
    if isinstance(args, (list, tuple)):
        words = [os.fsdecode(word) for word in args]
    else:
        words = os.fsdecode(args).split()
    environment = dict(os.environ if options.get("env") is None else options["env"])
    interpreter = _interpreter(words[0], environment)
    if not interpreter:
        return
    if interpreter != "node":
        flags = [word for word in words[1:3] if _ISOLATING.match(word)]
        if flags and _INTERPRETER.search(words[0]):
            cause = f"`{' '.join(words)[:100]}` ignores PYTHONPATH because of {flags[0]}"
            report("escaped", language="python", pid=0, cause=cause)
    restored = {**environment, "WORKBENCH_WATCH": FOLDER}
    for name, ours, separator in plan["variables"]:
        if ours not in (theirs := environment.get(name, "")):
            restored[name] = ours + separator + theirs if theirs else ours
    if restored != environment:
        options["env"] = restored


def _interpreter(program: str, environment: dict[str, str]) -> str:
    if found := _INTERPRETER.search(program):
        return found[1]
    for folder in [""] if "/" in program else os.get_exec_path(environment):
        if os.path.isfile(path := os.path.join(folder, program)):
            with open(path, "rb") as file:
                first = file.readline(300).decode("latin-1").strip()
            found = _INTERPRETER.search(first) if first.startswith("#!") else None
            return found[1] if found else ""
    return ""
