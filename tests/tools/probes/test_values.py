"""One table of cases for each language holds the watcher, the shim and inserted probes to the same values."""

import pytest

from tests.support.watching import probe, seen, use_python
from workbench.tools.probes.languages import named

PYTHON_NAMES = """\
import collections, dataclasses, datetime, decimal, enum, pathlib
Colour = enum.IntEnum("Colour", "RED")
Login = dataclasses.make_dataclass("Login", ["user", ("word", str, dataclasses.field(repr=False))])
class Slotted:
    __slots__ = ("x", "unset")
    def __init__(self): self.x = 1
class Lazy:
    def __init__(self): self.rows = None
    def __repr__(self): raise SystemExit(3)
    __str__ = __len__ = __iter__ = __repr__
    everything = property(__repr__)
loop = [1]
loop.append(loop)
"""
PYTHON = {
    "[None, True, 1.5, 'é']": [None, True, 1.5, "é"],
    "[float('nan'), float('-inf')]": ["nan", "-inf"],
    "{1: (2,), 'a': {3}}": {"1": [2], "a": [3]},
    "collections.deque([1])": [1],
    "collections.namedtuple('P', 'x')(1)": {"x": 1},
    "loop": [1, "[cycle]"],
    "b'a'": "b'a'",
    "Colour.RED": "Colour.RED",
    "Login('ann', 'hush')": {"user": "ann"},
    "Slotted()": {"x": 1},
    "Lazy()": {"rows": None},
    "object()": "<object>",
    "Lazy": "<class Lazy>",
    "ValueError('bad')": "ValueError: bad",
    "datetime.date(2020, 1, 2)": "date(2020-01-02)",
    "decimal.Decimal('1.10')": "Decimal('1.10')",
    "pathlib.PurePosixPath('a')": "PurePosixPath('a')",
}
JAVASCRIPT_NAMES = """\
class Lazy { rows = null; get all() { process.exit(3); }
  toJSON() { process.exit(3); } toString() { process.exit(3); } }
const loop = [1];
loop.push(loop);
"""
JAVASCRIPT = {
    "[null, true, 1.5, 'é']": [None, True, 1.5, "é"],
    "[NaN, -Infinity, undefined, 10n]": ["NaN", "-Infinity", "undefined", "10"],
    "new Map([[1, new Set([2])]])": {"1": [2]},
    "loop": [1, "[cycle]"],
    "new Lazy()": {"rows": None},
    "({ get all() { process.exit(3); } })": {"all": "[getter]"},
    "Lazy": "[function Lazy]",
    "new RangeError('bad')": "RangeError: bad",
    "new Date(0)": "1970-01-01T00:00:00.000Z",
    "/a/g": "/a/g",
    "Promise.resolve()": "[Promise]",
    "new URL('http://localhost/a')": "http://localhost/a",
}
LANGUAGES = {
    "py": (PYTHON, PYTHON_NAMES, "python3", "__import__('blyck').blyck_dbg('p', {'cases': cases})"),
    "js": (JAVASCRIPT, JAVASCRIPT_NAMES, "node", "require('./blyck.js').blyckDbg('p', { cases })"),
}


@pytest.mark.parametrize("way", ["watcher", "inserted", "shim"])
@pytest.mark.parametrize("suffix", LANGUAGES)
async def test_every_way_shows_the_same_values(tool, bench, project, monkeypatch, suffix, way):
    use_python(monkeypatch, "own")
    cases, names, runner, by_hand = LANGUAGES[suffix]
    code = f"{names}cases = [{', '.join(cases)}];\n{by_hand if way == 'shim' else 'len = 0'}\n"
    (project / f"main.{suffix}").write_text(code)
    (project / f"blyck.{suffix}").write_text(named(suffix).shim_source())
    wanted = probe(f"main.{suffix}", code.count("\n"), "cases")
    if way == "inserted":
        await tool("debug_probe", **wanted)
    await tool("run", command=f"{runner} main.{suffix}", probes=[wanted] if way == "watcher" else [])
    assert dict(zip(cases, seen(bench)[0], strict=True)) == cases
