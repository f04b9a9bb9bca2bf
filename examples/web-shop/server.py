"""The shop's server: python3 server.py [PORT]"""

import json
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CENTS = {"mug": 1200, "tea": 450}


def probe(label: str, **vals: object) -> None:
    print("@BLYCK@", json.dumps({"label": label, "vals": vals}), file=sys.stderr, flush=True)


def charge(cart: dict[str, int]) -> int:
    total = 0
    for item, quantity in cart.items():
        total += CENTS[item]
        probe("server-line", item=item, quantity=quantity, total=total)
    return total


class Shop(SimpleHTTPRequestHandler):
    def do_POST(self) -> None:
        cart = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps({"charged": charge(cart)}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 8000
    server = ThreadingHTTPServer(("127.0.0.1", port), partial(Shop, directory=str(Path(__file__).parent)))
    print(f"Serving on http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
