"""The Debug Adapter Protocol's framing."""

import asyncio
import contextlib
import json
import re
from collections.abc import Awaitable, Callable
from typing import Any

from workbench.core.errors import WorkbenchError, explain
from workbench.tools.debugger.backend import REQUEST_SECONDS
from workbench.tools.debugger.replies import Json, Replies

MESSAGE_BYTES = 256 << 20


class DapWire:
    """`on_event` gets each event, and last the made-up event `closed`. `on_request` gives a reply's body."""

    def __init__(
        self,
        name: str,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        on_event: Callable[[str, Json], Awaitable[None]],
        on_request: Callable[[str, Json], Awaitable[Json]],
    ) -> None:
        self._reader, self._writer = reader, writer
        self._on_event, self._on_request = on_event, on_request
        self._replies = Replies(name)
        self._reading = asyncio.create_task(self._read())

    async def ask(
        self, command: str, arguments: Json | None = None, timeout: float = REQUEST_SECONDS
    ) -> Json:
        number = self._send(type="request", command=command, arguments=arguments or {})
        return await self._replies.wait(number, command, timeout)

    def _send(self, **message: Any) -> int:
        number = self._replies.number()
        data = json.dumps(message | {"seq": number}).encode()
        if not self._replies.closed and not self._writer.is_closing():
            self._writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(data), data))
        return number

    async def _read(self) -> None:
        try:
            with contextlib.suppress(OSError, EOFError, ValueError, KeyError, asyncio.LimitOverrunError):
                while True:
                    size = re.search(
                        rb"(?i)content-length: *(\d+)", await self._reader.readuntil(b"\r\n\r\n")
                    )
                    if not size or int(size[1]) > MESSAGE_BYTES:
                        break
                    data = await self._reader.readexactly(int(size[1]))
                    await self._take(json.loads(data.decode(errors="replace")))
        finally:
            self._replies.close()
            await self._on_event("closed", {})

    async def _take(self, message: Json) -> None:
        body = message.get("body") or {}
        if message["type"] == "response":
            self._replies.answer(
                message["request_seq"], body, "" if message["success"] else _refusal(message)
            )
        elif message["type"] == "event":
            await self._on_event(message["event"], body)
        else:
            reply = {"type": "response", "request_seq": message["seq"], "command": message["command"]}
            try:
                body = await self._on_request(message["command"], message.get("arguments") or {})
                self._send(**reply, success=True, body=body)
            except WorkbenchError as error:
                self._send(**reply, success=False, message=explain(error))

    def close(self) -> None:
        self._replies.close()
        self._reading.cancel()
        self._writer.close()


def _refusal(message: Json) -> str:
    error = (message.get("body") or {}).get("error") or {}
    text: str = error.get("format") or message.get("message") or f"{message.get('command')} failed"
    for name, value in (error.get("variables") or {}).items():
        text = text.replace(f"{{{name}}}", value)
    return text.strip()
