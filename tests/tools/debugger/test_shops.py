"""The double coupon, found in both example shops without touching a file."""

import json

import pytest

from tests.support.programs import need
from tests.tools.debugger.conftest import at, probe
from workbench.core.views import CodeView, TableView

SHOPS = [
    pytest.param("shop", "main.py", "shop/checkout.py", 8, "shop/coupons.py", "apply_coupon", id="python"),
    pytest.param("js-shop", "main.js", "src/checkout.js", 7, "src/coupons.js", "applyCoupon", id="node"),
]
each_shop = pytest.mark.parametrize(("shop", "main", "checkout", "line", "coupons", "function"), SHOPS)


@each_shop
async def test_one_launch_and_one_step_show_the_second_discount(
    debug, tool, shop, main, checkout, line, coupons, function
):
    need("node")
    debug.copy_example(shop)
    before = debug.files()

    first = await debug("launch", program=main, breakpoints=[at(checkout, line)])
    assert f"Stopped (breakpoint) at {checkout}:{line}" in first
    assert f"> {line}:" in first and "  subtotal = 45" in first and f"{main}:" in first
    assert "already being debugged" in (second := await debug.refused("launch", program=main))
    assert '"stop"' in second

    step = await tool("debug", action="step_over")
    assert "* goods = 40.5" in step.text and "  subtotal = 45" in step.text
    assert [view.marked_line for view in step.views if isinstance(view, CodeView)] == [line + 1]
    assert any(row[0] == "* goods" for view in step.views if isinstance(view, TableView) for row in view.rows)
    assert "SAVE10" in await debug("evaluate", expr="cart.coupon", frame=1)
    assert "nope" in await debug.refused("evaluate", expr="nope")
    assert "no frame 99" in await debug.refused("scopes", frame=99)
    assert "Exited with code 0" in await debug("continue")
    assert "$4" in await debug("output")
    assert debug.files() == before
    await debug.leaves_no_process()


@each_shop
async def test_probes_and_a_trace_show_it_while_the_program_runs_through(
    debug, tool, shop, main, checkout, line, coupons, function
):
    need("node")
    debug.copy_example(shop)
    before = debug.files()

    text = await debug("launch", program=main, probes=[probe(coupons, 5, "amount")], trace=[function])

    assert text.startswith("Exited with code 0") and f"seen {coupons}:5" in text
    assert debug.events()[:6] == [
        (f"{function}:call", {"amount": 50, "code": "SAVE10"}),
        ("seen", {"amount": 50}),
        (f"{function}:return", {"return": 45}),
        (f"{function}:call", {"amount": 45, "code": "SAVE10"}),
        ("seen", {"amount": 45}),
        (f"{function}:return", {"return": 40.5}),
    ]
    read = json.loads((await tool("debug_read", source="debugger", label="seen")).text)
    assert read["events"][0]["loc"] == f"{coupons}:5"
    assert debug.files() == before


async def test_debug_diff_compares_two_traced_runs(debug, tool):
    need("node")
    debug.write("a.js", "const half = (n) => n / 2;\nhalf(4);\nhalf(Number(process.argv[2]));\n")
    for number in ("10", "14"):
        await debug("launch", program="a.js", args=[number], trace=["half"])
    text = (await tool("debug_diff")).text
    assert "half:call" in text and "10" in text and "14" in text
