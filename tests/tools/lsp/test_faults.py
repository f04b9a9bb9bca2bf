import json
import sys
from pathlib import Path

import pytest
from lsprotocol import converters, types

from tests.support.programs import until
from tests.tools.lsp.projects import write
from workbench.tools.lsp import after_write
from workbench.tools.lsp.service import LanguageServers

AT = {"path": "a.odd", "line": 1, "symbol": "total"}


@pytest.fixture
def odd_server(project):
    def install(manner, timeout=30):
        log = project.parent / "heard.jsonl"
        command = [sys.executable, str(Path(__file__).with_name("odd_server.py")), manner, str(log)]
        entry = {"command": command, "extensions": [".odd"], "timeout": timeout}
        write(project, {".workbench/lsp.json": json.dumps({"odd": entry}), "a.odd": "total\n"})
        return lambda: [json.loads(line) for line in log.read_text().splitlines()]

    return install


@pytest.mark.parametrize(
    ("manner", "timeout", "says"),
    [
        ("exits", 30, "odd stopped (exit code 1). no licence file"),
        ("babbles", 30, "not speaking the language server protocol: Welcome to the server!"),
        ("garbles", 30, "not speaking the language server protocol"),
        ("strays", 30, "not speaking the language server protocol"),
        ("mute", 0.5, "odd did not answer in 0.5 s"),
        ("hangs", 0.5, "odd did not answer in 0.5 s"),
    ],
)
async def test_a_broken_server_gets_a_clear_error(manner, timeout, says, odd_server, tool):
    odd_server(manner, timeout)
    result = await tool("lsp", action="references", **AT)
    assert result.is_error and says in result.text, result.text


async def test_a_slow_server_lets_a_write_through_and_says_so(odd_server, tool, project, monkeypatch):
    monkeypatch.setattr(after_write, "FIRST_WAIT_SECONDS", 0.3)
    odd_server("hangs")
    result = await tool("write", path="b.odd", content="new\n")
    assert not result.is_error and "Not checked for errors: odd took over 0.3 s" in result.text
    assert (project / "b.odd").read_text() == "new\n"


async def test_every_message_follows_the_protocol(odd_server, tool, bench, project):
    heard = odd_server("polite")
    for action in ("references", "hover", "symbols", "code_actions", "rename"):
        await tool("lsp", action=action, new_name="sum", **AT)
    await tool("lsp", action="symbols", query="total")
    write(project, {"a.odd": "total 2\n"})
    await tool("lsp", action="diagnostics", path="a.odd")
    await bench.service(LanguageServers).aclose()
    await until(lambda: any(each.get("method") == "shutdown" for each in heard()))

    sent = [each for each in heard() if "method" in each]
    converter = converters.get_converter()
    for message in sent:
        converter.structure(message, types.METHOD_TO_TYPES[message["method"]][0])
        assert message.get("params", {}) is not None
    assert [each["method"] for each in sent[:2]] == ["initialize", "initialized"]
    [saved] = (each for each in sent if each["method"] == "textDocument/didSave")
    assert saved["params"]["text"] == "total 2\n"
    replies = {each["id"]: each for each in heard() if "method" not in each}
    assert replies["unknown"]["error"]["code"] == types.ErrorCodes.MethodNotFound
    assert replies["unasked"]["result"]["applied"] is False


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({**AT, "path": "a.nim"}, "nimlangserver is not installed. To install it: nimble install"),
        (AT, "No language server is known for .odd files"),
        ({**AT, "path": "absent.py"}, "absent.py"),
        ({**AT, "path": "a.py"}, "total is not on a.py:1, which reads `x = 1`. It is on line 2, 3."),
        ({**AT, "path": "a.py", "line": 9}, "a.py has no line 9"),
        ({**AT, "path": "a.py", "line": 3}, "may be in a comment or a string"),
        ({"path": "a.py"}, "needs line and symbol"),
    ],
)
async def test_a_bad_request_names_its_cause(arguments, says, tool, project):
    write(project, {"a.odd": "total", "a.nim": "total", "a.py": "x = 1\ntotal = 2\n# total\n"})
    result = await tool("lsp", action="references", **arguments)
    assert result.is_error and says in result.text, result.text


@pytest.mark.parametrize(
    ("text", "says"),
    [("{", "line 1"), ("[]", "must look like"), ('{"ty": {"comand": "x"}}', "unknown field `comand`")],
)
async def test_a_faulty_lsp_json_is_named_and_does_not_block_writes(text, says, tool, project):
    write(project, {".workbench/lsp.json": text, "a.py": "total = 1\n"})
    result = await tool("lsp", action="hover", **AT | {"path": "a.py"})
    assert result.is_error and "lsp.json" in result.text and says in result.text, result.text
    assert not (await tool("write", path="b.py", content="")).is_error


async def test_a_server_that_says_nothing_is_not_hung_and_no_verdict_is_made_up(odd_server, tool):
    odd_server("silent", timeout=4)
    result = await tool("lsp", action="diagnostics", path="a.odd")
    assert not result.is_error and "odd said nothing of it" in result.text
    assert "b.odd was not checked for errors" in (await tool("write", path="b.odd", content="x")).text


async def test_a_code_actions_command_runs_after_its_edit(odd_server, tool, project):
    odd_server("polite")
    asked = {"action": "code_actions", "path": "a.odd", "line": 1, "query": "Fix"}
    assert "it runs sign" in (await tool("lsp", **asked)).text
    assert not (await tool("lsp", **asked, apply=True)).is_error
    assert (project / "a.odd").read_text() == "signed fixed total\n"


async def test_a_write_with_no_server_says_why_it_was_not_checked(tool, project):
    entry = {"command": ["absent"], "extensions": [".odd"], "install": "get odd"}
    write(project, {".workbench/lsp.json": json.dumps({"odd": entry})})
    assert (
        "odd is not installed. To install it: get odd"
        in (await tool("write", path="a.odd", content="x")).text
    )
    assert "checked" not in (await tool("write", path="notes.txt", content="x")).text
    assert "too large" in (await tool("write", path="a.py", content="#" * 11_000_000)).text
