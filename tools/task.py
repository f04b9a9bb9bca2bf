"""`task`: a subagent, which is the same controller with a conversation of its own and fewer tools."""

import asyncio
from collections.abc import Sequence

from workbench.core.agent.conversation import Conversation
from workbench.core.agent.dispatcher import Dispatcher
from workbench.core.agent.entries import Entry, Outcome, Prompt, Said
from workbench.core.agent.logfile import find_log, parse
from workbench.core.agent.transcript import as_markdown
from workbench.core.bench import Bench
from workbench.core.errors import UsageError, WorkbenchError
from workbench.core.hooks.turns import TurnHooks
from workbench.core.model.client import ModelClient
from workbench.core.model.messages import text_of
from workbench.core.outputs import clip
from workbench.core.plaintext import count
from workbench.core.setup.subagents import subagent_kind
from workbench.core.tool import Access, Arguments, Call, Result, Tier, Tool
from workbench.core.views import MarkdownView, TextView, View


class TaskArguments(Arguments):
    prompt: str
    kind: str = "explore"


class Subagents:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._places: dict[int, asyncio.Semaphore] = {}

    @property
    def places(self) -> asyncio.Semaphore:
        """A new `max_subagents` holds for the tasks that start after it was set."""
        most = self._bench.settings.max_subagents
        return self._places.setdefault(most, asyncio.Semaphore(most))


def _report(entries: Sequence[Entry]) -> str:
    texts = [text_of(entry.content) for entry in entries if isinstance(entry, Said)]
    return next(filter(None, reversed(texts)), "It gave no report.")


def _saved(agent_id: str) -> list[Entry]:
    try:
        path = find_log(agent_id, "subagents")
    except UsageError:
        raise WorkbenchError(f"There is no subagent {agent_id!r}. A task's result gives its id.") from None
    return parse(path.read_bytes(), path.name)[0]


def attach(bench: Bench) -> None:
    bench.resources["agent"] = lambda agent_id: _report(_saved(agent_id))
    bench.resources["history"] = lambda agent_id: as_markdown(_saved(agent_id))


async def task(arguments: TaskArguments, call: Call) -> Result:
    from workbench.core.agent.controller import Controller

    bench, outer = call.bench, call.caller
    assert isinstance(outer, Dispatcher)
    if not arguments.prompt.strip():
        raise WorkbenchError("The prompt is empty. A subagent sees nothing but its prompt.")
    kind = await asyncio.to_thread(subagent_kind, arguments.kind, bench)
    tools = {name: tool for name, tool in outer.tools.items() if kind.has_tool(name)}
    dispatcher = Dispatcher(bench, tools, outer.approvals, read_only=kind.read_only)
    model = ModelClient(bench, call.id, kind.provider, kind.model)

    async def before_step() -> None:
        bench.check_spending()
        bench.service(TurnHooks).check_halted()

    async with bench.service(Subagents).places:
        conversation = Conversation.new(bench.roots.cwd, bench.bus, "subagents")
        try:
            conversation.append(Prompt(1, arguments.prompt))
            controller = Controller(
                conversation, dispatcher, before_step, role=kind.role, parent=call.id, model=model
            )
            reason = await controller.run_turn()
        except WorkbenchError as error:
            raise WorkbenchError(f"{error} Its work so far is in history://{conversation.id}.") from None
        finally:
            conversation.close()
    report = _report(conversation.entries)
    calls = count(sum(isinstance(entry, Outcome) for entry in conversation.entries), "call")
    state = "finished" if reason == "done" else "stopped at the step limit, unfinished"
    footer = f"[{state}; report: agent://{conversation.id}; transcript: history://{conversation.id}]"
    return Result(f"{clip(report)}\n\n{footer}", calls, (MarkdownView(report),), failed=reason != "done")


def access(arguments: TaskArguments, bench: Bench) -> Access:
    # Each call that the subagent makes is judged in its turn.
    tier = Tier.READ if subagent_kind(arguments.kind, bench).read_only else Tier.EXEC
    return Access(tier, detail=arguments.kind, confinable=True)


async def preview(arguments: TaskArguments, call: Call) -> Sequence[View]:
    return (TextView(arguments.prompt),)


TOOLS = (
    Tool(
        "task",
        "Hand a job to a subagent, which sees only your prompt and returns a report. Several in one reply "
        "run side by side. explore only reads; debug answers one question about run-time behaviour, with "
        "evidence; general can also change things.",
        TaskArguments,
        task,
        access,
        subject=lambda arguments: f"{arguments.kind}: {arguments.prompt}",
        preview=preview,
        tiers=(Tier.READ, Tier.EXEC),
        runs_code=False,
        attach=attach,
        overlaps=True,
    ),
)
