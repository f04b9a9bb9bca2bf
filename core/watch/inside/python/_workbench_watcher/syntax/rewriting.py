"""Deciding what a module needs, and rewriting its syntax tree for that."""

from __future__ import annotations

import ast
from binascii import b2a_base64, crc32
from fnmatch import fnmatchcase
from importlib.util import decode_source
from typing import Any

from ..reports import FOLDER, System, append, is_own, plan, report
from . import nodes, probing, tracing

SUGGESTED_NAMES = 2000


def points_of(kind: str) -> list[tuple[int, dict[str, Any]]]:
    return [(number, point) for number, point in enumerate(plan["points"]) if point["kind"] == kind]


def probes_in(path: str) -> list[tuple[int, dict[str, Any]]]:
    return [(number, probe) for number, probe in points_of("probe") if probe["path"] == path]


def traces_for(path: str, module: str) -> list[tuple[int, dict[str, Any]]]:
    own = is_own(path)
    return [(number, each) for number, each in points_of("trace") if tracing.may_apply(each, module, own)]


def is_recorded(path: str) -> bool:
    return bool(plan["record"]) and is_own(path)


def defines_traced(path: str, module: str, code: Any) -> bool:
    """Told from the compiled code, so that a module with no such function keeps its cached bytecode."""
    patterns = [trace["name"].rpartition(".")[2] for _, trace in traces_for(path, module)]
    if not patterns:
        return False
    names = set(tracing.defined_names(code))
    if is_own(path):
        report("defined", names=sorted(name for name in names if name.isidentifier())[:SUGGESTED_NAMES])
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


def note_namesake(path: str, module: str) -> None:
    """An installed copy of the project may be running in place of the files that are probed."""
    ending = "/" + module.replace(".", "/") + ("/__init__.py" if path.endswith("/__init__.py") else ".py")
    for number, probe in points_of("probe"):
        if probe["path"] != path and probe["path"].endswith(ending):
            report("namesake", point=number, path=path)


def refuse(path: str, module: str, cause: str) -> None:
    """Say that this file runs as it is, though something in it should be watched."""
    numbers = [number for number, _ in probes_in(path) + traces_for(path, module)]
    report("unwatched", path=path, points=numbers, cause=cause, recorded=is_recorded(path))


def rewrite(tree: ast.Module, source: bytes | str, path: str, module: str) -> None:
    text = source if isinstance(source, str) else decode_source(source)
    traced = _traced_functions(tree, path, module)
    for number, probe in probes_in(path):
        try:
            report("placed", point=number, line=probing.insert(tree, number, probe, text.split("\n")))
        except probing.Unplaceable as error:
            report("unwatched", path=path, points=[number], cause=str(error))
    if plan["record"] and (traced or is_own(path)):
        _record(tree, text, path, None if is_own(path) else {id(each[0]) for each in traced})
    for function, number, label, owner in traced:
        tracing.insert(function, number, label, owner, path)


def _traced_functions(tree: ast.Module, path: str, module: str) -> list[tuple[Any, int, str, str]]:
    traces = traces_for(path, module)
    if not traces:
        return []
    modules = [module, path.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")]
    functions = list(nodes.functions(tree))
    found = []
    for number, trace in traces:
        pattern = trace["name"]
        named = [each for each in functions if tracing.names(pattern, modules, each[1])]
        for function, qualified in named or functions:
            owner = "" if named else tracing.heir(pattern, function, qualified)
            if not named and not owner:
                continue
            if compiler := nodes.compiler_of(function):
                cause = f"@{compiler} compiles {qualified} to machine code"
                report("unwatched", path=path, points=[number], cause=cause)
                continue
            if named:
                report("placed", point=number, line=function.lineno)
            else:
                report("inheritable", point=number)
            found.append((function, number, qualified if trace["glob"] else pattern, owner))
    return found


def _record(tree: ast.Module, text: str, path: str, chosen: set[int] | None) -> None:
    from .recording import Rewriter

    # The same file has the same id in every process, so a site means the same in all streams.
    identity = f"{path}\0{text}".encode("utf-8", "surrogateescape")
    digest = crc32(identity).to_bytes(4, "big") + crc32(identity[::-1]).to_bytes(4, "big")
    file_id = b2a_base64(digest).decode()[:7].replace("/", "_").replace("+", "-")
    rewriter = Rewriter(file_id, chosen, ":=" in text)
    rewriter.module(tree)
    for cause in rewriter.gaps:
        report("unwatched", path=path, points=[], cause=cause, recorded=True)
    draft = f"sources/{file_id}.{System.getpid()}"
    append(draft, System.encode({"path": path, "text": text, "sites": rewriter.sites}))
    try:  # noqa: SIM105
        System.rename(f"{FOLDER}/{draft}", f"{FOLDER}/sources/{file_id}")
    except OSError:
        pass
