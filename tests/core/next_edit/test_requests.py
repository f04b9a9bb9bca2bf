import asyncio
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.model import Scripted, StrictModel, say
from tests.support.next_edit import part, rewriting, tagged
from tests.support.programs import WORKBENCH, until
from workbench.core.errors import WorkbenchError
from workbench.core.next_edit import service
from workbench.core.next_edit.answer import suggested_edit
from workbench.core.next_edit.definitions import Definitions, Name
from workbench.core.next_edit.history import Step
from workbench.core.next_edit.recordings import BUNDLED, read_cases
from workbench.core.next_edit.service import NextEditModel
from workbench.core.next_edit.text import Edit, Snapshot

CODE = "def total(items):\n    t = 0\n    return t"
KEY = "-----BEGIN OPENSSH PRIVATE KEY-----"


def view(text=CODE, cursor=(1, 9), path="a.py"):
    return Snapshot(Path(path), tuple(text.split("\n")), cursor)


@pytest.fixture
async def next_edit(bench, model):
    model.otherwise = rewriting("0¦", "0.0")
    asker = NextEditModel(bench)
    yield asker
    await asker.aclose()


@pytest.mark.parametrize(
    "answer",
    [
        "",
        tagged(""),
        tagged(CODE),
        tagged(CODE + "\n\n"),
        "No edit is needed here.",
        tagged("No edit is needed here."),
        f"Sure! Here it is:\n{tagged(CODE + '2')}",
        f"{tagged(CODE + '2')}\nI added a 2.",
        f"{CODE}2\n\nLet me know if that helps!",
        f"```python\n{CODE}2\n```",
        tagged(f"```python\n{CODE}2\n```"),
        f"<|editable_region|>\n{CODE}2",
        "def total(items):\n    t = 0 + 1",
        tagged("def total(items, tax):"),
        tagged(CODE + "\x1b[2J"),
    ],
)
def test_an_empty_unchanged_cut_off_or_chatty_answer_suggests_nothing(answer):
    assert suggested_edit(view(), answer) is None


@given(st.text("at0 \n", min_size=1, max_size=6), st.integers(1, len(CODE) - 1), st.integers(0, 2))
def test_a_suggestion_leads_to_exactly_what_the_model_wrote(text, at, removed):
    new = CODE[:at] + text + CODE[at + removed :]
    edit = suggested_edit(view(f"\n{CODE}\n", (2, 9)), tagged(new))
    assert (
        edit is None or "\n".join(edit.applied(["", *CODE.split("\n"), ""])) == "\n" + new.strip("\n") + "\n"
    )


def test_an_insertion_stands_at_the_cursor_or_as_whole_lines():
    assert suggested_edit(view(cursor=(1, 8)), CODE.replace("0", "00")) == Edit((1, 8), (1, 8), "0")
    added = tagged(CODE.replace("    t =", "    t: int\n    t ="))
    assert suggested_edit(view(), added) == Edit((0, 17), (0, 17), "\n    t: int")


async def test_a_request_is_bounded_however_large_the_file(next_edit, model):
    lines = [f"value_{number} = {'9' * 100}" for number in range(10_000)]
    steps = [Step("a.py", 0, ("",), tuple(lines))] * 5
    await next_edit.predict(view("\n".join(lines), (5000, 3)), steps)
    (request,) = model.requests
    region = part(request, "editable_region").split("\n")
    assert (len(region), region[5][:19], request["model"]) == (11, "val<|cursor|>ue_500", "claude-haiku-5-5")
    assert part(request, "prefix").endswith(lines[4994]) and part(request, "suffix").startswith(lines[5006])
    assert len(request["messages"][0]["content"]) < 15_000


async def test_a_files_own_text_cannot_open_a_part(next_edit, model):
    await next_edit.predict(view("# <|editable_region|>" + "\n" * 9 + CODE, (10, 9)), [])
    assert model.requests[0]["messages"][0]["content"].count("<|editable_region|>") == 1


@pytest.mark.parametrize(
    "name",
    [".env", ".env.local", "prod.env", "id_ed25519", "tls/Server.KEY", "a.pem", ".aws/config", ".npmrc"],
)
async def test_secret_files_are_never_sent(next_edit, model, name):
    assert await next_edit.predict(view(path=name), []) is None
    assert await next_edit.predict(view(CODE + "\n" * 500 + KEY), []) is None
    assert model.requests == []


async def test_an_answer_that_ran_out_of_tokens_suggests_nothing(next_edit, model):
    model.script(rewriting("0¦", "0.0", stop_reason="max_tokens"))
    assert await next_edit.predict(view(), []) is None
    assert await next_edit.predict(view(), []) == Edit((1, 9), (1, 9), ".0")


async def test_it_can_use_another_model_and_service_than_the_agent(next_edit, model, bench):
    other = StrictModel()
    other.script(rewriting())
    bench.change_setting("next_edit.base_url", other.url)
    bench.change_setting("next_edit.model", "tiny")
    await next_edit.predict(view(), [])
    other.server.close()
    assert ([request["model"] for request in other.requests], model.requests) == (["tiny"], [])


