"""While a probe is in, its line is short, and the project's usual checks pass."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.programs import need
from tests.support.watching import use_node, write
from tests.tools.probes.samples import SAMPLES
from tests.tools.probes.test_probing import probe
from tests.tools.probes.toolchains import call, printed

LOOP = "def total(prices):\n    for price in prices:\n        print(price)\n"
PYTHON = {
    "imports": f'"""Sums."""\n\nimport os\n\n\n{LOOP}\n\ntotal([os.sep])\n',
    "future": f"from __future__ import annotations\n\n\n{LOOP}",
    "docstring": f'"""Sums."""\n\n\n# About it.\n{LOOP}',
    "bare": LOOP,
}
LIST = """
    type Item = { name: string };

    export function List({ items }: { items: Item[] }) {
      const names: string[] = items.map((item) => item.name);
      return (
        <ul title={names.join()}>
          {items.map((item) => (
            <li key={item.name}>{item.name}</li>
          ))}
        </ul>
      );
    }

    List({ items: [{ name: "pen" }] });
"""
ESLINT = """
    import js from "@eslint/js";
    import ts from "typescript-eslint";
    export default [js.configs.recommended, ...ts.configs.recommended];
"""


def line_of(path, text):
    return next(number for number, line in enumerate(path.read_text().split("\n"), 1) if text in line)


@pytest.mark.parametrize("code", PYTHON.values(), ids=PYTHON)
async def test_python_passes_ruff_and_reads_short(tool, project, code):
    path = project / "main.py"
    path.write_text(code)
    for expr in ("price", "[price,  'a long text, which no formatter would leave on this line' * 2]"):
        await probe(tool, "main.py", line_of(path, "print(price)"), expr)
    assert '        __blyck__("p", "price")  # @BLYCK@:probe\n' in path.read_text()
    ruff = Path(sys.executable).with_name("ruff")
    call(project, ruff, "check", "--isolated", "--no-cache", "--select", "E,F,W,I,B,UP,SIM,RUF,S,Q")
    call(project, ruff, "format", "--isolated", "--no-cache", "--check")
    shown = (await tool("read", path="main.py")).text
    assert "shared code, folded" in shown
    assert len(shown) < len(code) + 500
    await tool("debug_strip")
    assert path.read_text() == code


async def test_typescript_and_jsx_pass_tsc_eslint_and_prettier(tool, project, monkeypatch):
    use_node(monkeypatch, project)
    options = {"strict": True, "jsx": "react-jsx", "noEmit": True, "types": [], "target": "es2020"}
    options |= {"moduleResolution": "bundler", "noUnusedLocals": True}
    plain = "export const twice = (n) => n * 2;\nconst four = twice(2);\nexport default four;\n"
    config = json.dumps({"compilerOptions": options})
    write(
        project, {"list.tsx": LIST, "twice.mjs": plain, "eslint.config.mjs": ESLINT, "tsconfig.json": config}
    )
    before = {name: (project / name).read_bytes() for name in ("list.tsx", "twice.mjs")}
    for name, text, expr in (
        ("list.tsx", "<li ", "item"),
        ("list.tsx", "const names", "item.name"),
        ("list.tsx", "return (", "names.nothing.length"),
        ("twice.mjs", "export default", "four"),
        ("twice.mjs", "export default", "four+1"),
        ("twice.mjs", "n * 2", "n"),
    ):
        assert "moved" not in (await probe(tool, name, line_of(project / name, text), expr)).text
    assert 'blyckProbe("p", () => four, "four", 4); // @BLYCK@:probe\n' in (project / "twice.mjs").read_text()
    tools = project / "node_modules/.bin"
    call(project, tools / "tsc")
    call(project, tools / "eslint", "--max-warnings", "0", *before)
    call(project, tools / "prettier", "--check", *before)
    events = [each for name in before for each in printed(call(project, tools / "tsx", name).stderr)]
    assert [(each["vals"].get("expr") or each["vals"], each["loc"]) for each in events] == [
        ({"item.name": "pen"}, "list.tsx:5"),
        ("names.nothing.length", "list.tsx:7"),
        ({"item": {"name": "pen"}}, "list.tsx:11"),
        ({"n": 2}, "twice.mjs:2"),
        ({"four": 4}, "twice.mjs:4"),
        ({"four+1": 5}, "twice.mjs:5"),
    ]
    await tool("debug_strip")
    assert {name: (project / name).read_bytes() for name in before} == before


async def test_rust_passes_rustfmt(tool, project):
    sample = SAMPLES["rust"]
    (project / sample.name).write_text(sample.code)
    call(project, need("rustfmt"), sample.name)
    await probe(tool, sample.name, sample.line, "total")
    call(project, "rustfmt", "--check", sample.name)


@pytest.mark.parametrize("lang", ["python", "js", "ts", "rust"])
async def test_probes_of_the_first_release_are_stripped_beside_new_ones(tool, project, lang):
    sample = SAMPLES[lang]
    (project / sample.name).write_text((Path(__file__).with_name("released") / f"{lang}.txt").read_text())
    await probe(tool, sample.name, line_of(project / sample.name, "HERE"), "total")
    await tool("debug_strip")
    assert (project / sample.name).read_text() == sample.code
