"""The hooks before and after one tool call."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from workbench.core.agent.approvals import Refused
from workbench.core.hooks.config import Hook
from workbench.core.hooks.running import Answer
from workbench.core.hooks.service import Hooks, strictest
from workbench.core.hooks.translation import EDIT_NAMES, RUNS_UNSEEN_CODE, ShownCall, shown_call, shown_write
from workbench.core.permissions.matching import restricting
from workbench.core.permissions.rules import Rule
from workbench.core.setup.consent import Consent
from workbench.core.tool import Access, Call, Result, Tier
from workbench.core.workspace.changes import Change, ShownDiffs
from workbench.core.workspace.review import reviewed_by


class CallHooks:
    def __init__(self, tool: str, call: Call, notes: list[str]) -> None:
        """What the hooks have to say to the model is added to `notes`."""
        self._tool, self._call, self._notes = tool, call, notes
        self._hooks = call.bench.service(Hooks)
        self._arguments: dict[str, Any] = {}
        self._verdict = Answer()
        self._planned: list[Change] = []
        self._written: list[Change] = []
        self._was_updated = False
        self._evades_guard = False

    async def before(
        self, arguments: dict[str, Any], access: Access, preview: Callable[[], Awaitable[object]] | None
    ) -> dict[str, Any] | None:
        """Gives the arguments, if a hook changed them. Raises `Refused`."""
        self._arguments = arguments
        if not self._hooks.matching("PreToolUse"):
            return None
        if preview and (access.writes or access.tier is Tier.WRITE) and self._watches_edits():
            with reviewed_by(self):
                await preview()
            # No person has seen that diff, so it does not bind the write.
            self._call.remembered(ShownDiffs).pop(self._call.id, None)
        shown = self._shown(access, self._planned)
        answers = [await self._judge(each) for each in shown]
        for each, answer in zip(shown, answers, strict=True):
            if answer.updated_input is not None:
                self._arguments = each.updated(self._arguments, answer.updated_input)
        self._was_updated = self._arguments != arguments
        self._verdict = strictest(answers)
        if self._verdict.decision == "allow" and not all(each.decision for each in answers):
            self._verdict = Answer()
        self._evades_guard = self._tool in RUNS_UNSEEN_CODE and await self._has_bash_guard()
        return self._arguments if self._was_updated else None

    def decided(self, access: Access) -> Access:
        """With the hooks' decision in it."""
        if self._verdict.decision == "ask":
            return _asking(access, self._verdict)
        if self._evades_guard:
            reason = "It could run commands that your Bash hooks would not see."
            return replace(access, insist=True, scope="unseen by Bash hooks", hook_reason=reason)
        # A hook cannot allow what it is not shown: a probe's code, another folder, leaving the sandbox.
        saw_it_all = self._tool == "read" or not (access.particulars or access.widens_sandbox)
        return replace(access, hook="allow") if self._verdict.decision == "allow" and saw_it_all else access

    def previewed(self, changes: Sequence[Change]) -> None:
        self._planned = [change for change in changes if change.before != change.after]

    async def check(self, changes: Sequence[Change]) -> None:
        """Called by the writer. A write that no preview foretold is judged now."""
        judged = {(change.path, change.after) for change in self._planned}
        for change in changes:
            if self._watches_edits() and not self._was_updated and (change.path, change.after) not in judged:
                access = Access(Tier.WRITE, writes=(change.path,))
                answer = await self._judge(shown := shown_write("", {}, change, access))
                if answer.updated_input is not None:
                    shown.updated({}, answer.updated_input)
                if answer.decision == "ask":
                    asking = _asking(access, answer)
                    await self._call.caller.require(
                        self._tool, self._call.bench.roots.show(change.path), asking
                    )
        self._written += changes

    async def after(self, access: Access, result: Result) -> None:
        if result.is_error or not self._hooks.matching("PostToolUse"):
            return
        for shown in self._shown(access, self._written):
            answer = await self._fire("PostToolUse", shown, tool_response=shown.response(result))
            if answer.decision == "deny":
                self._notes.append(f"The user's hook, after {self._tool}: {answer.reason}")

    def _watches_edits(self) -> bool:
        return bool(self._hooks.matching("PreToolUse", *EDIT_NAMES))

    async def _has_bash_guard(self) -> bool:
        """One that matches every tool sees this call too, but cannot read a command in it."""
        guards = [hook for hook in self._hooks.matching("PreToolUse", "Bash") if not hook.in_background]
        return bool(await self._call.bench.service(Consent).approved(guards))

    def _shown(self, access: Access, changes: Sequence[Change]) -> list[ShownCall]:
        writes = [
            shown_write(self._tool, self._arguments, change, Access(Tier.WRITE, writes=(change.path,)))
            for change in changes
        ]
        named = [replace(each, names=(*each.names, self._tool)) for each in writes]
        return named or [shown_call(self._tool, self._arguments, access, self._call.bench.roots.cwd)]

    async def _judge(self, shown: ShownCall) -> Answer:
        answer = await self._fire("PreToolUse", shown)
        if answer.decision == "deny" or answer.halt:
            raise Refused(f"Refused by the user's hook: {answer.reason or 'it ended the turn.'}")
        return answer

    async def _fire(self, event: str, shown: ShownCall, **fields: Any) -> Answer:
        hooks = [hook for hook in self._hooks.matching(event, *shown.names) if self._applies(hook, shown)]
        answer = await self._hooks.fire(
            hooks, tool_name=shown.names[0], tool_input=shown.input, tool_use_id=self._call.id, **fields
        )
        self._notes += (f"The user's hook, about {self._tool}: {text}" for text in answer.context)
        return answer

    def _applies(self, hook: Hook, shown: ShownCall) -> bool:
        if not hook.condition:
            return True
        return (
            restricting([Rule(hook.condition)], self._tool, shown.access, self._call.bench.roots) is not None
        )


def _asking(access: Access, answer: Answer) -> Access:
    return replace(access, hook="ask", hook_reason=f"A hook of yours asks for it. {answer.reason}".strip())
