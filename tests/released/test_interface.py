"""What the docs of version 0.1 named. Programs are written against it, so none of it may move."""

from importlib import import_module

import pytest

from tests.support.agent import ToolRunner
from workbench import tools
from workbench.tools import registry

NAMES = {
    "core.tool": ("Tier Access read_access write_access Arguments Result Caller Call Tool READ WRITE EXEC"),
    "core.views": (
        "TextView MarkdownView CodeView FileDiff DiffView TableView Location LocationsView ImageView "
        "TerminalView TodoItem TodoView"
    ),
    "core.events": (
        "Usage Event TurnStarted TurnFinished PromptQueued PromptReturned PromptSent TextStreamed "
        "ThinkingStreamed ToolInputStreamed ReplyFinished Retrying Spent UsageChanged ToolStarted "
        "ToolProgress ToolFinished Choice Asked Answered Notice Failed ConversationReplaced "
        "ProbeCaptured InvestigationSkipped FilesWritten RootsChanged SettingChanged PanesChanged "
        "BadgeChanged DebuggerChanged"
    ),
    "core.errors": ("WorkbenchError UsageError explain"),
    "core.outputs": ("clip saved_output"),
    "core.bench": ("Service Bench"),
    "core.workspace.textfile": (
        "NotText split_lines line_end with_lf show_size TextFile decode open_regular read_bytes load"
    ),
    "core.agent.controller": ("Controller"),
    "core.agent.entries": (
        "Header Prompt Note Said Outcome Charge RootsSet Trimmed ThinkingDropped ImagesDropped Summary "
        "Rewound"
    ),
    "core.next_edit.prompt": ("instructions may_send build_prompt"),
    "core.next_edit.secrets": ("is_secret_name holds_private_key"),
    "tools.registry": ("import_tools load_tools load_tools_gently MODULES"),
    "app.commands.catalog": ("built_in MODULES"),
    "app.cli": "main",
}

EXAMPLE_TOOL = """
import asyncio

from workbench.core.tool import Arguments, Call, Result, Tier, Tool, read_access
from workbench.core.workspace import textfile


class WordCountArguments(Arguments):
    path: str


async def word_count(arguments: WordCountArguments, call: Call) -> Result:
    file = await asyncio.to_thread(textfile.load, call.bench.roots.resolve(arguments.path))
    words = len(file.text.split())
    return Result(str(words), summary=f"{words} words")


TOOLS = (
    Tool(
        "word_count",
        "Count the words in a file.",
        WordCountArguments,
        word_count,
        access=lambda arguments, bench: read_access(bench, bench.roots.resolve(arguments.path)),
        subject=lambda arguments: arguments.path,
        tiers=(Tier.READ, Tier.EXEC),
    ),
)
"""


@pytest.mark.parametrize("module", NAMES)
def test_a_released_module_keeps_its_names(module):
    assert set(NAMES[module].split()) - set(dir(import_module(f"workbench.{module}"))) == set()


async def test_the_released_example_tool_works_once_it_is_registered(bench, project, tmp_path, monkeypatch):
    (tmp_path / "word_count.py").write_text(EXAMPLE_TOOL)
    monkeypatch.setattr(tools, "__path__", [*tools.__path__, str(tmp_path)])
    monkeypatch.setattr(registry, "MODULES", (*registry.MODULES, "word_count"))
    (project / "a.txt").write_text("one two\nthree\n")
    result = await ToolRunner(bench)("word_count", path="a.txt")
    assert (result.text, result.summary) == ("3", "3 words")
    assert bench.writer and bench.processes
