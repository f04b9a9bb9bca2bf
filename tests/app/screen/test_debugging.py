from tests.support.programs import need, until
from workbench.widgets.probes.panel import ProbePanel

SOURCE = """\
function share(bill, people) {
  const note = "[red]tip[/]";
  return bill.total.toFixed(people);
}
const dinner = { guests: ["Ada", "Bo"], tags: { late: { by: 20 } } };
share(dinner, 2);
"""


async def test_one_key_replays_a_crash_with_its_locals_on_screen(screen, bench, project):
    need("node")
    (project / "a.js").write_text(SOURCE)
    async with screen() as app:
        await bench.panes.run("node a.js", project)
        await app.sees("ERROR crash")
        app.app.query_one(ProbePanel).query_one("ProbeList").focus()
        await app.pilot.pause()
        await app.press("end", "r")
        await app.sees("debugger · exception", "share a.js:3", "people = 2", 'note = "[red]tip[/]"', "a.js:6")
        await app.press("down", "enter")
        await app.sees('guests = ["Ada", "Bo"]')
        await app.press("c")
        await app.sees("Exited with code 1")
        await app.loses("debugger ·")


async def test_the_person_can_step_a_program_that_the_agent_stopped(screen, tool, project):
    need("node")
    (project / "a.js").write_text(SOURCE)
    async with screen(size=(80, 24)) as app:
        await tool("debug", action="launch", program="a.js", breakpoints=[{"path": "a.js", "line": 6}])
        await app.sees("debugger · breakpoint", "6▶ share(dinner, 2);", "F10 to step it yourself")
        await app.press("f10")
        await until(lambda: app.app.query_one("DebuggerView").has_focus_within)
        await app.press("s")
        await app.sees("2▶   const note", "n next")
        await app.press("n")
        await app.sees('note* = "[red]tip[/]"')
        await app.press("x")
        await app.sees("Ended the program")
        await until(lambda: app.app.prompt.has_focus)
        await app.press(*"hello")
        await app.sees("hello")


async def test_pausing_a_blocked_program_shows_where_it_waits(screen, tool, project):
    (project / "a.py").write_text(
        "import asyncio\nasync def take(number):\n"
        "    asyncio.get_running_loop().call_soon(open, 'up', 'w')\n"
        "    await asyncio.Queue().get()\nasyncio.run(take(7))\n"
    )
    async with screen() as app:
        await tool("debug", action="launch", program="a.py", breakpoints=[{"path": "a.py", "line": 5}])
        await app.sees("debugger · breakpoint")
        await app.press("f10")
        await until(lambda: app.app.query_one("DebuggerView").has_focus_within)
        await app.press("c")
        await app.sees("debugger · running")
        await until((project / "up").exists)
        await app.press("p")
        await app.sees("debugger · blocked", "thread MainThread", "task Task-1", "take a.py:4 number=7")
