import asyncio
import json
import os
import subprocess
import sys

import pytest
from PIL import Image

from tests.support.model import results, say, use
from tests.support.programs import is_gone, need, until
from workbench.core import events
from workbench.core.views import CodeView, ImageView, TableView
from workbench.tools.cells import kernel

both = pytest.mark.parametrize("language", ["python", "js"])
PID = {"python": "import os; os.getpid()", "js": "process.pid"}


@pytest.fixture
def cell(tool, language):
    """Takes the code in Python and in JavaScript, or one text that is both."""
    if language == "js":
        need("node")

    def run(python, js=None, **more):
        return tool("eval", language=language, code=js if js and language == "js" else python, **more)

    return run


def printed(tool, text):
    shown = (event.views[-1] for event in tool.events if isinstance(event, events.ToolProgress))
    return any(text in getattr(view, "text", "") for view in shown)


@both
async def test_state_lasts_until_a_reset_and_the_last_expression_is_the_result(cell):
    first = await cell(
        "import asyncio\nx = await asyncio.sleep(0, 20)\nprint('é', end='')\nx + 1",
        "const x = await Promise.resolve(20)\nprocess.stdout.write('é')\nx + 1",
    )
    assert (first.text, first.is_error, type(first.views[0])) == ("é\n21", False, CodeView)
    assert (await cell("x * 2")).text == "40"
    assert (await cell("x = 1; x", "const x = 1; x")).text == "1"
    assert (await cell("{'a': x}", "{a: x}")).text in ("{'a': 1}", "{ a: 1 }")
    assert "x" in (gone := await cell("x", reset=True)).text and gone.summary in (
        "NameError",
        "ReferenceError",
    )


@both
async def test_an_error_names_its_line_and_none_of_the_kernel(cell):
    failed = await cell("x = 5\nraise ValueError('no')", "let x = 5\nthrow new RangeError('no')")
    assert failed.is_error and "Error: no" in failed.text and "kernel" not in failed.text
    assert "line 2" in failed.text or ">:2:" in failed.text
    assert (await cell("x = = 1")).summary == "SyntaxError"
    assert (await cell("x")).text == "5"


@both
async def test_an_edited_module_and_its_importers_load_afresh(cell, project):
    (project / "rate.py").write_text("RATE = 1\n")
    (project / "price.py").write_text("from rate import RATE\nprice = RATE * 10\n")
    (project / "rate.mjs").write_text("export default 1\n")
    (project / "price.mjs").write_text("import rate from './rate.mjs'\nexport const price = rate * 10\n")
    code = ("from price import price\nprice", "import {\n price } from './price.mjs'\nprice")
    assert (await cell(*code)).text == "10"
    (project / "rate.py").write_text("RATE = 2\n")
    (project / "rate.mjs").write_text("export default 2\n")
    again = (await cell(*code)).text
    assert again.startswith("[rate.") and again.endswith("\n20")


