"""A conversation's hooks: `bench.service(Hooks)`."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from workbench.core.bench import Bench
from workbench.core.events import Notice
from workbench.core.hooks.config import Hook
from workbench.core.hooks.running import Answer, run_hook
from workbench.core.sandbox.current import inside
from workbench.core.setup.consent import Consent
from workbench.core.system.tasks import BackgroundTasks

if TYPE_CHECKING:
    from workbench.core.sandbox.service import Sandbox

PERMISSION_MODES = {"ask": "default", "edits": "acceptEdits", "all": "bypassPermissions"}


class Hooks:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._consent = bench, bench.service(Consent)
        self._background = BackgroundTasks()
        # `session_id` and `transcript_path`, from the session.
        self.conversation: dict[str, str] = {"session_id": "", "transcript_path": ""}
        # Set once a hook has ended the running turn.
        self.halted = False

    def matching(self, event: str, *names: str) -> list[Hook]:
        return [hook for hook in self._consent.hooks if hook.event == event and hook.matches(*names)]

    async def fire(self, hooks: Sequence[Hook], **fields: Any) -> Answer:
        """Run hooks side by side, each once. The strictest decision wins."""
        approved = await self._consent.approved(hooks)
        unique = {(hook.line, hook.project): hook for hook in approved}.values()
        if not unique:
            return Answer()
        mode = self._bench.settings.approval
        common = {"cwd": str(self._bench.roots.cwd), "permission_mode": PERMISSION_MODES.get(mode, mode)}
        payload = self.conversation | common | {"hook_event_name": approved[0].event} | fields
        with inside(await asyncio.to_thread(self._sandbox)):
            for hook in unique:
                if hook.in_background:
                    self._background.start(run_hook(self._bench, hook, payload))
            waited = (run_hook(self._bench, hook, payload) for hook in unique if not hook.in_background)
            async with self._tracked(approved[0]):
                answer = strictest(await asyncio.gather(*waited))
        if answer.halt:
            self.halted = True
            self._bench.bus.publish(Notice(f"A hook ended the turn: {answer.halt}"))
        return answer

    def _tracked(self, hook: Hook) -> contextlib.AbstractAsyncContextManager[None]:
        """Formatters run at these events, and /undo must take back their changes with the agent's."""
        if hook.event in ("PostToolUse", "Stop"):
            return self._bench.writer.tracking(f"the {hook.event} hook")
        return contextlib.nullcontext()

    def _sandbox(self) -> "Sandbox | None":
        """In `auto` the agent writes unasked, and could otherwise leave the sandbox through a hook."""
        if self._bench.settings.approval != "auto":
            return None
        from workbench.core.sandbox.service import Sandbox

        sandbox = self._bench.service(Sandbox)
        return None if sandbox.unavailable else sandbox

    async def aclose(self) -> None:
        self._background.cancel()
        await self._background.wait()


def strictest(answers: Sequence[Answer]) -> Answer:
    decision = next(
        (each for each in ("deny", "ask", "allow") if any(a.decision == each for a in answers)), ""
    )
    reasons = dict.fromkeys(
        answer.reason for answer in answers if answer.decision == decision and answer.reason
    )
    return Answer(
        decision,
        "\n".join(reasons),
        [text for answer in answers for text in answer.context],
        next(
            (answer.updated_input for answer in reversed(answers) if answer.updated_input is not None), None
        ),
        next((answer.halt for answer in answers if answer.halt), ""),
    )
