import contextlib
import gzip
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.tools.read.test_documents import RATES
from workbench.core.events import Asked
from workbench.tools.read import web

PAGE = """<title>Menu</title><script>hidden()</script><h2>Café</h2><ul><li><a href="/next">on</a></li></ul>
<table><tr><th>a</th></tr><tr><td>1</td></tr></table>"""


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.visits.append(self.path)
        route, _, target = self.path.partition("?")
        status, headers, body = {
            "/page": (200, {"Content-Type": "text/html; charset=windows-1252"}, PAGE.encode("cp1252")),
            "/pdf": (200, {"Content-Type": "text/html"}, RATES.read_bytes()),
            "/go": (302, {"Location": target or "/go"}, b""),
            "/bomb": (200, {"Content-Encoding": "gzip"}, b""),
            "/endless": (200, {}, b""),
            "/stalled": (200, {}, b"start"),
        }.get(route, (404, {}, b""))
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(gzip.compress(bytes(30_000_000), 1) if route == "/bomb" else body)
            while route == "/endless":
                self.wfile.write(b"more " * 100_000)
            if route == "/stalled":
                self.rfile.read(1)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start():
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Site))
        server.visits, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


async def test_a_page_reads_as_markdown_and_a_document_as_itself(read, serve):
    url = serve().url
    assert (
        await read(f"{url}/go?/page") == f"# Menu\n\n## Café\n\n- [on]({url}/next)\n\n| a |\n| --- |\n| 1 |"
    )
    assert "<h2>Café</h2>" in await read(f"{url}/page:raw")
    assert "| domestic | 4.50 |" in await read(f"{url}/pdf#:1")


async def test_each_host_is_approved_before_it_is_contacted(refusal, serve, bench):
    first, second = serve(), serve()
    bench.change_setting("approval", "ask", save=False)
    await refusal(f"{first.url}/page")
    assert first.visits == []
    answers = iter("yn")
    bench.questions.attended = True
    bench.bus.subscribe(Asked, lambda asked: bench.questions.answer(asked.id, next(answers)))
    await refusal(f"{first.url}/go?{second.url}/page")
    assert len(first.visits) == 1 and second.visits == []


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        ("/endless", "over the limit of 20 MB"),
        ("/bomb", "over the limit of 20 MB"),
        ("/go", "redirects more than 5 times"),
        ("/go?file:///nowhere", "not a valid http"),
        ("/missing", "answered 404"),
    ],
)
async def test_a_bad_page_names_its_cause(refusal, serve, route, cause):
    assert cause in await refusal(serve().url + route)


async def test_a_page_that_stalls_is_given_up(refusal, serve, monkeypatch):
    monkeypatch.setattr(web, "FETCH_SECONDS", 0.3)
    assert "did not finish loading" in await refusal(f"{serve().url}/stalled")


async def test_a_pull_request_is_read_through_gh(read, refusal, tmp_path, monkeypatch):
    pull = {"number": 12, "title": "Round once", "files": [{"path": "a.py", "additions": 2, "deletions": 1}]}
    (gh := tmp_path / "gh").write_text(
        f"""#!/bin/sh
        case "$1 $2 $3" in
            "pr view 12") echo '{json.dumps(pull)}' ;;
            "pr diff 12") echo '+rounded' ;;
            *) echo 'no such pull request' >&2; exit 1 ;;
        esac"""
    )
    gh.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    overview = await read("pr://12")
    assert overview.startswith("# #12 Round once") and "- a.py (+2 −1)" in overview
    assert await read("pr://12/diff") == "+rounded"
    assert "no such pull request" in await refusal("pr://13")
    assert "names no pull request" in await refusal("pr://--web")


async def test_a_pull_request_comes_from_the_repositorys_host_and_says_what_is_left_out(
    read, tmp_path, monkeypatch
):
    pull = {
        "number": 1,
        "title": "t",
        "changedFiles": 250,
        "files": [{"path": "a", "additions": 1, "deletions": 0}],
    }
    (gh := tmp_path / "gh").write_text(
        f"""#!/bin/sh
        case "$*" in
            "repo view"*) echo https://git.example.com/us/shop ;;
            "pr view 1 --repo git.example.com/us/other"*) echo '{json.dumps(pull)}' ;;
            api*"--hostname git.example.com"*) echo '{{"path": "a", "line": 3, "body": "why?"}}' ;;
            *) exit 1 ;;
        esac"""
    )
    gh.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert "only 1 of its 250 files" in await read("pr://us/other/1")
    assert "why?" in await read("pr://1/comments")
