"""Running one tool call: check the arguments, get approval, run, and report. Every call goes through here."""

import asyncio
import contextlib
import dataclasses
import json
import logging
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.core.agent.approvals import Approvals, Refused
from workbench.core.agent.entries import Outcome
from workbench.core.agent.tracking import tracked
from workbench.core.agent.unnamed_writes import UnnamedWrites
from workbench.core.bench import Bench
from workbench.core.call_log import CallLog, logging_call
from workbench.core.errors import WorkbenchError, explain
from workbench.core.events import ToolFinished, ToolStarted
from workbench.core.hooks.tool_calls import CallHooks
from workbench.core.model.messages import ToolSpec, ToolUse
from workbench.core.outputs import RESULT_LIMIT, clip
from workbench.core.permissions.book import RuleBook
from workbench.core.plaintext import encodable, encodable_struct, one_line
from workbench.core.processes.project_environment import using
from workbench.core.reading import unsaved
from workbench.core.sandbox.current import inside
from workbench.core.secrets.masks import Masks
from workbench.core.tool import Access, Call, Result, Tier, Tool
from workbench.core.workspace.closed_paths import closing
from workbench.core.workspace.review import reviewed_by

if TYPE_CHECKING:
    from workbench.core.sandbox.service import Sandbox

log = logging.getLogger(__name__)

INTERRUPTED = Result("Interrupted by the user. The call may have partly run.", "interrupted", is_error=True)


