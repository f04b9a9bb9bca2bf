"""How much of a core the app takes while a reply streams, for each shape of reply."""

import time

from benchmarks.rig import private_home, processor_seconds, settled_app
from tests.support.model import say, think, use

# About 150 tokens a second, in 50 events.
PIECE_CHARACTERS, PIECE_SECONDS = 12, 0.02
CHARACTERS = 12_000
WORDS = "The `subtotal` of a **cart** is what its lines come to, see shop/cart.py:12, before any coupon. "


def repeated(line: str) -> str:
    return "".join(line.format(number) for number in range(CHARACTERS // len(line)))


REPLIES = {
    "table": "| File | Line | Finding |\n|---|--:|---|\n"
    + repeated("| `shop/file{0}.py` | {0} | A **coupon** counts twice when the cart has lines |\n"),
    "paragraphs": repeated(WORDS * 4 + "\n\n"),
    "one paragraph": repeated(WORDS),
    "nested list": "- Findings\n" + repeated("  - item {0}: " + WORDS + "\n"),
    "code": "```python\n" + repeated("def total_{0}(cart):\n    return sum(cart.lines) * {0}\n") + "```",
    "thinking": think(repeated(WORDS)),
    "a file to write": use("write", path="out.txt", content=repeated(WORDS + "\n")),
}


def main() -> None:
    with private_home() as (project, model), settled_app(project) as window:
        for number, (name, reply) in enumerate(REPLIES.items()):
            ending = f"End{number}."
            model.script(say(reply, ending, piece_length=PIECE_CHARACTERS, seconds_per_piece=PIECE_SECONDS))
            window.send("go\r")
            window.pause(1)
            start, used = time.perf_counter(), processor_seconds(window.process)
            seconds = window.sees(ending, timeout=120) - start
            print(
                f"{name:<18}{(processor_seconds(window.process) - used) / seconds:>6.1%} of a core",
                flush=True,
            )
            window.pause(1)


if __name__ == "__main__":
    main()
