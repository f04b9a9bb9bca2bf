"""Running one tool call: check the arguments, get approval, run, and report. Every call goes through here."""

import asyncio
import contextlib
import dataclasses
import logging
import os
import time
from functools import partial
from typing import Any

from workbench.core.agent.approvals import Approvals, Refused
from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError, explain
from workbench.core.events import ToolFinished, ToolStarted
from workbench.core.outputs import RESULT_LIMIT, clip
from workbench.core.plaintext import encodable, one_line
from workbench.core.tool import Access, Call, Result, Tier, Tool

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
        self.memory: dict[type, Any] = {}

    def offered(self) -> list[Tool[Any]]:
        return [tool for tool in self.tools.values() if tool.enabled is None or tool.enabled(self.bench)]

    def only_reads(self, name: str, arguments: Any) -> bool:
        try:
            tool = self._find(name)
            return tool.access_for(tool.parse(arguments), self.bench).tier is Tier.READ
        except Exception:
            return False

    def subject(self, name: str, arguments: Any) -> str:
        with contextlib.suppress(Exception):
            tool = self.tools[name]
            return one_line(tool.subject(tool.parse(arguments)))
        return ""

    async def call(self, name: str, arguments: Any, *, parent: str = "", call_id: str = "") -> Result:
        """Never raises, except to pass on a cancellation: a failure is an error result."""
        call = Call(call_id or f"call_{os.urandom(6).hex()}", self.bench, self, self.memory)
        shown = arguments if isinstance(arguments, dict) else {}
        self.bench.bus.publish(
            ToolStarted(call.id, name, shown, self.subject(name, arguments), parent=parent)
        )
        started = time.monotonic()
        result = INTERRUPTED
        try:
            tool = self._find(name)
            parsed = tool.parse(arguments)
            await self._approve(tool, parsed, call)
            started = time.monotonic()
            result = await tool.run(parsed, call)
        except asyncio.CancelledError:
            raise
        except Exception as error:
            if not isinstance(error, WorkbenchError | OSError):
                log.exception("The %s tool failed", name)
            result = Result(explain(error), "refused" if isinstance(error, Refused) else "", is_error=True)
        finally:
            # Tools bound their own results; this is the net under them.
            text = clip(encodable(result.text), 2 * RESULT_LIMIT) if result.text.strip() else "(no output)"
            result = dataclasses.replace(result, text=text)
            views = result.views or result.images
            seconds = round(time.monotonic() - started, 3)
            self.bench.bus.publish(
                ToolFinished(call.id, text, result.is_error, result.summary, views, seconds, parent=parent)
            )
        return result

    async def require(self, tool: str, subject: str, access: Access) -> None:
        """Approval for something a tool only learns while it runs, such as a redirect to another host."""
        self._check_read_only(access)
        await self.approvals.require(tool, subject, access)

    def _find(self, name: str) -> Tool[Any]:
        tool = self.tools.get(name)
        if tool is None or (tool.enabled and not tool.enabled(self.bench)):
            names = ", ".join(tool.name for tool in self.offered())
            raise WorkbenchError(f"There is no tool named {name!r}. The tools are: {names}.")
        return tool

    def _check_read_only(self, access: Access) -> None:
        if self.read_only and access.tier is not Tier.READ:
            raise Refused("Refused: this agent can only read inside the project.")

    async def _approve(self, tool: Tool[Any], arguments: Any, call: Call) -> None:
        if tool.missing and (lack := tool.missing(self.bench)):
            raise WorkbenchError(lack)
        access = tool.access_for(arguments, self.bench)
        self._check_read_only(access)
        preview = partial(tool.preview, arguments, call) if tool.preview else None
        await self.approvals.require(tool.name, one_line(tool.subject(arguments)), access, preview)
