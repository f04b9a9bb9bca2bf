"""What a page gives is cut at its limit, and the result shows where."""

import json
import re

import pytest

from tests.support.programs import need
from workbench.core.outputs import saved_output


@pytest.fixture
async def browser(tool, project):
    need("chromium")
    (project / "a.html").write_text("<button>Press</button>" * 1200)
    await tool("browser", action="open", url="a.html", timeout_s=60)

    async def act(action, **arguments):
        return (await tool("browser", action=action, **arguments)).text

    return act


async def test_a_large_value_is_cut_with_a_mark(browser):
    async def value(code):
        text = await browser("evaluate", text=code)
        cut = re.search(r"output://(\w+)", text)
        return json.loads(saved_output(cut[1]).read_text() if cut else text)

    fields = await value("({...Array(30000).fill(1)})")
    assert len(fields) == 20_000 and fields["…"] == "[…]"
    assert await value("Array(5).fill('x'.repeat(6e5))") == ["x" * 600_000, "x" * 400_000 + "…", "[…]"]
    assert str(await value("[" * 30 + "]" * 30)) == "[" * 20 + "'[…]'" + "]" * 20
    assert (await value("document.body"))[2000:] == "…"
    assert 23_000 < len(await browser("observe", target="body")) < 24_200


async def test_dropped_notes_are_counted_and_a_cut_line_is_marked(browser):
    notes = (await browser("evaluate", text="for (let n = 1; n <= 13; n++) console.error(n)")).split("\n")
    assert notes[1:] == ["[3 earlier notes not shown]", *(f"[console error: {n}]" for n in range(4, 14))]
    assert await browser("evaluate", text="console.log('x'.repeat(3000))") == "undefined"
    assert (await browser("console")).endswith(f"\nlog: {'x' * 1995}…")