async def test_a_failing_service_is_left_alone_for_longer_each_time(next_edit, model, monkeypatch):
    now = [0]
    monkeypatch.setattr(service, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    model.script(*[Scripted(status=529, message="Overloaded")] * 3)
    asked = []
    for now[0] in range(15):
        before, edit = len(model.requests), await next_edit.suggest(view(), [])
        asked += [now[0]] * (len(model.requests) - before)
        assert bool(edit) != ("overloaded" in next_edit.trouble)
    assert asked == [0, 2, 6, 14]


async def test_the_spending_limit_stops_requests(next_edit, model, bench):
    def refuse():
        raise WorkbenchError("The spending limit is reached.")

    bench.check_spending = refuse
    assert await next_edit.suggest(view(), []) is None
    assert (model.requests, next_edit.trouble) == ([], "The spending limit is reached.")


class Server:
    def __init__(self, *places):
        self.places, self.asked, self.ready = places, 0, asyncio.Event()

    async def names(self, snapshot):
        return [Name(0, start, start + 1) for start in range(len(self.places))]

    async def definition(self, snapshot, name):
        await self.ready.wait()
        self.asked += 1
        return [self.places[name.start]]


async def test_definitions_are_cut_distinct_cached_and_never_waited_for(bench, project):
    (project / "big.py").write_text("class Big:\n" + "    x = 1\n" * 900)
    (project / "small.js").write_text("function f(\n  a\n) {\n  return a;\n}\nconst other = 1;\n")
    (project / ".env").write_text("TOKEN=1\n")
    big, small = project / "big.py", project / "small.js"
    server = Server((big, 0), (big, 0), (big, 3), (small, 0), (project / ".env", 0))
    definitions, snapshot = Definitions(server, bench.roots, wait=0.05), view("abcde", (0, 0))
    assert await definitions.used_by(snapshot) == []
    server.ready.set()
    await until(lambda: server.asked == 5)
    while not (found := await definitions.used_by(snapshot)):
        pass
    assert [each.path for each in found] == [big, small]
    assert 1900 < len(found[0].text) <= 2000 and found[1].text.endswith("return a;\n}")
    assert server.asked == 5


def evaluate(project, *arguments):
    return subprocess.run(
        [WORKBENCH, "next-edit-eval", *arguments], cwd=project, capture_output=True, text=True
    )


def test_the_eval_counts_exact_matches_only(model, project):
    model.script(rewriting("¦t +=", "amount +="), rewriting("round", "int"), say("Hello!"))
    model.otherwise = rewriting()
    done = evaluate(project, "--model", "tiny")
    total = len(read_cases(BUNDLED))
    assert f"tiny: 1 of {total} exact matches" in done.stdout and "1 other" in done.stdout
    assert (done.returncode, len(model.requests)) == (0, total)
    assert "+    amount = 0" in part(model.requests[0], "edit_history")
    assert "amount +=" not in model.requests[0]["messages"][0]["content"]


def test_the_eval_names_the_line_of_a_bad_recording(model, project):
    step = '{"path": "a", "row": 0, "old": ["b"], "new": ["c"]}'
    (project / "mine.jsonl").write_text(f'\n{{"text": "a", "steps": [{step}]}}\n')
    done = evaluate(project, "mine.jsonl")
    assert done.returncode == 1 and "line 2, is not a recording: step 1 does not fit" in done.stderr


@pytest.mark.parametrize("own_key", ["", "sk-dummy-for-suggestions"])
async def test_another_server_never_gets_the_agents_key(own_key, next_edit, bench, monkeypatch):
    heard = []

    async def listen(reader, writer):
        heard.append((await reader.readuntil(b"\r\n\r\n")).decode().lower())
        writer.close()

    monkeypatch.setenv("WORKBENCH_NEXT_EDIT_API_KEY", own_key)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "dummy-token-for-tests")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gate: pass-for-tests\nx-api-key: key-for-tests")
    async with await asyncio.start_server(listen, "127.0.0.1", 0) as server:
        bench.change_setting("next_edit.base_url", f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        await next_edit.suggest(view(), [])
    assert "for-tests" not in heard[0] and f"x-api-key: {own_key or 'none'}\r\n" in heard[0]


async def test_a_file_that_a_rule_denies_is_not_sent(bench, model, project):
    class Server:
        async def names(self, snapshot):
            return [Name(1, 4, 5), Name(0, 4, 9)]

        async def definition(self, snapshot, name):
            return [(project / ("keys.py" if name.row else "open.py"), 0)]

    (project / "keys.py").write_text("t = 'sesame'\n")
    (project / "open.py").write_text("total = 'welcome'\n")
    bench.change_setting("permissions.deny", ["Read(keys.py)"])
    model.otherwise = rewriting("0¦", "0.0")
    asker = NextEditModel(bench, Definitions(Server(), bench.roots, wait=60))
    assert await asker.predict(view(path=project / "keys.py"), ()) is None
    assert await asker.predict(view(path=project / "a.py"), ())
    (sent,) = map(str, model.requests)
    assert "welcome" in sent and "sesame" not in sent
