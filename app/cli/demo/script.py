"""The model's part in the demo. Words and calls are fixed; figures come from the tools' real results."""

import json
import re
from collections.abc import Generator
from typing import Any

from workbench.app.cli.demo.server import Json, Scripted, say, think, use

OPENING = "The total is wrong when I use a coupon. Find out why, and fix it."
TESTS = "python3 -m unittest"
AFTERWARDS = (
    "This model is scripted and has only one story to tell. The rest is real: press **F3** for a shell in "
    "the shop, try `/diff` or `/undo`, or quit with **Ctrl+Q** and run `workbench` with your own API key."
)


def _results(request: Json) -> list[dict[str, Any]]:
    return [block for block in request["messages"][-1]["content"] if block["type"] == "tool_result"]


def _story() -> Generator[Scripted, list[str], None]:
    yield say(
        think("A wrong total with a coupon. I will read how it is worked out, then watch the values."),
        "I'll start with how the total is worked out.",
        use("read", path="shop/checkout.py"),
        use("read", path="shop/cart.py"),
    )
    yield say(
        "Both files call `apply_coupon`. If the coupon counts twice, it will show at run time.",
        use("debug_probe", path="shop/coupons.py", line=5, label="coupon", expr="amount"),
        use("run", command="python3 main.py"),
    )
    (reading,) = yield say(use("debug_read", label="coupon"))
    amounts = [f"`{event['vals']['amount']}`" for event in json.loads(reading)["events"]]
    yield say(
        f"One checkout applied the coupon {len(amounts)} times: to {', then to '.join(amounts)}. "
        "`Cart.subtotal` has already taken it off.",
        use("replace", path="shop/checkout.py", old="apply_coupon(subtotal, cart.coupon)", new="subtotal"),
        use("replace", path="shop/checkout.py", old="from shop.coupons import apply_coupon\n\n", new=""),
        use("run", command="python3 main.py"),
    )
    _, tests = yield say(use("debug_strip", path="shop"), use("run", command=TESTS))
    passed = re.search(r"Ran (\d+) tests.*OK", tests, re.DOTALL)
    checked = f"All {passed[1]} tests pass" if passed else "The tests still fail"
    yield say(
        "**Fixed.** `total()` in `shop/checkout.py` applied the coupon to a subtotal that already had it.\n\n"
        f"{checked}, and my probe is gone again."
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
        except (StopIteration, ValueError):
            return say(AFTERWARDS)