class Dispatcher:
    def __init__(
        self, bench: Bench, tools: dict[str, Tool[Any]], approvals: Approvals, *, read_only: bool = False
    ) -> None:
        self.bench = bench
        self.tools = tools
        self.approvals = approvals
        self.read_only = read_only
        self._masks, self._rules = bench.service(Masks), bench.service(RuleBook)
        self.memory: dict[type, Any] = {}
        # The files that calls have named since the model was last given their folders' instructions.
        self.touched: list[Path] = []
        # Gets each finished call, for the conversation's log.
        self.record: Callable[[Outcome], None] = lambda outcome: None

    def offered(self) -> list[Tool[Any]]:
        return [tool for tool in self.tools.values() if tool.enabled is None or tool.enabled(self.bench)]

    def definitions(self) -> list[dict[str, Any]]:
        return [tool.definition for tool in self.offered()]

    def specs(self) -> list[ToolSpec]:
        return [
            ToolSpec(each["name"], each["description"], each["input_schema"]) for each in self.definitions()
        ]

    def can_overlap(self, name: str, arguments: Any) -> bool:
        try:
            tool = self._find(name)
            return tool.overlaps or tool.access_for(tool.parse(arguments), self.bench).tier is Tier.READ
        except Exception:
            return False

    def would_ask(self, name: str, arguments: Any) -> bool:
        try:
            tool = self._find(name)
            return self.approvals.would_ask(name, tool.access_for(tool.parse(arguments), self.bench))
        except Exception:
            return False

    async def answer(self, block: ToolUse, parent: str, fault: str = "") -> Result:
        """Run a call of the model's own. With a `fault`, fail it instead."""
        return await self._dispatch(block.name, block.input, block.id, parent, fault, own=True)

    async def call(self, name: str, arguments: Any, *, parent: str = "") -> Result:
        """Never raises, except to pass on a cancellation: a failure is an error result."""
        return await self._dispatch(name, arguments, f"call_{os.urandom(6).hex()}", parent, "", own=False)

    async def read_attachment(self, name: str, *, needs_approval: bool) -> Result:
        """What `read` gives for a file named in a prompt. Rules and masks hold, and a failure raises."""
        read = self.tools["read"]
        with closing(self._rules.closed_paths()):
            parsed, access = await self._prepare(read, {"path": name})
            if needs_approval:
                await self.require("read", name, access)
            result = await read.run(parsed, Call("", self.bench, self, self.memory))
        self.touched += access.reads
        return dataclasses.replace(result, text=self._masks.hide(encodable(result.text)))

    async def _dispatch(
        self, name: str, arguments: Any, call_id: str, parent: str, fault: str, *, own: bool
    ) -> Result:
        with logging_call(call_id, parent) as noted:
            return await self._run(name, arguments, noted, parent, fault, own=own)

    async def _run(
        self, name: str, arguments: Any, noted: CallLog, parent: str, fault: str, *, own: bool
    ) -> Result:
        call_id = noted.id
        call = Call(call_id, self.bench, self, self.memory, parent)
        shown = arguments if own else _as_json_object(arguments)
        started = ToolStarted(call_id, name, shown, self._subject(name, arguments), parent=parent)
        self.bench.bus.publish(started)
        result, remarks = INTERRUPTED, list[str]()
        try:
            if fault:
                raise WorkbenchError(fault)
            tool = self._find(name)
            hooks = CallHooks(name, call, remarks)
            with closing(self._rules.closed_paths()):
                parsed, access = await self._judged(tool, arguments, call, hooks)
                environment = self.approvals.environment_for(tool.name, access)
                sandbox = await self._approve(tool, parsed, access, call)
            self.touched += (*access.reads, *access.writes)
            async with tracked(self.bench, tool, access, started.subject):
                noted.restart_clock()
                with (
                    closing(self._rules.closed_paths()),
                    inside(sandbox),
                    reviewed_by(hooks),
                    reviewed_by(UnnamedWrites(name, access, call)),
                    using(environment),
                ):
                    result = await tool.run(parsed, call)
            await hooks.after(access, result)
            if access.tier is not Tier.READ:
                await asyncio.to_thread(self._masks.refresh)
        except Exception as error:
            if not isinstance(error, WorkbenchError | OSError):
                log.exception("The %s tool failed", name)
            result = Result(explain(error), "refused" if isinstance(error, Refused) else "", is_error=True)
        finally:
            if remarks:
                result = dataclasses.replace(result, text="\n\n".join([result.text, *remarks]))
            result = self._report(started, result, noted, own=own)
        return result

    def _report(self, started: ToolStarted, result: Result, noted: CallLog, *, own: bool) -> Result:
        # Tools bound their own results; this is the net under them.
        text = (
            clip(self._masks.hide(encodable(result.text)), 2 * RESULT_LIMIT)
            if result.text.strip()
            else "(no output)"
        )
        finished = ToolFinished(
            started.id,
            text,
            result.is_error,
            encodable(result.summary),
            encodable_struct(result.views or result.images),
            round(noted.seconds, 3),
            result.failed,
            tuple(map(encodable, noted.changed)),
            self._masks.hide(encodable(noted.bad_news)),
            parent=started.parent,
        )
        # In its own log, a subagent's calls are the conversation itself, inside nothing.
        logged = ToolStarted(started.id, started.name, started.input, started.subject) if own else started
        self.record(Outcome(logged, finished, result.images if own else ()))
        self.bench.bus.publish(finished)
        return dataclasses.replace(result, text=text)

    async def require(self, tool: str, subject: str, access: Access) -> None:
        """Approval for something a tool only learns while it runs, such as a redirect to another host."""
        self._check_read_only(access)
        await self.approvals.require(tool, subject, access)

    def _subject(self, name: str, arguments: Any) -> str:
        with contextlib.suppress(Exception):
            tool = self.tools[name]
            return one_line(tool.subject(tool.parse(arguments)))
        return ""

    def _find(self, name: str) -> Tool[Any]:
        tool = self.tools.get(name)
        if tool is None or (tool.enabled and not tool.enabled(self.bench)):
            names = ", ".join(tool.name for tool in self.offered())
            raise WorkbenchError(f"There is no tool named {name!r}. The tools are: {names}.")
        return tool

    def _check_read_only(self, access: Access) -> None:
        if self.read_only and access.tier is not Tier.READ:
            raise Refused("Refused: this agent can only read inside the project.")

    async def _judged(
        self, tool: Tool[Any], arguments: Any, call: Call, hooks: CallHooks
    ) -> tuple[Any, Access]:
        """Like `_prepare`, once the user's hooks have had their say. What they change is checked anew."""
        parsed, access = await self._prepare(tool, arguments)
        preview = partial(tool.preview, parsed, call) if tool.preview else None
        if updated := await hooks.before(
            parsed.model_dump(exclude_unset=True, by_alias=True), access, preview
        ):
            parsed, access = await self._prepare(tool, updated)
        return parsed, hooks.decided(access)

    async def _prepare(self, tool: Tool[Any], arguments: Any) -> tuple[Any, Access]:
        """The checked arguments, with secrets in the place of their masks, and what they need."""
        parsed = tool.parse(arguments)
        if tool.missing and (lack := tool.missing(self.bench)):
            raise WorkbenchError(lack)
        access = tool.access_for(parsed, self.bench)
        self.approvals.check_denied(tool.name, access)
        await asyncio.to_thread(self._masks.refresh, (*access.reads, *access.writes))
        await unsaved.refresh((*access.reads, *access.writes))
        if access.writes:
            parsed = tool.parse(self._masks.restored(arguments, access.writes))
        elif access.tier is not Tier.READ and not access.detail:
            self._masks.refuse_masks(arguments)
        return parsed, access

    async def _approve(self, tool: Tool[Any], arguments: Any, access: Access, call: Call) -> "Sandbox | None":
        self._check_read_only(access)
        preview = partial(tool.preview, arguments, call) if tool.preview else None
        subject = one_line(tool.subject(arguments))
        return await self.approvals.require(tool.name, subject, access, preview)


def _as_json_object(arguments: Any) -> dict[str, Any]:
    if not isinstance(arguments, dict):
        return {}
    plain: dict[str, Any] = json.loads(encodable(json.dumps(arguments, default=repr, ensure_ascii=False)))
    return plain
