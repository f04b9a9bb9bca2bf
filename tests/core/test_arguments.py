import pytest

from workbench.core.errors import WorkbenchError
from workbench.tools.registry import import_tools

TOOLS = {tool.name: tool for tool in import_tools()}
LEAST = {
    "run": {"command": "true"},
    "search": {"pattern": "a"},
    "replace": {"path": "a", "old": "b", "new": ""},
    "debug": {"action": "stack"},
    "debug_read": {},
    "task": {"prompt": "a"},
    "lsp": {"action": "status"},
}


@pytest.mark.parametrize("blank", [None, ""])
@pytest.mark.parametrize("name", LEAST)
def test_a_blank_optional_argument_was_left_out(name, blank):
    tool = TOOLS[name]
    assert tool.parse(dict.fromkeys(tool.schema()["properties"], blank) | LEAST[name]) == tool.parse(
        LEAST[name]
    )


def test_empty_stays_where_it_has_a_meaning():
    assert TOOLS["ast_edit"].parse({"pattern": "a()", "rewrite": ""}).rewrite == ""
    assert TOOLS["browser"].parse({"action": "fill", "target": "Name", "text": ""}).text == ""


def test_structure_may_come_as_json_and_text_that_looks_like_it_stays_text():
    probes = '[{"path": "a.py", "line": 1, "label": "a", "expr": "[1]", "condition": null}]'
    parsed = TOOLS["run"].parse({"command": "[1]", "probes": probes, "trace": '["f"]'})
    assert (parsed.command, parsed.probes[0].expr, parsed.trace) == ("[1]", "[1]", ["f"])
    assert TOOLS["todo"].parse({"items": ['{"text": "a", "status": "done"}']}).items[0].text == "a"


def test_an_error_inside_an_argument_lists_that_arguments_fields():
    with pytest.raises(WorkbenchError, match=r"Each of items takes: text, status\.$"):
        TOOLS["todo"].parse({"items": [{"content": "a"}]})
