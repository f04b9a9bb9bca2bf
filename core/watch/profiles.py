"""A short table of where a run's time or memory went, and the change since the last one."""

import contextlib
from pathlib import Path
from typing import NamedTuple

import msgspec

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count, one_line
from workbench.core.syntax.sourcemaps import map_of_file
from workbench.core.watch.javascript import outline
from workbench.core.watch.javascript.script import Script
from workbench.core.watch.plan import Profile, is_own
from workbench.core.workspace import textfile
from workbench.core.workspace.roots import Roots

ROWS = 12


class _Row(msgspec.Struct, array_like=True):
    path: str
    line: int
    name: str
    own: float
    total: float
    calls: int
    # From Node, whose places are those of the script that ran.
    column: int = 0
    script: str = ""


class Cost(NamedTuple):
    line: int
    own: float
    total: float
    calls: int


# By file and function, or by file and the text of a line, so that an edit elsewhere changes no key.
Costs = dict[tuple[str, str], Cost]


def read(folder: Path, roots: Roots) -> tuple[Costs, int]:
    """With the number of profiles that are not whole, as on a full disk."""
    costs: Costs = {}
    damaged = 0
    scripts: dict[str, Script | None] = {}
    for file in (folder / "profiles").iterdir():
        if file.name.startswith("script-") or file.suffix == ".draft":
            continue
        try:
            rows = msgspec.json.decode(file.read_bytes(), type=list[_Row])
        except (OSError, msgspec.MsgspecError):
            damaged += 1
            continue
        for row in rows:
            if row.script and row.script not in scripts:
                scripts[row.script] = _script(Path(row.path), folder / "profiles" / Path(row.script).name)
            path, line, name = _in_source(row, scripts.get(row.script))
            if is_own(path, roots.paths):
                key = roots.show(path), name or _line_text(path, line)
                old = costs.get(key, Cost(line, 0, 0, 0))
                costs[key] = Cost(line, old.own + row.own, old.total + row.total, old.calls + row.calls)
    return costs, damaged


def _script(path: Path, copy: Path) -> Script | None:
    try:
        text = copy.read_bytes().decode(errors="replace")
        script = Script(path, text, map_of_file(path, text))
    except (OSError, WorkbenchError):
        return None
    for index in range(len(script.sources)):
        with contextlib.suppress(WorkbenchError):
            script.open_source(index)
    return script


def _in_source(row: _Row, script: Script | None) -> tuple[Path, int, str]:
    if script is None:
        return Path(row.path), row.line, row.name
    functions = script.outline.functions
    if row.line == 0:
        # V8 knows only the name of a function that has been freed.
        named = (each for each in functions.pieces if outline.function_name(each.node).endswith(row.name))
        piece = next(named, None)
    elif row.line == 1 and row.column <= script.wrapper_end:
        piece = None
    else:
        piece = functions.at(script.outline.offset(row.line - 1, row.column))
    if piece and (same := script.function_of(piece.node)):
        return same.file.path, same.line, outline.function_name(same.piece.node)
    return script.sources[0] if len(script.sources) == 1 else Path(row.path), 1, "<module>"


def _line_text(path: Path, line: int) -> str:
    with contextlib.suppress(WorkbenchError, OSError, IndexError):
        return textfile.load(path).lines[line - 1].strip()
    return f"line {line}"


def _amount(value: float, kind: Profile) -> str:
    if kind == "cpu":
        return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.1f} ms"
    return f"{value / 1e6:.1f} MB" if value >= 1e6 else f"{value / 1e3:.1f} kB"


def _change(now: float, before: float | None, kind: Profile) -> str:
    if before is None:
        return "new"
    return f"{'+' if now >= before else '−'}{_amount(abs(now - before), kind)}"


def table(costs: Costs, earlier: Costs | None, kind: Profile) -> list[str]:
    total = sum(cost.own for cost in costs.values())
    if not total:
        return [
            "Profile: nothing was measured in the project's own Python or Node code. "
            "Python saves its profile when it ends, and none when it is killed outright."
        ]
    what = {
        "cpu": "Time (Python: waiting included, and small calls are slowed)",
        "memory": "Memory (Python: held at the peak, by line; Node: allocated in all, by function)",
    }[kind]
    heading = f"{what}: {_amount(total, kind)} in the project's code"
    if earlier is not None:
        before = sum(cost.own for cost in earlier.values())
        heading += (
            f", {_change(total, before, kind)} since the last profile of "
            f"this command ({_amount(before, kind)})"
        )
    lines = [f"{heading}. Own includes the libraries that it calls."]
    top = sorted(costs.items(), key=lambda item: -item[1].own)[:ROWS]
    for (path, name), cost in top:
        if cost.own < total / 500:
            break
        facts = [f"{cost.own / total:4.0%} {_amount(cost.own, kind)} own"]
        facts += [f"{_amount(cost.total, kind)} total"] if cost.total > cost.own else []
        facts += [count(cost.calls, "call" if kind == "cpu" else "block")] if cost.calls else []
        if earlier is not None:
            facts.append(
                _change(cost.own, earlier[path, name].own if (path, name) in earlier else None, kind)
            )
        lines.append(f"{', '.join(facts)}  {path}:{cost.line} {one_line(name, 80)}")
    for key, cost in sorted((earlier or {}).items(), key=lambda item: -item[1].own)[:3]:
        if key not in dict(top) or costs[key].own < total / 500:
            now = _amount(costs[key].own, kind) if key in costs else "nothing"
            lines.append(f"was {_amount(cost.own, kind)}, now {now}  {key[0]} {one_line(key[1], 80)}")
    return lines
