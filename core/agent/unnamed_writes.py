"""Holds the user's rules for the files that a call changes without naming them, as a rename does."""

from collections.abc import Sequence

from workbench.core.permissions.book import RuleBook
from workbench.core.permissions.matching import restricting
from workbench.core.plaintext import listed
from workbench.core.tool import Access, Call, Tier
from workbench.core.workspace.changes import Change


class UnnamedWrites:
    """A reviewer of the writer's. `access` is what the call was approved for."""

    def __init__(self, tool: str, access: Access, call: Call) -> None:
        self._tool, self._access, self._call = tool, access, call

    def previewed(self, changes: Sequence[Change]) -> None:
        pass

    async def check(self, changes: Sequence[Change]) -> None:
        book, roots = self._call.bench.service(RuleBook), self._call.bench.roots
        paths = tuple(change.path for change in changes if change.path not in self._access.writes)
        rules = book.path_rules("deny", "Read", "Edit")
        asking = book.path_rules("ask", "Read", "Edit")
        # If such a rule has asked already, its request showed the whole diff.
        if not restricting(asking, self._tool, self._access, roots):
            rules += asking
        access = Access(Tier.WRITE, writes=paths)
        if paths and restricting(rules, self._tool, access, roots):
            await self._call.caller.require(self._tool, listed(map(roots.show, paths)), access)
