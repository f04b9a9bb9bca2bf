"""`workbench -p`: the same session as the app's, with a printer for a subscriber."""

import asyncio
import contextlib
import os
import select
import signal
import stat
import sys
from collections.abc import Sequence

import msgspec

from workbench.app import patches
from workbench.app.prompt.attachments import submission_for
from workbench.app.runtime import Runtime
from workbench.core import events
from workbench.core.agent.conversation import Conversation
from workbench.core.agent.session import Session, Submission
from workbench.core.bench import Bench
from workbench.core.errors import UsageError
from workbench.core.logs import redact
from workbench.core.plaintext import one_line, printable
from workbench.core.probes.event import ProbeEvent
from workbench.core.workspace import textfile

EXIT_CODES = {"done": 0, "error": 1, "step_limit": 3, "interrupted": 130}
PIPED_BYTES = 2_000_000
SILENT_PIPE_SECONDS = 3

# Bookkeeping for the screen, of no use to a script.
_UNPRINTED = (
    events.ModelAsked,
    events.PanesChanged,
    events.ProbeCaptured,
    events.SettingChanged,
    events.RootsChanged,
)


class Printer:
    def __init__(self, output_format: str, session: Session) -> None:
        self._format, self._session = output_format, session
        self._streaming: list[str] = []
        self._final_text = ""
        self._error = ""
        self._calls: dict[str, events.ToolStarted] = {}

    def hear(self, event: events.Event) -> None:
        if self._format == "stream-json" and not isinstance(event, _UNPRINTED):
            self.print_json(event)
        match event:
            case events.TextStreamed(text, parent=""):
                self._streaming.append(text)
            case events.ReplyFinished(discarded, parent=""):
                if self._streaming and not discarded:
                    self._final_text = "".join(self._streaming)
                self._streaming = []
            case events.Failed(message):
                self._error = message
                self._warn(message)
            case events.Notice(message):
                self._warn(message)
            case events.Retrying(reason, seconds):
                self._warn(f"{reason}. Retrying in {seconds:g} s.")
            case events.ToolStarted(call):
                self._calls[call] = event
            case events.ToolFinished(call, output, is_error, summary):
                if (started := self._calls.pop(call, None)) and is_error and summary == "refused":
                    self._warn(one_line(f"{started.name} {started.subject}: {output}", 600))
            case events.TurnFinished():
                self._finish(event)

    def _finish(self, finished: events.TurnFinished) -> None:
        conversation = self._session.conversation.id
        if self._format == "json":
            extra = {"conversation": conversation, "text": self._final_text}
            self.print_json(
                msgspec.to_builtins(finished) | extra | ({"error": self._error} if self._error else {})
            )
        elif self._format == "text" and self._final_text:
            self._write(printable(self._final_text.rstrip()).encode() + b"\n")
        if finished.reason == "step_limit":
            self._warn(f"Stopped at the step limit. To go on: workbench --resume {conversation} -p 'go on'")

    def print_probes(self, batch: Sequence[ProbeEvent]) -> None:
        self._write(b"".join(msgspec.json.encode(events.ProbeCaptured(event)) + b"\n" for event in batch))

    def print_json(self, value: object) -> None:
        self._write(msgspec.json.encode(value) + b"\n")

    def _write(self, data: bytes) -> None:
        try:
            sys.stdout.buffer.write(redact(data.decode()).encode())
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            self._session.interrupt()

    def _warn(self, message: str) -> None:
        print(f"workbench: {printable(message)}", file=sys.stderr)


def _piped_text(*, required: bool) -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    # A parent that leaves standard input open and never writes (as over a socket) must not hang us.
    is_socket = stat.S_ISSOCK(os.fstat(0).st_mode)
    if not required and not select.select([0], [], [], SILENT_PIPE_SECONDS)[0]:
        if is_socket:
            return ""
        print("workbench: Waiting for standard input. If there is none, add </dev/null.", file=sys.stderr)
    data = sys.stdin.buffer.read(PIPED_BYTES + 1)
    if len(data) > PIPED_BYTES:
        raise UsageError("Standard input is over 2 MB. Save it to a file and name that in the prompt.")
    try:
        return textfile.with_lf(textfile.decode(data, "Standard input").text)
    except textfile.NotText as error:
        raise UsageError(str(error)) from None


def run_headless(bench: Bench, conversation: Conversation | None, prompt: str, output_format: str) -> int:
    piped = _piped_text(required=not prompt.strip())
    if not (prompt + piped).strip():
        raise UsageError("-p needs a prompt, as its argument or on standard input.")
    return asyncio.run(_one_turn(Runtime(bench, conversation), prompt, piped, output_format))


async def _one_turn(runtime: Runtime, prompt: str, piped: str, output_format: str) -> int:
    bench, session = runtime.bench, runtime.session
    printer = Printer(output_format, session)
    bench.bus.subscribe(events.Event, printer.hear)
    if output_format == "stream-json":
        bench.probes.watch(printer.print_probes)
    this_task = asyncio.current_task()
    assert this_task is not None
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(
            number, lambda: session.interrupt() if session.busy else this_task.cancel()
        )
    try:
        for warning in await runtime.start():
            bench.bus.publish(events.Notice(warning))
        # There is only one turn, so here the tools of MCP servers are worth a short wait.
        await runtime.connect_servers(wait=True)
        patches.resume_collector()
        typed = await submission_for(prompt, session)
        text = "\n\n".join(part for part in (typed.text, piped) if part.strip())
        return EXIT_CODES[(await session.submit(Submission(text, typed.attachments))).reason]
    except asyncio.CancelledError:
        return EXIT_CODES["interrupted"]
    finally:
        with contextlib.suppress(asyncio.CancelledError):
            await runtime.aclose()
        bench.processes.end_all()
