"""One language's kernel: running a cell, serving its tool calls, interrupting it and starting over."""

import asyncio
import contextvars
import re
import signal
import time
from typing import TYPE_CHECKING

from workbench.core import call_log
from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count, one_line
from workbench.core.probes.buffer import Capture
from workbench.core.sandbox.advice import with_advice
from workbench.core.sandbox.current import current_sandbox
from workbench.core.system.tasks import BackgroundTasks
from workbench.core.tool import Call, Result
from workbench.core.views import CodeView, TextView
from workbench.tools.cells.outputs import Outputs
from workbench.tools.cells.process import KernelProcess, Message

if TYPE_CHECKING:
    from workbench.tools.cells.shadowed_names import ShadowedNames

NAMES = {"python": "Python", "js": "JavaScript"}
TICK_SECONDS = 0.1
START_SECONDS = 30
# How long a cell gets to stop: before its children are interrupted too, and then before it is killed.
INTERRUPT_SECONDS = (0.5, 2)
CALLS_AT_ONCE = 16

# The kernels whose cells wait for the code that is running now.
_waiting: contextvars.ContextVar[tuple["Kernel", ...]] = contextvars.ContextVar("waiting", default=())


class Cell:
    """One running cell, and the tool calls that it makes."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.done: asyncio.Future[Message] = asyncio.get_running_loop().create_future()
        self._calls = BackgroundTasks()
        self._context = contextvars.copy_context()
        self._places = asyncio.Semaphore(CALLS_AT_ONCE)

    def serve(self, request: Message, process: KernelProcess, outputs: Outputs) -> None:
        async def answer() -> None:
            text, failed = "The cell ended before this call did.", True
            try:
                async with self._places:
                    result = await self.call.caller.call(
                        request["name"], request["arguments"], parent=self.call.id
                    )
                text, failed = result.text, result.is_error
                for image in result.images:
                    outputs.image(image.data)
            finally:
                process.send(kind="answer", id=request["id"], text=text, failed=failed)

        self._calls.start(answer(), self._context.copy())

    async def drop_calls(self) -> None:
        self._calls.cancel()
        await self._calls.wait()


class Kernel:
    def __init__(self, bench: Bench, language: str) -> None:
        self._bench, self._language = bench, language
        self._name = NAMES[language]
        self._process: KernelProcess | None = None
        self._ready: asyncio.Future[Message] | None = None
        self._cell: Cell | None = None
        self._capture: Capture | None = None
        self._shadowed: ShadowedNames | None = None
        self._outputs = Outputs()
        self._turn = asyncio.Lock()
        self._count = 0
        self._interrupted = False
        # Why the state is gone, until the model has been told.
        self._loss = ""

    async def run(self, code: str, call: Call, *, reset: bool, seconds: float) -> Result:
        if self in _waiting.get():
            raise WorkbenchError(f"A {self._name} cell is waiting for this call, so no other can run.")
        token = _waiting.set((*_waiting.get(), self))
        try:
            async with self._turn:
                return await self._run(code, call, reset, seconds)
        finally:
            _waiting.reset(token)

    async def aclose(self) -> None:
        if self._process:
            await self._process.end()
        self._end_capture()

    async def _run(self, code: str, call: Call, reset: bool, seconds: float) -> Result:
        source = CodeView(code, language=self._name.lower())
        call.progress(source)
        process = await self._prepare(reset)
        if self._language == "js" and code.strip():
            code = await asyncio.to_thread(self._as_script, code)
        hidden = sorted(self._shadowed.names) if self._shadowed else []
        self._end_capture()
        self._count += 1
        cell = self._cell = Cell(call)
        if self._process is process:
            process.send(kind="run", code=code, name=f"<cell {self._count}>", hidden=hidden)
        else:
            cell.done.set_result({"kind": "ended"})
        try:
            in_time = await self._follow(cell, source, seconds)
        except asyncio.CancelledError:
            self._interrupted = True
            raise
        finally:
            try:
                await self._interrupt(cell, process)
            finally:
                self._cell = None
                await cell.drop_calls()
        outputs, self._outputs = self._outputs, Outputs()
        summary = self._conclude(outputs, cell.done.result(), None if in_time else seconds)
        failed = bool(summary)
        if (capture := self._end_capture()) and capture.count:
            outputs.line(
                f"[{count(capture.count, 'probe event')}: debug_read sessionId={capture.session_id}]"
            )
            summary = summary or count(capture.count, "probe")
        shown = await outputs.render()
        text = shown.text.strip("\n")
        summary = summary or (count(text.count("\n") + 1, "line") if "\n" in text else one_line(text, 40))
        if process.sandbox:
            text = await with_advice(process.sandbox, text, failed=failed)
        images = () if failed else tuple(shown.images)
        return Result(text, summary, (source, *shown.views), images, is_error=failed)

    def _as_script(self, code: str) -> str:
        from workbench.tools.cells.shadowed_names import ShadowedNames

        assert self._ready
        self._shadowed = self._shadowed or ShadowedNames(self._ready.result()["builtins"])
        return self._shadowed.script_for(code)

    def _conclude(self, outputs: Outputs, last: Message, limit: float | None) -> str:
        """Adds what went wrong to the outputs, and gives it in a word or two."""
        if error := last.get("error", ""):
            outputs.line(error)
        if limit is not None:
            outputs.line(f"[Timed out after {limit:g} s.{'' if self._loss else ' Its state is kept.'}]")
        if self._loss:
            self._tell_loss(outputs)
        if limit is not None:
            return "timed out"
        if last["kind"] == "ended":
            return "process died"
        headings = [line for line in error.split("\n") if re.match(r"[\w.]+(:|$)", line)] or [error]
        return str(headings[-1 if self._language == "python" else 0].partition(":")[0][:40])

    def _tell_loss(self, outputs: Outputs) -> None:
        outputs.line(f"[The {self._name} process {self._loss} and is restarted. Its state is gone.]")
        self._loss = ""

    async def _prepare(self, reset: bool) -> KernelProcess:
        if self._process and (reset or self._process.folder != self._bench.roots.cwd):
            self._loss = "was in the former working directory"
            await self._process.end()
        if self._process and self._process.sandbox is not current_sandbox():
            self._loss = "was inside the sandbox" if self._process.sandbox else "was outside the sandbox"
            await self._process.end()
        if self._process and self._process.sandbox and self._process.roots != self._bench.roots.all:
            self._loss = "was sandboxed to the former roots"
            await self._process.end()
        if self._process and self._process.sandbox:
            await self._process.sandbox.guards.renew()
        if reset:
            self._loss, self._outputs = "", Outputs()
        if self._interrupted and self._outputs.for_model.latest():
            self._outputs.line("[The output above is from the cell that was interrupted.]")
        self._interrupted = False
        if self._loss:
            self._tell_loss(self._outputs)
        if not (process := self._process):
            self._ready, self._shadowed = asyncio.get_running_loop().create_future(), None
            process = KernelProcess(self._bench, self._print, self._take)
            await process.start(self._language)
            self._process = process
        assert self._ready
        if not self._ready.done():
            await asyncio.wait([self._ready], timeout=START_SECONDS)
        if not self._ready.done() or self._ready.result()["kind"] != "ready":
            await process.end()
            said, self._loss, self._outputs = self._outputs.for_model.latest(), "", Outputs()
            raise WorkbenchError(f"The {self._name} process did not start. {said}".strip())
        return process

    async def _follow(self, cell: Cell, source: CodeView, seconds: float) -> bool:
        """Streams output to the card until the cell is done, or its time is up."""
        shown, log = "", call_log.running(cell.call.id)
        while seconds > 0:
            since = time.monotonic()
            await asyncio.wait([cell.done], timeout=min(TICK_SECONDS, seconds))
            if cell.done.done():
                return True
            # The time that a person takes over an approval is not the cell's.
            if not (log and log.waits):
                seconds -= time.monotonic() - since
            if (latest := self._outputs.for_model.latest()) != shown:
                cell.call.progress(source, TextView(shown := latest))
        return False

    async def _interrupt(self, cell: Cell, process: KernelProcess) -> None:
        if cell.done.done():
            return
        try:
            process.send(kind="interrupt")
            await asyncio.wait([cell.done], timeout=INTERRUPT_SECONDS[0])
            if not cell.done.done():
                process.signal(signal.SIGINT)
                await asyncio.wait([cell.done], timeout=INTERRUPT_SECONDS[1])
        finally:
            if not cell.done.done():
                self._loss = "would not stop, so it was killed"
                process.signal(signal.SIGKILL)
                await process.end()

    def _print(self, data: bytes) -> None:
        self._outputs.print(data)
        if self._capture is None:
            self._capture = self._bench.probes.begin_run(
                source="terminal",
                pane_id=f"eval-{self._language}",
                command=f"{self._name} cell {self._count}",
                cwd=self._bench.roots.cwd,
            )
        self._capture.feed(data)

    def _end_capture(self) -> Capture | None:
        capture, self._capture = self._capture, None
        if capture:
            capture.close()
        return capture

    def _take(self, reply: Message) -> None:
        cell = self._cell if self._cell and not self._cell.done.done() else None
        match reply["kind"]:
            case "value":
                self._outputs.value(reply["text"], reply["table"])
            case "image":
                self._outputs.image(reply["data"])
            case "edited":
                edited = ", ".join(reply["paths"][:5])
                self._outputs.line(
                    f"[{edited} changed. Import again for the new code; old names keep the old.]"
                )
            case "call" if cell and self._process:
                cell.serve(reply, self._process, self._outputs)
            case "call" if self._process:
                refusal = "Tools can be called only while a cell runs."
                self._process.send(kind="answer", id=reply["id"], text=refusal, failed=True)
            case "ended":
                self._process, self._loss = None, self._loss or f"died ({reply['how']})"
        if reply["kind"] in ("ready", "ended") and self._ready and not self._ready.done():
            self._ready.set_result(reply)
        if reply["kind"] in ("done", "ended") and cell:
            cell.done.set_result(reply)
