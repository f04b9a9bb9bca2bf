"""`edit`: patches anchored to line numbers of a version that the model has read."""

from typing import TYPE_CHECKING

from workbench.core.reading.seen import Seen
from workbench.core.tool import Arguments
from workbench.core.workspace.roots import Roots
from workbench.tools.edit.patch import parse
from workbench.tools.edit.writing_tool import writing_tool

if TYPE_CHECKING:
    from workbench.tools.edit.revision import Plan

DESCRIPTION = """\
Change files by line number. Start each file with its [path#TAG] header from read; new lines start with +.
[cart.py#a3f9]
PUT 12-14
+    return total
PUT <1
+import math
CUT 30-41 @name
[money.py#77c0]
PUT >5 @name
PUT a-b (or a) replaces, PUT <n and PUT >n insert before and after n, CUT removes (@name keeps the lines \
for a PUT), MV path moves the file, REM deletes it. Numbers always refer to the tagged version, and only \
to lines you have seen. All applies or nothing. The result has the new tag and numbers, so do not read \
again. In a notebook, a `# %% [code]` line starts a cell."""


class EditArguments(Arguments):
    patch: str


def paths(arguments: EditArguments) -> list[str]:
    return [name for section in parse(arguments.patch) for name in (section.path, section.move_to) if name]


def plan(arguments: EditArguments, roots: Roots, seen: Seen) -> "Plan":
    from workbench.tools.edit import anchored

    return anchored.plan(parse(arguments.patch), roots, seen)


TOOLS = (writing_tool("edit", DESCRIPTION, EditArguments, paths, plan),)
