"""`replace`: swap one piece of a file's text for another."""

from typing import TYPE_CHECKING

from pydantic import Field

from workbench.core.reading.seen import Seen
from workbench.core.tool import Arguments
from workbench.core.workspace.roots import Roots
from workbench.tools.edit.writing_tool import writing_tool

if TYPE_CHECKING:
    from workbench.tools.edit.revision import Plan

DESCRIPTION = "Replace the text `old`, which must occur once in the file (or set `all`), with `new`."


class ReplaceArguments(Arguments):
    path: str = Field(min_length=1)
    old: str = Field(min_length=1)
    new: str
    all: bool = False


def plan(arguments: ReplaceArguments, roots: Roots, seen: Seen) -> "Plan":
    from workbench.tools.edit.unanchored import plan_replace

    return plan_replace(arguments.path, arguments.old, arguments.new, arguments.all, roots, seen)


TOOLS = (writing_tool("replace", DESCRIPTION, ReplaceArguments, lambda arguments: [arguments.path], plan),)
