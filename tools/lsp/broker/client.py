"""One language server process, spoken to through pygls. Only the broker imports this."""

import asyncio
import contextlib
import itertools
import os
import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.io_ import run_async
from pygls.protocol import JsonRPCProtocol

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.core.processes.children import Processes
from workbench.tools.lsp.broker.wire import MAX_MESSAGE_BYTES, Launch
from workbench.tools.lsp.documents import Declined, Json

MAX_STRAY_LINES = 200
SHUTDOWN_SECONDS = 0.3
# Request cancelled, content modified, server cancelled: the server asks to be asked again.
_RETRY_CODES = (-32800, -32801, -32802)
_METHOD_NOT_FOUND = -32601
# What a server may ask of us.
_SERVED = (
    "client/registerCapability",
    "client/unregisterCapability",
    "window/showMessageRequest",
    "window/workDoneProgress/create",
    "workspace/applyEdit",
    "workspace/configuration",
    "workspace/workspaceFolders",
)


class Died(WorkbenchError):
    pass


class _PlainProtocol(JsonRPCProtocol):
    """Leaves messages as plain data: they only pass through, and servers stray from the schema."""

    def structure_message(self, data: Json) -> Json:
        return data

    def _serialize_message(self, data: Any) -> Json:
        """JSON-RPC lets `params` be absent but not null, and strict servers refuse a null."""
        message = super()._serialize_message(data)
        return {key: value for key, value in message.items() if key != "params" or value is not None}

    def handle_message(self, message: Any) -> None:
        client: Client = self._server  # type: ignore[assignment]
        if "method" not in message:
            future = self._request_futures.get(message["id"])
            if future is None or future.done():
                # A cancelled request is still answered.
                return
            if error := message.get("error"):
                code = error.get("code") or -1
                future.set_exception(JsonRpcException(str(error.get("message")), code, error.get("data")))
            else:
                future.set_result(message.get("result"))
        elif "id" in message and not _is_served(message["method"]):
            refusal = {"code": _METHOD_NOT_FOUND, "message": f"{message['method']} is not supported"}
            self._send_data({"jsonrpc": "2.0", "id": message["id"], "error": refusal})
        else:
            result = client.on_message(message["method"], message.get("params") or {})
            if "id" in message:
                self._send_data({"jsonrpc": "2.0", "id": message["id"], "result": result})


def _is_served(request: str) -> bool:
    return request in _SERVED or request.endswith("/refresh")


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


class Client(JsonRPCClient):
    def __init__(self, launch: Launch, on_message: Callable[[str, Json], Any]) -> None:
        super().__init__(_PlainProtocol, _no_converter)
        self.on_message = on_message
        self.name = launch.server.name
        self.pid = 0
        # Why it is of no more use.
        self.fault = ""
        self._launch = launch
        self._processes = Processes()
        self._ids = itertools.count(1)
        self._complaints = b""
        self._tasks: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        launch = self._launch
        process = await self._processes.spawn(
            launch.server.command, cwd=Path(launch.root), env=launch.env, limit=1 << 20
        )
        assert process.stdin and process.stdout and process.stderr
        self._process, self.pid = process, process.pid
        self.protocol.set_writer(process.stdin)
        self._framing = _Framing(process.stdout)
        self._tasks = [asyncio.create_task(self._keep_complaints(process.stderr))]
        self._tasks.append(asyncio.create_task(self._listen()))

    async def _keep_complaints(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(1 << 16):
            self._complaints = (self._complaints + chunk)[-600:]

    async def _listen(self) -> None:
        try:
            await run_async(threading.Event(), self._framing, self.protocol, error_handler=self._garbled)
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
        for future in list(self.protocol._request_futures.values()):
            if not future.done():
                future.set_exception(Died(self.fault))
        self.on_message("failed", {})

    @property
    def stray_output(self) -> str:
        return self._framing.stray[0] if self.pid and self._framing.stray else ""

    def notify(self, method: str, params: Json | None) -> None:
        if not self.fault:
            self.protocol.notify(method, params)

    async def request(self, method: str, params: Json | None) -> Any:
        while True:
            if self.fault:
                raise Died(self.fault)
            number = next(self._ids)
            try:
                answer = await self.protocol.send_request_async(method, params, number)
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


def _no_converter() -> Any:
    """Building pygls's converter for every LSP type is slow, and only its envelopes are needed here."""
    import cattrs

    return cattrs.Converter()


def initialize_params(launch: Launch) -> Json:
    root = Path(launch.root)
    kinds = ["quickfix", "refactor", "refactor.extract", "refactor.inline", "refactor.rewrite", "source"]
    token_types = (
        "namespace type class enum interface struct typeParameter parameter variable property enumMember "
        "event function method macro keyword modifier comment string number regexp operator decorator"
    )
    # Without this, a server may use only the first 18: a struct would be called a class.
    symbols = {"symbolKind": {"valueSet": list(range(1, 27))}}
    capabilities = {
        "general": {"positionEncodings": ["utf-16"]},
        "window": {"workDoneProgress": True},
        "experimental": {"serverStatusNotification": True},
        "workspace": {
            "applyEdit": True,
            "symbol": symbols,
            "configuration": True,
            "workspaceFolders": True,
            "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
            "fileOperations": {"willRename": True},
            "workspaceEdit": {
                "documentChanges": True,
                "resourceOperations": ["create", "rename", "delete"],
                "failureHandling": "transactional",
            },
        },
        "textDocument": {
            "synchronization": {"didSave": True},
            "publishDiagnostics": {"versionSupport": True},
            "diagnostic": {},
            "hover": {"contentFormat": ["markdown", "plaintext"]},
            "documentSymbol": symbols | {"hierarchicalDocumentSymbolSupport": True},
            "codeAction": {
                "codeActionLiteralSupport": {"codeActionKind": {"valueSet": kinds}},
                "dataSupport": True,
                "disabledSupport": True,
                "resolveSupport": {"properties": ["edit"]},
            },
            "semanticTokens": {
                "requests": {"range": True, "full": True},
                "tokenTypes": token_types.split(),
                "tokenModifiers": ["declaration", "definition", "readonly", "static", "defaultLibrary"],
                "formats": ["relative"],
            },
        },
    }
    return {
        "processId": os.getpid(),
        "clientInfo": {"name": "workbench"},
        "rootUri": root.as_uri(),
        "rootPath": str(root),
        "workspaceFolders": [{"uri": root.as_uri(), "name": root.name}],
        "initializationOptions": launch.server.initialization_options,
        "capabilities": capabilities,
    }
