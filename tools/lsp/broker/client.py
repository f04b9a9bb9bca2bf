"""One language server process, spoken to through pygls. Only the broker imports this."""

import asyncio
import contextlib
import itertools
import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
import cattrs
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.io_ import run_async
from pygls.lsp.client import LanguageClient
from pygls.protocol import JsonRPCResponseMessage

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.core.processes.channel import MAX_MESSAGE_BYTES
from workbench.core.processes.children import Processes
from workbench.core.processes.launch import Launch
from workbench.tools.lsp.broker.wire import ServerLaunch
from workbench.tools.lsp.documents import Declined, Json

MAX_STRAY_LINES = 200
SHUTDOWN_SECONDS = 0.3
# Request cancelled, content modified, server cancelled: the server asks to be asked again.
_RETRY_CODES = (-32800, -32801, -32802)
_METHOD_NOT_FOUND = -32601
# pygls keeps the ids of both sides in one table, and servers count theirs from 0 or 1.
_FIRST_ID = 1_000_000_000
# What a server may ask or tell us. pygls refuses any other request.
_HANDLED = (
    *(method for method in types.METHOD_TO_TYPES if method.endswith("/refresh")),
    "$/progress",
    "experimental/serverStatus",
    "textDocument/publishDiagnostics",
    "window/showMessage",
    "client/registerCapability",
    "client/unregisterCapability",
    "window/showMessageRequest",
    "window/workDoneProgress/create",
    "workspace/applyEdit",
    "workspace/configuration",
    "workspace/workspaceFolders",
)


class ServerDied(WorkbenchError):
    pass


def _envelope_converter() -> cattrs.Converter:
    """Converts only a message's envelope. Its content passes through, as servers stray from the schema."""

    def is_envelope(kind: Any) -> bool:
        return attrs.has(kind) and "jsonrpc" in attrs.fields_dict(kind)

    def structure(data: Json, kind: Any) -> Any:
        if error := data.get("error"):
            code, message = error.get("code") or -1, str(error.get("message"))
            return kind(id=data["id"], error=types.ResponseError(code, message, error.get("data")))
        if "method" not in data:
            return JsonRPCResponseMessage(data["id"], data["jsonrpc"], data.get("result"))
        if kind is types.CancelNotification:
            return kind(types.CancelParams(data["params"]["id"]))
        return kind(**{name: data.get(name) for name in attrs.fields_dict(kind)})

    def unstructure(message: Any) -> Json:
        # JSON-RPC lets `params` be absent but not null, and strict servers refuse a null.
        return attrs.asdict(message, filter=lambda field, value: field.name != "params" or value is not None)

    converter = cattrs.Converter()
    converter.register_structure_hook_func(is_envelope, structure)
    converter.register_unstructure_hook_func(is_envelope, unstructure)
    return converter


class _Framing:
    """pygls skips whatever is not a header, for ever. This notices a server that sends little else."""

    def __init__(self, stream: asyncio.StreamReader) -> None:
        self._stream = stream
        self.stray: list[str] = []

    async def readline(self) -> bytes:
        line = await self._stream.readline()
        if length := re.search(rb"(?i)content-length: *(\d+)\s*$", line):
            return b"Content-Length: %s\r\n" % length[1]
        if line and len(self.stray) >= MAX_STRAY_LINES:
            raise ValueError(self.stray[0])
        if line.strip() and not line.lower().startswith(b"content-type"):
            self.stray.append(one_line(line[:400].decode(errors="replace"), 80))
        return line

    async def readexactly(self, n: int) -> bytes:
        self.stray.clear()
        if n > MAX_MESSAGE_BYTES:
            raise ValueError(f"a message of {n:,} bytes")
        return await self._stream.readexactly(n)


