"""Deciding whether a call may run, and where, and asking when the mode or a rule says so."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from workbench.core.bench import Bench
from workbench.core.config.settings import RULE_SYNTAX, Approval
from workbench.core.errors import WorkbenchError
from workbench.core.events import Choice
from workbench.core.permissions.book import RuleBook, Verdict
from workbench.core.permissions.matching import allows, restricting, suggested_rule
from workbench.core.permissions.rules import Rule
from workbench.core.plaintext import one_line
from workbench.core.processes.project_environment import Use
from workbench.core.tool import Access, Tier
from workbench.core.views import TextView, View

if TYPE_CHECKING:
    from workbench.core.sandbox.service import Sandbox

Preview = Callable[[], Awaitable[Sequence[View]]]


class Refused(WorkbenchError):
    pass


class ScopeGrant(NamedTuple):
    """An "always" that no rule can express, such as for one guarded file or one pane."""

    tool: str
    scope: str
    command: str

    def __str__(self) -> str:
        return " ".join(filter(None, (self.command or self.tool, self.scope)))


class Grants:
    """The "always" answers of one conversation: rules, and grants of a scope."""

    def __init__(self, bench: Bench) -> None:
        self.given: list[str | ScopeGrant] = []


class Approvals:
    """Shared by an agent, its subagents and its cells."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._book, self._grants = bench.service(RuleBook), bench.service(Grants)
        # Any program's output can start an automatic turn, so it gets none of the user's grants.
        self.automatic = False

    @property
    def mode(self) -> Approval:
        settings = self._bench.settings
        return settings.probes.investigate_approval if self.automatic else settings.approval

    def forget(self) -> None:
        self._grants.given.clear()

    def sandbox_for(self, access: Access) -> "Sandbox | None":
        return self._sandbox() if self._wants_sandbox(access) and not self._sandbox().unavailable else None

    def _wants_sandbox(self, access: Access) -> bool:
        return self.mode == "auto" and access.confinable

    def _sandbox(self) -> "Sandbox":
        from workbench.core.sandbox.service import Sandbox

        return self._bench.service(Sandbox)

    def _rule(self, verdict: Verdict, tool: str, access: Access) -> Rule | None:
        return restricting(self._book.rules(verdict), tool, access, self._bench.roots)

    def check_denied(self, tool: str, access: Access) -> None:
        if rule := self._rule("deny", tool, access):
            raise Refused(f"Refused: the user's rule {rule.text} denies this. Do not work around it.")

    def permits(self, tool: str, access: Access) -> bool:
        """Whether a call that is not denied may run unasked."""
        if access.hook == "ask" or self._rule("ask", tool, access):
            return False
        if access.tier is Tier.READ:
            return True
        if self.mode == "plan":
            return False
        given = [] if self.automatic else self._grants.given
        if ScopeGrant(tool, access.particulars, access.command) in given:
            return True
        if access.insist:
            return False
        if self.mode == "all" or (self.mode in ("edits", "auto") and access.tier is Tier.WRITE):
            return True
        if access.hook == "allow" and not self.automatic:
            return True
        if self.sandbox_for(access) and not access.widens_sandbox:
            return True
        saved = () if self.automatic else self._book.saved()
        rules = self._book.rules("allow", imported=not self.automatic)
        rules += [Rule(each) for each in (*saved, *given) if isinstance(each, str)]
        return allows(rules, self._bench.settings.allow, tool, access, self._bench.roots)

    def would_ask(self, tool: str, access: Access) -> bool:
        refused = self._rule("deny", tool, access) or (self.mode == "plan" and access.tier is not Tier.READ)
        return self._bench.questions.attended and not refused and not self.permits(tool, access)

    def environment_for(self, tool: str, access: Access) -> Use:
        """Before the approval: whether the call will get the project's own programs."""
        bench = self._bench
        if not bench.settings.project_environment:
            return "off"
        if access.tier is not Tier.EXEC or self.mode in ("auto", "all") or bench.is_trusted(bench.roots.cwd):
            return "on"
        only_by_rule = allows(self._book.rules("allow"), bench.settings.allow, tool, access, bench.roots)
        return "untrusted" if only_by_rule and self.permits(tool, access) else "on"

    async def require(
        self, tool: str, subject: str, access: Access, preview: Preview | None = None
    ) -> "Sandbox | None":
        """Gives the sandbox that the call must run in, if any. Raises `Refused` if it may not run."""
        self.check_denied(tool, access)
        if not self.permits(tool, access):
            self._check_can_ask(tool, access)
            async with self._bench.questions.in_turn():
                # An "always" given while this call waited may cover it.
                if not self.permits(tool, access):
                    # What the request was made for holds, even if the mode changes before the answer.
                    sandbox = self.sandbox_for(access)
                    await self._ask(tool, subject, access, await preview() if preview else ())
                    return sandbox or self.sandbox_for(access)
        return self.sandbox_for(access)

    def _why_asking(self, tool: str, access: Access) -> str:
        if rule := self._rule("ask", tool, access):
            return f"The rule {rule.text} asks for it."
        if access.hook_reason:
            return access.hook_reason
        if self._wants_sandbox(access) and (lack := self._sandbox().unavailable):
            return f"No sandbox can start here, so it would run outside one: {lack}"
        return ""

    def _check_can_ask(self, tool: str, access: Access) -> None:
        if self.mode == "plan" and access.tier is not Tier.READ:
            raise Refused("Refused: plan mode only reads. Finish the plan and present it to the user.")
        if not self._bench.questions.attended:
            flag = "--approval edits" if access.tier is Tier.WRITE else "--approval all"
            can_be_listed = access.command and not access.particulars
            remedy = f"The user can permit it with {'--allow or ' if can_be_listed else ''}{flag}."
            raise Refused(
                f"Refused: this {access.tier} call needs approval, and nobody is there to ask. "
                f"{self._why_asking(tool, access) or remedy}"
            )

    async def _ask(self, tool: str, subject: str, access: Access, views: Sequence[View]) -> None:
        rule = suggested_rule(tool, access)
        grant = ScopeGrant(tool, access.particulars, access.command)
        can_grant = not (self.automatic or access.hook == "ask" or self._rule("ask", tool, access))
        # A long command is shown whole below the title, and need not stand there twice.
        title = f"Allow {tool} {one_line(subject, 50) if views and access.command else subject}".rstrip()
        if access.command and access.particulars:
            title += f" {one_line(access.particulars, 200)}"
        note = self._why_asking(tool, access)
        while True:
            choices = [Choice("y", "yes"), *(_always(rule, grant) if can_grant else ()), Choice("n", "no")]
            shown = [*views, TextView(note)] if note else views
            answer = await self._bench.questions.ask(f"{title}?", choices, shown, reason_for="n")
            if answer is None or answer.key != "e":
                break
            if RULE_SYNTAX.fullmatch(answer.text):
                rule, note = answer.text, ""
            else:
                note = f"{answer.text!r} is not a rule. Write one such as Bash(npm test *)."
        if answer is None or answer.key not in ("y", "a", "p"):
            reason = f" They said: {answer.text}" if answer and answer.text else ""
            raise Refused(f"The user refused this call.{reason}")
        if answer.key == "a" and can_grant:
            self._grants.given.append(rule or grant)
        elif answer.key == "p" and can_grant and rule:
            self._book.save(rule)


def _always(rule: str, grant: ScopeGrant) -> list[Choice]:
    if not rule:
        return [Choice("a", f"always: {grant}")]
    covers = Rule(rule).specifier if Rule(rule).kind == "Bash" and Rule(rule).specifier else rule
    return [
        Choice("a", f"always: {covers}"),
        Choice("p", "always, and save for this project"),
        Choice("e", "edit the rule", draft=rule),
    ]
