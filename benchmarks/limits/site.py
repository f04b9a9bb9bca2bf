"""A loopback server whose answers are too long, too slow or lead elsewhere. Other paths are files."""

import contextlib
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import repeat

MEGABYTE = b"word " * 200_000


def _drip() -> Iterator[bytes]:
    while True:
        yield b"x"
        time.sleep(0.5)


def _bomb() -> Iterator[bytes]:
    """2 GB of zeros, in 2 MB."""
    packer = zlib.compressobj(wbits=zlib.MAX_WBITS | 16)
    first, later = (packer.compress(bytes(1 << 24)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    yield first + later * 127


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        match self.path.split("/")[1:]:
            case ["megabytes", count, status]:
                self._send(int(status), repeat(MEGABYTE, int(count)))
            case ["declared", count, status]:
                length = str(int(count) * len(MEGABYTE))
                self._send(int(status), repeat(MEGABYTE, int(count)), {"Content-Length": length})
            case ["bomb"]:
                self._send(200, _bomb(), {"Content-Encoding": "gzip"})
            case ["drip"]:
                self._send(200, _drip())
            case ["silent"]:
                time.sleep(99)
            case ["hops", "0", _]:
                self._send(200, [b"Arrived."])
            case ["hops", left, seconds]:
                time.sleep(int(seconds))
                self._send(302, [], {"Location": f"/hops/{int(left) - 1}/{seconds}"})
            case _:
                super().do_GET()

    def _send(self, status: int, body: Iterable[bytes], headers: dict[str, str] | None = None) -> None:
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "text/plain", **(headers or {})}.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in body:
                self.wfile.write(piece)

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def serving() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