class Client:
    def __init__(self, launch: ServerLaunch, on_message: Callable[[str, Json], Any]) -> None:
        self._client = LanguageClient("workbench", "", converter_factory=_envelope_converter)
        for method in _HANDLED:
            self._client.feature(method)(self._handler(method))
        self.on_message = on_message
        self.name = launch.server.name
        self.pid = 0
        # Why it can no longer be used.
        self.fault = ""
        self._launch = launch
        self._processes = Processes()
        self._ids = itertools.count(_FIRST_ID)
        self._waiting: set[asyncio.Future[Any]] = set()
        self._complaints = b""
        self._tasks: list[asyncio.Task[None]] = []

    def _handler(self, method: str) -> Callable[[Json | None], Any]:
        return lambda params: self.on_message(method, params or {})

    async def start(self) -> None:
        launch = self._launch
        process = await self._processes.start(
            Launch(launch.server.command, Path(launch.root), launch.env), limit=1 << 20
        )
        assert process.stdin and process.stdout and process.stderr
        self._process, self.pid = process, process.pid
        self._client.protocol.set_writer(process.stdin)
        self._framing = _Framing(process.stdout)
        self._tasks = [asyncio.create_task(self._keep_complaints(process.stderr))]
        self._tasks.append(asyncio.create_task(self._listen()))

    async def _keep_complaints(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(1 << 16):
            self._complaints = (self._complaints + chunk)[-600:]

    async def _listen(self) -> None:
        try:
            protocol = self._client.protocol
            await run_async(threading.Event(), self._framing, protocol, error_handler=self._garbled)
        except ValueError as error:
            self._garbled(error, None)
        except asyncio.IncompleteReadError:
            pass
        if not self.fault:
            await asyncio.wait([self._tasks[0], asyncio.ensure_future(self._process.wait())], timeout=0.5)
            said = one_line(self._complaints.decode(errors="replace"), 600) or " ".join(
                self._framing.stray[:3]
            )
            self.fail(f"{self.name} stopped (exit code {self._process.returncode}). {said}".strip())

    def _garbled(self, error: Exception, _source: object) -> None:
        self.fail(f"{self.name} is not speaking the language server protocol: {one_line(str(error))}")

    def fail(self, fault: str) -> None:
        self.fault = self.fault or fault
        for future in list(self._waiting):
            if not future.done():
                future.set_exception(ServerDied(self.fault))
        self.on_message("failed", {})

    @property
    def stray_output(self) -> str:
        return self._framing.stray[0] if self.pid and self._framing.stray else ""

    def notify(self, method: str, params: Json | None) -> None:
        if not self.fault:
            self._client.protocol.notify(method, params)

    async def request(self, method: str, params: Json | None) -> Any:
        while True:
            if self.fault:
                raise ServerDied(self.fault)
            number = next(self._ids)
            self._waiting.add(reply := self._client.protocol.send_request_async(method, params, number))
            reply.add_done_callback(self._waiting.discard)
            try:
                answer = await reply
                if method == "workspace/executeCommand" or isinstance(answer, dict | list | None):
                    return answer
                self._garbled(ValueError(f"it answered {method} with {answer!r}"), None)
            except asyncio.CancelledError:
                self.notify("$/cancelRequest", {"id": number})
                raise
            except JsonRpcException as error:
                if error.code == _METHOD_NOT_FOUND:
                    raise Declined(f"{self.name} does not support {method}.") from None
                final = isinstance(error.data, dict) and error.data.get("retriggerRequest") is False
                if final or error.code not in _RETRY_CODES:
                    raise Declined(f"{self.name} says: {one_line(str(error.message), 500)}") from None
                await asyncio.sleep(0.05)

    async def stop(self) -> None:
        if not self.pid:
            return
        with contextlib.suppress(TimeoutError, WorkbenchError):
            async with asyncio.timeout(SHUTDOWN_SECONDS):
                await self.request("shutdown", None)
                self.notify("exit", None)
        self.fail(f"{self.name} was stopped.")
        await self._processes.end(self.pid)
        for task in self._tasks:
            task.cancel()
        self._process._transport.close()  # type: ignore[attr-defined]