@pytest.mark.parametrize("language", ["python"])
async def test_python_is_the_projects_own_and_its_usual_idioms_work(cell, project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    (project / "m.py").write_text("v = 1\n")
    assert (
        await cell("import sys, m, asyncio, pickle, importlib; print(sys.prefix)")
    ).text == f"{project}/.venv"
    (project / "m.py").write_text("v = 2\n")
    assert (await cell("importlib.reload(m).v")).text.endswith("\n2")
    assert "1:v = 2" in (await cell("asyncio.run(tool.read(path='m.py'))")).text
    assert (await cell("class A: n: int = 3\npickle.loads(pickle.dumps(A())).n, A.__annotations__")).text == (
        "(3, {'n': <class 'int'>})"
    )
    assert "no standard input" in (await cell("input()")).text
    assert not (await cell("sys.exit(0)")).is_error
    assert "1:v = 2" in (await cell("tool.read({'path': 'm.py'})")).text
    assert "'tool.read' was never awaited" in (await cell("tool.read(path='m.py'); 1")).text
    await cell("asyncio.get_event_loop().close()")
    assert (await cell("sys.exit(3)")).summary == "SystemExit"
    await cell("await asyncio.sleep(0); later = asyncio.create_task(asyncio.sleep(0.01, 'late'))")
    assert (await cell("await later")).text == "'late'"


@pytest.mark.parametrize("language", ["js"])
async def test_javascript_takes_every_form_of_import(cell, project):
    (project / "node_modules/dep").mkdir(parents=True)
    (project / "node_modules/dep/index.js").write_text("exports.n = 1")
    (project / "old.cjs").write_text("exports.n = 2")
    code = """import dep, * as all from "dep"; import { sep as s } from "node:path"; import "./old.cjs"
    export const text = "import x from 'y'; await z";
    [dep.n, all.n, s, require("./old.cjs").n, (await import("./old.cjs")).n, text].join()"""
    assert (await cell(code)).text == "\"1,1,/,2,2,import x from 'y'; await z\""
    (project / "old.cjs").write_text("exports.n = 3")
    assert (await cell("require('./old.cjs').n")).text.endswith("\n3")
    assert "no export named 'm'" in (await cell("import { m } from 'dep'")).text
    assert "late" in (await cell("Promise.reject(new Error('late')); 1")).text
    assert (await cell("s")).text == "'/'"


@pytest.mark.parametrize("language", ["js"])
async def test_javascript_is_taken_as_scripts_are_written(cell, project):
    (project / "c.js").write_text("module.exports = { host: (at) => new URL(at).host + process.argv0[0] }")
    (project / "d.json").write_text('{"n": 4}')
    forms = ("const a = 1", "let a", "function a() {}", "class a {}", "var a", "import a from './d.json'")
    for code in (*forms, *reversed(forms)):
        assert not (await cell(code)).is_error, code
    for code, value in {
        "let a; a": "(no output)",
        "import d from './d'; return d.n": "4",
        "async function main() { return (await tool.read({path: 'd.json'})).at(-2) }\nmain()": "'4'",
        "const URL = 'http://a.test', {JSON = 1} = {}; function process() { return {JSON} }": "(no output)",
        "import { host } from './c'; [host(URL), process().JSON]": "[ 'a.test/', 1 ]",
        "class Event {}; new Event()": "Event {}",
    }.items():
        assert (await cell(code)).text == value
    assert (await cell("const Map = nope()")).is_error
    assert (await cell("new Map().size")).text == "0"


@pytest.mark.parametrize("language", ["js"])
async def test_a_huge_string_is_cut_without_being_copied(cell):
    assert (await cell("'x'.repeat(1e8)")).text.startswith("'xxx")
    # Linux's own figure, since `maxRSS` starts at that of the process which forked this one.
    status = "require('fs').readFileSync('/proc/self/status', 'utf8').match(/VmHWM:\\s*(\\d+)/)[1]"
    peak = f"process.platform === 'linux' ? Number({status}) : process.resourceUsage().maxRSS"
    assert int((await cell(peak)).text) < 400_000


@both
async def test_tables_and_images_reach_the_card_and_a_damaged_image_is_left_out(cell, project):
    Image.new("RGB", (30, 20), "red").save(project / "a.png")
    result = await cell(
        "png = open('a.png', 'rb').read(); display(png, png[:30]); [{'a': 1}, {'a': 2, 'b': 'x'}]",
        "const png = require('fs').readFileSync('a.png'); display(png, png.subarray(0, 30));"
        "[{a: 1}, {a: 2, b: 'x'}]",
    )
    assert [type(view) for view in result.views] == [CodeView, ImageView, TableView]
    assert result.views[2] == TableView(("a", "b"), (("1", ""), ("2", "x")))
    assert len(result.images) == 1 and "cannot be decoded" in result.text


@both
async def test_probes_are_captured_even_in_a_flood(cell, bench):
    probe = json.dumps('@BLYCK@ {"label":"mid","vals":{"n":1}}')
    result = await cell(
        f"flood = 'x' * 99 + '\\n'; print(flood * 50000); print({probe}); print(flood * 50000); 'end'",
        "const flood = ('x'.repeat(99) + '\\n').repeat(50000);"
        f"for (t of [flood, {probe}, flood]) console.log(t); 'end'",
    )
    [event] = bench.probes.read().events
    assert (event.label, event.vals) == ("mid", {"n": 1})
    assert len(result.text) < 31_000 and result.text.endswith(
        f"'end'\n[1 probe event: debug_read sessionId={event.session_id}]"
    )


@both
async def test_tool_calls_nest_and_go_through_approvals(cell, tool, bench, project):
    (project / "a.txt").write_text("alpha\n")
    bench.change_setting("approval", "ask", save=False)
    bench.questions.attended = True

    def answer(asked):
        # Longer than the cell may take.
        key, delay = ("y", 0) if "eval" in asked.title else ("n", 1.5)
        asyncio.get_running_loop().call_later(delay, bench.questions.answer, asked.id, key)

    bench.bus.subscribe(events.Asked, answer)
    result = await cell(
        "print(await tool.read(path='a.txt'))\nawait tool.write(path='b', content='')",
        "console.log(await tool.read({path: 'a.txt'}))\nawait tool.write({path: 'b', content: ''})",
        timeout_s=1,
    )
    assert "1:alpha" in result.text and "ToolError: The user refused" in result.text
    assert not (project / "b").exists()
    outer, *inner = (event for event in tool.events if isinstance(event, events.ToolStarted))
    assert [(event.name, event.parent) for event in inner] == [("read", outer.id), ("write", outer.id)]


@pytest.mark.parametrize(
    ("language", "endless"),
    [
        ("python", "while True: pass"),
        ("python", "import asyncio; await asyncio.sleep(999)"),
        ("python", "import asyncio; await asyncio.sleep(0)\nwhile True: pass"),
        ("python", "import os; os.system('sleep 999')"),
        ("python", "await tool.run(command='sleep 999')"),
        ("js", "while (true) {}"),
        ("js", "await new Promise(() => {})"),
        ("js", "await new Promise((go) => setTimeout(go, 1)); while (true) {}"),
        ("js", "while (true) await 1"),
        ("js", "new Promise(() => {})"),
        ("js", "require('child_process').execSync('sleep 999')"),
    ],
)
async def test_a_timeout_keeps_the_state(cell, endless):
    await cell("x = 7")
    stopped = await cell(endless, timeout_s=0.3)
    assert stopped.is_error and "Timed out after 0.3 s. Its state is kept" in stopped.text
    assert (await cell("x")).text == "7"


@both
async def test_output_streams_and_esc_stops_the_cell_for_good(cell, tool):
    running = asyncio.create_task(
        cell(
            "import asyncio\nn = 0\nprint('going')\nwhile True: n += 1; await asyncio.sleep(0.001)",
            "let n = 0; console.log('going');"
            "while (true) { n++; await new Promise((go) => setTimeout(go, 1)) }",
        )
    )
    await until(lambda: printed(tool, "going"))
    running.cancel()
    await asyncio.wait([running])
    still = await cell(
        "was = n; await asyncio.sleep(0.05); int(n == was > 0)",
        "let was = n; await new Promise((go) => setTimeout(go, 50)); +(n === was && n > 0)",
    )
    assert still.text == "going\n[The output above is from the cell that was interrupted.]\n1"


@both
async def test_the_model_hears_of_a_death_during_a_cell_or_between_two(cell, language):
    died = await cell("import os; os._exit(3)", "process.exit(3)")
    assert died.is_error and "exit code 3" in died.text and "state is gone" in died.text
    pid = int((await cell(PID[language])).text)
    os.kill(pid, 9)
    await until(lambda: is_gone(pid))
    assert "state is gone" in (await cell("1")).text
    assert (await cell("2")).text == "2"


@pytest.mark.parametrize("language", ["python"])
async def test_a_cell_that_will_not_stop_is_killed(cell, monkeypatch):
    monkeypatch.setattr(kernel, "INTERRUPT_SECONDS", (0.1, 0.1))
    deaf = await cell("import signal; signal.signal(2, signal.SIG_IGN)\nwhile True: pass", timeout_s=0.3)
    assert "would not stop" in deaf.text and "state is gone" in deaf.text
    assert (await cell("1")).text == "1"


@pytest.mark.parametrize("language", ["python"])
async def test_a_cell_cannot_wait_for_its_own_kernel(cell):
    assert "is waiting for this call" in (await cell("await tool.eval(language='python', code='1')")).text


async def test_a_subagent_started_by_a_cell_has_a_kernel_that_ends_with_it(agent, model):
    model.script(
        say(use("eval", language="python", code="print(await tool.task(prompt='p', kind='general'))")),
        say(use("eval", language="python", code=PID["python"])),
        lambda request: say(results(request)[0]),
        say("Done."),
    )
    await agent.ask("go")
    pid = int(results(model.requests[-1])[0].split()[0])
    await until(lambda: is_gone(pid))
