"""`write`: a new file, or all of one that the model has read."""

from typing import TYPE_CHECKING

from pydantic import Field

from workbench.core.reading.seen import Seen
from workbench.core.tool import Arguments
from workbench.core.workspace.roots import Roots
from workbench.tools.edit.writing_tool import writing_tool

if TYPE_CHECKING:
    from workbench.tools.edit.revision import Plan

DESCRIPTION = "Create a file (and its folders), or overwrite one that you have read in full."


class WriteArguments(Arguments):
    path: str = Field(min_length=1)
    content: str


def plan(arguments: WriteArguments, roots: Roots, seen: Seen) -> "Plan":
    from workbench.tools.edit.unanchored import plan_write

    return plan_write(arguments.path, arguments.content, roots, seen)


TOOLS = (writing_tool("write", DESCRIPTION, WriteArguments, lambda arguments: [arguments.path], plan),)
