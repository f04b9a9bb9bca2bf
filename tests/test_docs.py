import json
import re

import msgspec
import pytest

from tests.support.programs import REPOSITORY
from workbench.app.cli import SUBCOMMANDS
from workbench.app.cli.launch import build_parser
from workbench.app.commands.catalog import built_in
from workbench.app.screen.keymap import ACTIONS, spell
from workbench.core.config.settings import Settings
from workbench.tools.registry import import_tools

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def page(name):
    return (REPOSITORY / "docs" / f"{name}.md").read_text()


def rows(name):
    """The cells of each row in a page's tables."""
    lines = [line for line in page(name).splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


def test_every_command_and_flag_is_listed_and_no_other():
    listed = " ".join(row[0] for row in rows("commands"))
    assert set(re.findall(r"`workbench ([a-z-]{3,})", listed)) == set(SUBCOMMANDS)
    assert set(re.findall(r"`(--[a-z-]+)`", listed)) == set(
        re.findall(r"--[a-z-]+", build_parser().format_help())
    )
    assert set(re.findall(r"`/([a-z-]+)", listed)) == set(built_in())


def test_every_key_is_listed_with_its_name():
    listed = {row[2].strip("`"): row[0].split(",")[0] for row in rows("keys") if row[-1].startswith("`")}
    assert listed == {action.name: spell((*action.keys, "none")[0]) for action in ACTIONS}


def test_every_setting_is_listed_with_its_default():
    defaults = {}
    for name, value in msgspec.to_builtins(Settings()).items():
        inner = value if isinstance(value, dict) and value else {"": value}
        defaults |= {f"{name}.{key}".rstrip("."): json.dumps(each) for key, each in inner.items()}
    listed = {
        row[0].strip("`"): row[1].strip("`").replace("unset", "null")
        for row in rows("settings")
        if row[0][0] == "`"
    }
    assert listed == defaults


def test_every_tool_is_listed_with_its_arguments():
    listed = {row[0].strip("`"): re.findall("`(.*?)`", row[1]) for row in rows("tools")[1:]}
    schemas = {tool.name: tool.schema() for tool in import_tools()}
    assert listed == {
        name: [key + "?" * (key not in schema.get("required", ())) for key in schema["properties"]]
        for name, schema in schemas.items()
    }


async def test_the_example_tool_works(tool, project):
    example = {"__name__": __name__}
    exec(re.search(r"```python\n(.*?)```", page("architecture"), re.DOTALL)[1], example)
    tool.dispatcher.tools["word_count"] = example["TOOLS"][0]
    (project / "a.txt").write_text("one two\nthree\n")
    assert (await tool("word_count", path="a.txt")).text == "3"


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere_and_the_readme_leads_to_each_page(path):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", path.read_text())
    assert [target for target in targets if not (path.parent / target).exists()] == []
    assert path == PAGES[0] or f"docs/{path.name}" in PAGES[0].read_text()
