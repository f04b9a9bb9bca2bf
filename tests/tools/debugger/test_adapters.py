import json
import sys
from pathlib import Path

import pytest

from tests.support.agent import ToolRunner
from tests.tools.debugger.conftest import at, probe
from workbench.core.bench import Bench
from workbench.core.config.locations import config_dir
from workbench.core.tool import Tier
from workbench.tools.debugger.launching.status import adapter_states
from workbench.tools.debugger.tools import TOOLS

SNAKE = {"snake": {"command": [sys.executable, "-m", "debugpy.adapter"], "extensions": [".snake"]}}


def configure(text):
    config_dir().mkdir(parents=True, exist_ok=True)
    (config_dir() / "dap.json").write_text(text, encoding="utf-8-sig")


async def test_dap_json_adds_an_adapter_whose_output_reaches_a_pane(debug, bench):
    configure(json.dumps(SNAKE))
    name = debug.write("a.snake", "n = [1, 2]\nprint('hiss')\nn = 0\n")
    text = await debug("launch", program=name, breakpoints=[at(name, 3)], probes=[probe(name, 2, "n[1]")])
    assert "at a.snake:3" in text and debug.events() == [("seen", {"n[1]": 2})]
    await debug("continue")
    assert "hiss" in await debug("output")


async def test_an_untrusted_projects_dap_json_starts_nothing(debug, project):
    debug.write(".workbench/dap.json", json.dumps(SNAKE))
    bench = Bench(project, {"approval": "all"})
    result = await ToolRunner(bench)("debug", action="launch", program=debug.write("a.snake", ""))
    await bench.aclose()
    assert "ignored until the folder is trusted" in result.text
    assert "snake" in [state.name for state in await adapter_states(debug.bench)]


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "line 1"), ('{"x": {"comand": ["a"]}}', "comand"), ("[]", "object")]
)
async def test_a_broken_dap_json_is_named(debug, text, cause):
    configure(text)
    said = await debug.refused("launch", program=debug.write("a.py", ""))
    assert "dap.json" in said and cause in said


async def test_a_missing_adapter_gives_its_install_command(debug, bench, project, monkeypatch):
    debug.write("bin/gdb", "#!/bin/sh\necho 'GNU gdb (Debian 13.1-3) 13.1'\n")
    (project / "bin/gdb").chmod(0o755)
    monkeypatch.setenv("PATH", str(project / "bin"))
    monkeypatch.setenv("HOME", str(project))
    assert "go install github.com/go-delve" in await debug.refused("launch", program=debug.write("a.go", ""))
    assert "version 13, and 14 or later" in await debug.refused("launch", program=debug.write("a.c", ""))
    states = {state.name: state for state in await adapter_states(bench)}
    assert states["debugpy"].state == "ready" and "go install" in states["delve"].install


async def test_an_adapter_that_dies_at_once_is_quoted(debug):
    configure(json.dumps({"odd": {"command": ["sh", "-c", "echo no licence >&2"]}}))
    assert "no licence" in await debug.refused("launch", program=debug.write("a.x", ""), adapter="odd")


@pytest.mark.parametrize(
    ("action", "arguments", "cause"),
    [
        ("launch", {}, "needs a program"),
        ("launch", {"program": "absent.py"}, "no program 'absent.py'"),
        ("launch", {"program": "."}, "is a folder"),
        ("launch", {"program": "a.py", "adapter": "nope"}, "The adapters are: debugpy"),
        ("launch", {"program": "a.py", "breakpoints": [{"line": 1}]}, "a path and a line"),
        ("launch", {"program": "a.py", "trace": ["f"] * 201}, "at most 200"),
        ("attach", {}, "a pid or a port"),
        ("continue", {}, "No program is being debugged"),
    ],
)
async def test_bad_requests_name_their_cause(debug, action, arguments, cause):
    debug.write("a.py", "")
    assert cause in await debug.refused(action, **arguments)


def test_looking_is_reading_and_running_code_is_not(bench):
    [tool] = TOOLS

    def tier(action, **arguments):
        return tool.access_for(tool.parse({"action": action, **arguments}), bench).tier

    assert {tier("stack"), tier("scopes"), tier("output"), tier("variables", expr="a.b[0]")} == {Tier.READ}
    assert {tier("variables", expr="f()"), tier("evaluate", expr="a"), tier("continue")} == {Tier.EXEC}
    assert len(json.dumps(tool.definition)) <= 2300


async def test_a_condition_holds_with_an_adapter_that_has_none(debug):
    command = [sys.executable, str(Path(__file__).with_name("plain_adapter.py"))]
    configure(json.dumps({"plain": {"command": command, "extensions": [".snake"]}}))
    name = debug.write("a.snake", "for n in range(5):\n    m = n\n")
    await debug("launch", program=name, breakpoints=[at(name, 2, condition="n == 3")])
    assert "3" in await debug("evaluate", expr="n")
