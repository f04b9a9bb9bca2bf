"""Pages that go past a limit, in Chromium."""

import re
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.limits.inputs import text
from benchmarks.limits.scene import Scene
from benchmarks.limits.site import serving
from benchmarks.tool_calls import tools_in
from workbench.core.outputs import saved_output
from workbench.core.tool import Result

Action = dict[str, Any]


def whole(result: Result) -> str:
    return result.text


async def browsing(*actions: Action, judged: Callable[[Result], str] = whole) -> str:
    """Opens a.html. Gives the result of the last action, and how long that took."""
    Path("a.html").touch()
    with serving() as url:
        async with tools_in(Path.cwd()) as tools:
            for action in ({"action": "open", "url": f"{url}/a.html", "timeout_s": 60}, *actions):
                start = time.monotonic()
                result = await tools.call("browser", action)
            return f"{judged(result)} After {time.monotonic() - start:.0f} s."


def script(code: str, **more: object) -> Action:
    return {"action": "evaluate", "text": code, **more}


def evaluating(code: str, judged: Callable[[Result], str] = whole) -> partial[Awaitable[str]]:
    return partial(browsing, script(code, timeout_s=60), judged=judged)


def saved(result: Result) -> str:
    """The whole of a result that was cut."""
    found = re.search(r"read output://(\w+)", result.text)
    return saved_output(found[1]).read_text() if found else result.text


def counting(part: str) -> Callable[[Result], str]:
    return lambda result: f"{saved(result)[-80:]} Kept {saved(result).count(part):,}."


def tree(result: Result) -> str:
    return f"{len(result.text) / 1000:.0f},000 characters, then {saved(result).count('button'):,} buttons"


def picture(result: Result) -> str:
    return f"{result.text} Images: {len(result.images)}."


async def failed_request(path: str) -> str:
    Path("a.html").touch()
    with serving() as url:
        async with tools_in(Path.cwd()) as tools:
            await tools.call("browser", {"action": "open", "url": f"{url}/a.html"})
            await tools.call("browser", script(f"await (await fetch('/{path}')).text(); 0", timeout_s=60))
            events = (await tools.call("debug_read", {})).text
    return " ".join(f"A body of {len(body)} characters." for body in re.findall(r'"body":"(.*?)"', events))


async def never_starting() -> str:
    Path("stuck").write_text("#!/bin/sh\nexec sleep 99\n")
    Path("stuck").chmod(0o755)
    async with tools_in(Path.cwd()) as tools:
        tools.bench.change_setting("browser.executable", str(Path("stuck").resolve()))
        return (await tools.call("browser", {"action": "open", "url": "about:blank"})).text


BUTTONS = text("a.html", "<button>Press</button>", 5000)
TABS = [{"action": "open", "url": "about:blank", "tab": str(number)} for number in range(2, 22)]
CONSOLE = {"action": "console"}
LONG_LINES = "for (let n = 0; n < 600; n++) console.log('x'.repeat(1e5))"
PROBE_FIRST = """console.log('@BLYCK@ {"label":"a"}'); for (let n = 0; n < 5000; n++) console.log(n)"""

CASES = (
    Scene("browser: 21 tabs", partial(browsing, *TABS), "20 tabs are open"),
    Scene("browser: a wait of 601 s", partial(browsing, script("1", timeout_s=601)), "or equal to 600"),
    Scene(
        "browser: a silent server",
        partial(browsing, {"action": "open", "url": "/silent"}),
        re.compile(r"(?s)Timeout 15000ms.* After 1[5-9] s"),
    ),
    Scene(
        "browser: a missing target",
        partial(browsing, {"action": "click", "target": "Absent"}),
        re.compile(r"No visible element.* After [34] s"),
    ),
    Scene(
        "browser: waiting 6 s for one",
        partial(browsing, {"action": "click", "target": "Absent", "timeout_s": 6}),
        re.compile(r"No visible element.* After [67] s"),
    ),
    Scene(
        "browser: an endless loop",
        partial(browsing, script("for (;;);", timeout_s=1)),
        "in 1 s.\n[a script that never yielded was stopped]",
    ),
    Scene(
        "browser: a page that takes all memory",
        evaluating("const all = []; for (;;) all.push(Array(1e6).fill(0.5))"),
        "crashed",
    ),
    Scene(
        "browser: 5,000 buttons",
        partial(browsing, judged=tree),
        re.compile(r"^6,000 characters, then 5,000 buttons"),
        BUTTONS,
    ),
    Scene(
        "browser: observing them",
        partial(browsing, {"action": "observe"}, judged=tree),
        "24,000 characters, then 5,000 buttons",
        BUTTONS,
    ),
    Scene(
        "browser: observing a part",
        partial(browsing, {"action": "observe", "target": "body"}, judged=tree),
        "24,000 characters, then 5,000 buttons",
        BUTTONS,
    ),
    Scene(
        "browser: a million items",
        evaluating("Array(1e6).fill(7)", counting("7")),
        '7,"[…]"] Kept 19,999.',
    ),
    Scene(
        "browser: a million fields",
        evaluating("({...Array(1e6).fill(true)})", counting("true")),
        '"[…]"} Kept 19,999.',
    ),
    Scene(
        "browser: a value 1,000 deep",
        evaluating("let a = []; for (let n = 0; n < 1000; n++) a = [a]; a"),
        re.compile(r'^\[{20}"\[…\]"'),
    ),
    Scene(
        "browser: 400 strings of 1 MB",
        evaluating("Array(400).fill('x'.repeat(1e6))", counting("x")),
        '"[…]"] Kept 1,000,000.',
    ),
    Scene("browser: a long element", evaluating("document.body"), re.compile(r'^"<body>.{1994}…"'), BUTTONS),
    Scene(
        "browser: a picture of a long element",
        partial(browsing, {"action": "screenshot", "target": "p"}, judged=picture),
        "over 4,000 pixels long. This is its start.] Images: 1.",
        text("a.html", "<p style='height: 1000000px'>Tall", 1),
    ),
    Scene(
        "browser: 600 console lines of 100 kB",
        partial(browsing, script(LONG_LINES, timeout_s=60), CONSOLE, judged=saved),
        re.compile(r"^\[100 earlier lines not kept\](\nlog: x{1995}…){500} After"),
    ),
    Scene("browser: a probe before 5,000 lines", evaluating(PROBE_FIRST), "1 new probe event"),
    Scene(
        "browser: 50 errors at once",
        evaluating("for (let n = 1; n <= 50; n++) console.error(`fault ${n}`)"),
        re.compile(r"\[40 earlier notes.*(\n\[console error: fault.*){10} After"),
    ),
    Scene("browser: a failure of 1 MB", partial(failed_request, "declared/1/500"), "of 500 characters"),
    Scene("browser: a failure of 2 MB", partial(failed_request, "declared/2/500"), "of 0 characters"),
    Scene(
        "browser: one of 2 MB, undeclared", partial(failed_request, "megabytes/2/500"), "of 500 characters"
    ),
    Scene("browser: one of 150 MB", partial(failed_request, "megabytes/150/500"), "of 0 characters"),
    Scene(
        "browser: a console line of 20 MB",
        partial(browsing, script("console.log('x'.repeat(2e7))", timeout_s=60), CONSOLE),
        re.compile("^log: x{1995}… After"),
    ),
    Scene("browser: one that never starts", never_starting, re.compile("did not start.*60000ms")),
)
