"""The model's part in the demo. Words and calls are fixed; figures come from the tools' real results."""

import re
from collections.abc import Generator
from typing import Any

from workbench.app.cli.demo.server import Json, Scripted, say, think, use

OPENING = "The total is wrong when I use a coupon. Find out why, and fix it."
TESTS = "python3 -m unittest"
BUGGY = """from shop.coupons import apply_coupon

SHIPPING = 5.00


def total(cart):
    subtotal = cart.subtotal()
    goods = apply_coupon(subtotal, cart.coupon)
"""
FIXED = """SHIPPING = 5.00


def total(cart):
    goods = cart.subtotal()
"""
AFTERWARDS = (
    "This model is scripted and has only one story to tell. The rest is real: press **F3** for a shell in "
    "the shop, try `/record`, `/diff` or `/undo`, or quit with **Ctrl+Q** and run `workbench` with your key."
)


def _results(request: Json) -> list[dict[str, Any]]:
    return [block for block in request["messages"][-1]["content"] if block["type"] == "tool_result"]


def _story() -> Generator[Scripted, list[str], None]:
    (digest,) = yield say(
        think("One recorded run will show what the failing test did, with its values."),
        "I'll run the tests, recorded.",
        use("run", command=TESTS, record=True),
    )
    (calls, _) = yield say(
        "The failing test passes through `apply_coupon` more than once. The recording has each call.",
        use(
            "recording",
            action="find",
            name="apply_coupon",
            test=re.findall(r"First failure: (.*)", digest)[0],
        ),
        use("read", path="shop/checkout.py"),
    )
    steps = [f"`{before}` → `{after}`" for before, after in re.findall(r"amount=([\d.]+).*→ ([\d.]+)", calls)]
    yield say(
        f"One checkout takes the coupon off {len(steps)} times: {', then '.join(steps)}. "
        "`Cart.subtotal` has already done it, so `total` must not.",
        use("replace", path="shop/checkout.py", old=BUGGY, new=FIXED),
    )
    (tests,) = yield say(use("run", command=TESTS))
    passed = re.search(r"Ran (\d+) tests.*OK", tests, re.DOTALL)
    checked = f"All {passed[1]} tests pass" if passed else "The tests still fail"
    yield say(
        f"**Fixed** in `shop/checkout.py:5`. The coupon came off twice: {', then '.join(steps)}. "
        f"{checked}.\n\n"
        "Type `/record` to step through the failing run yourself, backward too."
    )


class DemoModel:
    def __init__(self, seconds_per_piece: float) -> None:
        self._pace = seconds_per_piece
        self._story = _story()
        self._begun = False

    def __call__(self, request: Json) -> Scripted:
        answer = self._next(request)
        answer.piece_length, answer.seconds_per_piece = 10, self._pace
        return answer

    def _next(self, request: Json) -> Scripted:
        if not self._begun:
            self._begun = True
            return next(self._story)
        results = _results(request)
        if failed := [result for result in results if result.get("is_error")]:
            self._story.close()
            return say(f"The script cannot go on from here: {failed[0]['content']}\n\n{AFTERWARDS}")
        try:
            return self._story.send([result["content"] for result in results])
        except (StopIteration, ValueError, IndexError):
            return say(AFTERWARDS)
