"""A Messages API on loopback that streams scripted replies. The demo, the tests and the benchmarks use it."""

import contextlib
import itertools
import json
import socket
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

_call_numbers = itertools.count(1)


@dataclass
class Scripted:
    """One answer: content blocks, or with `status` an HTTP error."""

    blocks: list[Json] = field(default_factory=list)
    stop_reason: str = ""
    status: int = 200
    message: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    usage: dict[str, int] = field(default_factory=dict)
    piece_length: int = 24
    seconds_per_piece: float = 0
    # After this many events, wait for `resume` if there is one, and else drop the connection.
    break_after: int | None = None
    resume: threading.Event | None = None
    # In place of a dropped connection, an `error` event of this type.
    stream_error: str = ""


def use(name: str, /, **arguments: Any) -> Json:
    return {"type": "tool_use", "id": f"toolu_{next(_call_numbers):06}", "name": name, "input": arguments}


def think(text: str) -> Json:
    return {"type": "thinking", "thinking": text, "signature": f"signed-{len(text)}"}


def say(*parts: str | Json, **options: Any) -> Scripted:
    blocks = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return Scripted(blocks, **options)


def _block_events(index: int, block: Json, piece_length: int) -> Iterator[Json]:
    start: Json
    if block["type"] == "tool_use":
        whole = block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])
        start, delta, key = block | {"input": {}}, "input_json_delta", "partial_json"
    else:
        key = block["type"]
        whole, start, delta = block[key], {"type": key, key: ""}, f"{key}_delta"
    yield {"type": "content_block_start", "index": index, "content_block": start}
    deltas = [
        {"type": delta, key: whole[at : at + piece_length]} for at in range(0, len(whole), piece_length)
    ]
    if "signature" in block:
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
    yield from ({"type": "content_block_delta", "index": index, "delta": piece} for piece in deltas)
    yield {"type": "content_block_stop", "index": index}


def stream_events(answer: Scripted, model: str, request_bytes: int) -> Iterator[Json]:
    usage = {"input_tokens": request_bytes // 4, "output_tokens": len(json.dumps(answer.blocks)) // 4}
    usage |= answer.usage
    message = {"id": "msg_scripted", "type": "message", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}}
    for index, block in enumerate(answer.blocks):
        yield from _block_events(index, block, answer.piece_length)
    has_calls = any(block["type"] == "tool_use" for block in answer.blocks)
    delta = {"stop_reason": answer.stop_reason or ("tool_use" if has_calls else "end_turn")}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": usage["output_tokens"]}}
    yield {"type": "message_stop"}


class ScriptedServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, script: Callable[[Json], Scripted]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        # The Models API's answer; None gives a 404, as most other servers do.
        self.model_info: Json | None = None
        # How many streams the client closed before their end.
        self.abandoned = 0
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Clients hang up at any moment, and nothing may be printed over the screen."""

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ScriptedServer

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _send_json(self, status: int, body: Json, headers: dict[str, str]) -> None:
        data = json.dumps(body).encode()
        self._begin(status, {"content-type": "application/json", "content-length": str(len(data)), **headers})
        self.wfile.write(data)

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self) -> None:
        info = self.server.model_info
        self._send_json(200 if info else 404, info or _error("not_found_error", "Not found"), {})

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers["content-length"]))
        request = json.loads(data)
        answer = self.server.script(request)
        if answer.status != 200:
            kind = "invalid_request_error" if answer.status < 500 else "api_error"
            self._send_json(answer.status, _error(kind, answer.message), answer.headers)
            return
        self._begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        try:
            self._stream(answer, stream_events(answer, request["model"], len(data)))
        except OSError:
            self.server.abandoned += 1
            self.close_connection = True

    def _stream(self, answer: Scripted, events: Iterator[Json]) -> None:
        for number, event in enumerate(events):
            if number == answer.break_after:
                if answer.resume:
                    self._hold(answer.resume)
                elif answer.stream_error:
                    self._send_event(_error(answer.stream_error, "Scripted failure"))
                    break
                else:
                    self.close_connection = True
                    return
            self._send_event(event)
            if answer.seconds_per_piece:
                time.sleep(answer.seconds_per_piece)
        self.wfile.write(b"0\r\n\r\n")

    def _hold(self, resume: threading.Event) -> None:
        while not resume.wait(0.01):
            with contextlib.suppress(BlockingIOError):
                if not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT):
                    raise ConnectionResetError

    def _send_event(self, event: Json) -> None:
        data = f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


def _error(kind: str, message: str) -> Json:
    return {"type": "error", "error": {"type": kind, "message": message}}
