"""Deciding whether a call may run, and asking when the mode says so."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from workbench.core.agent.allowlist import is_allowed, suggest_prefixes
from workbench.core.bench import Bench
from workbench.core.config.settings import Approval
from workbench.core.errors import WorkbenchError
from workbench.core.events import Choice
from workbench.core.plaintext import one_line
from workbench.core.tool import Access, Tier
from workbench.core.views import View

Preview = Callable[[], Awaitable[Sequence[View]]]


class Refused(WorkbenchError):
    pass


class Approvals:
    """Shared by an agent, its subagents and its cells."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._always: set[tuple[str, Tier, str]] = set()
        self._prefixes: list[str] = []
        self._asking = asyncio.Lock()
        # Any program's output can start an automatic turn, so it gets none of the user's grants.
        self.automatic = False

    @property
    def mode(self) -> Approval:
        settings = self._bench.settings
        return settings.probes.investigate_approval if self.automatic else settings.approval

    def forget(self) -> None:
        self._always.clear()
        self._prefixes.clear()

    def permits(self, tool: str, access: Access) -> bool:
        if access.tier is Tier.READ:
            return True
        if self.mode == "plan":
            return False
        if not self.automatic and (tool, access.tier, access.scope) in self._always:
            return True
        if access.insist:
            return False
        if self.mode == "all" or (self.mode == "edits" and access.tier is Tier.WRITE):
            return True
        prefixes = [*self._bench.settings.allow, *(() if self.automatic else self._prefixes)]
        return bool(access.command) and is_allowed(access.command, prefixes)

    async def require(self, tool: str, subject: str, access: Access, preview: Preview | None = None) -> None:
        """Returns if the call may run, and raises `Refused` with the reason if not."""
        if self.permits(tool, access):
            return
        if self.mode == "plan":
            raise Refused("Refused: plan mode only reads. Finish the plan and present it to the user.")
        if not self._bench.questions.attended:
            flag = "--approval edits" if access.tier is Tier.WRITE else "--approval all"
            remedy = f"--allow or {flag}" if access.command else flag
            raise Refused(
                f"Refused: this {access.tier} call needs approval, and nobody is there to ask. "
                f"The user can permit it with {remedy}."
            )
        async with self._asking:
            # An "always" given while this call waited may cover it.
            if not self.permits(tool, access):
                await self._ask(tool, subject, access, await preview() if preview else ())

    async def _ask(self, tool: str, subject: str, access: Access, views: Sequence[View]) -> None:
        prefixes = suggest_prefixes(access.command)
        choices = [Choice("y", "yes"), Choice("n", "no")]
        if not self.automatic and (prefixes or not access.command):
            covers = ", ".join(prefixes) or f"{tool} {access.scope}".strip()
            choices.insert(1, Choice("a", f"always: {covers}"))
        # A long command is shown whole below the title, and need not stand there twice.
        title = f"Allow {tool} {one_line(subject, 50) if views and access.command else subject}".rstrip()
        answer = await self._bench.questions.ask(f"{title}?", choices, views, reason_for="n")
        if answer is None or answer.key not in ("y", "a"):
            reason = f" They said: {answer.text}" if answer and answer.text else ""
            raise Refused(f"The user refused this call.{reason}")
        if answer.key == "a" and access.command:
            self._prefixes += prefixes
        elif answer.key == "a":
            self._always.add((tool, access.tier, access.scope))
