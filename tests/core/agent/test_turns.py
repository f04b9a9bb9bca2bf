import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from PIL import Image

from tests.support.agent import AgentDriver
from tests.support.model import Scripted, every_api, results, say, think, use
from tests.support.programs import until
from workbench.core import events
from workbench.core.model import client
from workbench.core.tool import READ, Arguments, Result, Tool


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT_SECONDS", 0.001)


def texts(message):
    return [block["text"] for block in message["content"] if block["type"] == "text"]


@every_api
async def test_text_thinking_and_tool_input_stream(agent, model, project):
    (project / "a.txt").write_text("alpha\n")
    model.script(say(think("Let me look."), "Reading.", use("read", path="a.txt")), say("It says alpha."))
    finished = await agent.ask("what is in a.txt?")
    assert finished.reason == "done" and finished.cost_usd > 0
    assert "".join(event.text for event in agent.saw(events.TextStreamed)) == "Reading.It says alpha."
    assert "".join(event.text for event in agent.saw(events.ThinkingStreamed)) == "Let me look."
    assert "a.txt" in "".join(event.partial_json for event in agent.saw(events.ToolInputStreamed))
    assert "1:alpha" in results(model.requests[1])[0]
    assert model.requests[1]["messages"][1]["content"][0] == think("Let me look.")


async def test_each_request_extends_the_last_byte_for_byte(agent, model, project):
    model.script(say(use("write", path="new.txt", content="x")), say("Made."), say("Again."))
    await agent.ask("one")
    await agent.ask("two")

    def unmarked(request):
        text = json.dumps([request["tools"], request["system"], request["messages"]])
        return text.replace(', "cache_control": {"type": "ephemeral"}', "").rstrip("]")

    first, second, third = map(unmarked, model.requests)
    assert second.startswith(first) and third.startswith(second)
    assert "cache_control" in model.requests[2]["messages"][-1]["content"][-1]


@every_api
async def test_reads_in_one_reply_run_side_by_side(agent, model):
    both = asyncio.Barrier(2)

    async def meet(arguments, call):
        await both.wait()
        return Result("met")

    (await agent.session.dispatcher()).tools["meet"] = Tool("meet", "", Arguments, meet, READ, lambda _: "")
    model.script(say(use("meet"), use("meet")), say("Done."))
    await agent.ask("go")
    assert results(model.requests[1]) == ["met", "met"]


async def test_bad_calls_come_back_as_errors(agent, model):
    model.script(say(use("nope"), use("read", file="a"), use("read", path="gone.txt")), say("Sorry."))
    assert (await agent.ask("go")).reason == "done"
    unknown, wrong, missing = results(model.requests[1])
    assert "no tool named 'nope'" in unknown and "It takes: path" in wrong and "gone.txt" in missing
    assert all(block["is_error"] for block in model.requests[1]["messages"][-1]["content"])


async def test_pauses_at_the_step_limit_and_can_go_on(agent, model, bench):
    bench.change_setting("max_steps", 2, save=False)
    model.script(say(use("find", glob="*")), say(use("find", glob="*")), say("Done."))
    assert (await agent.ask("go")).reason == "step_limit"
    assert (await agent.ask("go on")).reason == "done"


@every_api
async def test_interrupting_a_stream_closes_it_and_keeps_its_text(agent, model):
    model.script(
        say("Half of it" * 9, use("find", glob="*"), break_after=4, resume=threading.Event()), say("Ok.")
    )
    turn = agent.ask("go")
    await until(lambda: agent.saw(events.TextStreamed))
    agent.session.interrupt()
    assert (await turn).reason == "interrupted"
    await until(lambda: model.server.abandoned)
    assert (await agent.ask("again")).reason == "done"
    assert texts(model.requests[1]["messages"][1])[0].startswith("Half of it")


@every_api
async def test_interrupting_a_tool_answers_every_call(agent, model, bench, project):
    model.script(say(use("run", command="touch on; sleep 60"), use("run", command="touch never")), say("Ok."))
    turn = agent.ask("go")
    await until((project / "on").exists)
    agent.session.interrupt()
    assert (await turn).reason == "interrupted"
    await agent.ask("again")
    assert ["Interrupted" in text for text in results(model.requests[1])] == [True, True]
    assert not (project / "never").exists()
    assert not any(pane.alive for pane in bench.panes.all.values())


async def test_what_is_typed_during_a_turn_arrives_at_the_next_step(agent, model):
    go_on = threading.Event()
    model.script(say("Hm.", use("find", glob="*"), break_after=3, resume=go_on), say("Ok."))
    turn = agent.ask("first")
    await until(lambda: agent.saw(events.TextStreamed))
    agent.ask("also this")
    go_on.set()
    await turn
    assert texts(model.requests[1]["messages"][-1]) == ["also this"]


@every_api
async def test_a_call_cut_off_by_max_tokens_is_not_run(agent, model, project):
    cut = use("write") | {"input": '{"path": "a.txt", "content": "the first ha'}
    model.script(say(cut, stop_reason="max_tokens"), say("Sorry."))
    await agent.ask("go")
    assert "not run" in results(model.requests[1])[0]
    assert not (project / "a.txt").exists()


@pytest.mark.parametrize("reason", ["max_tokens", "pause_turn", "schema_enforcement_failed"])
async def test_an_unfinished_reply_is_continued(agent, model, reason):
    model.script(say("So far ", stop_reason=reason), say("and the rest."))
    assert (await agent.ask("go")).reason == "done"
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    "reply", [say(), say("No.", use("find", glob="*"), stop_reason="refusal"), say(think("Hm"))]
)
@every_api
async def test_an_empty_or_refused_reply_leaves_a_valid_conversation(agent, model, reply):
    model.script(reply, say("Ok."))
    await agent.ask("go")
    assert (await agent.ask("again")).reason == "done"
    assert not agent.saw(events.ToolStarted)


@pytest.mark.parametrize(
    "fault",
    [
        Scripted(status=429, headers={"retry-after": "0"}),
        Scripted(status=500),
        Scripted(status=529),
        say("Lost words " * 9, use("write", path="lost", content=""), break_after=9),
        say("Lost words " * 9, break_after=3, stream_error="overloaded_error"),
    ],
)
@every_api
async def test_passing_faults_are_retried(agent, model, project, fault):
    model.script(fault, say("Fine."), say("Ok."))
    assert (await agent.ask("go")).reason == "done"
    assert len(agent.saw(events.Retrying)) == 1
    await agent.ask("again")
    assert texts(model.requests[2]["messages"][1]) == ["Fine."]
    assert not (project / "lost").exists()


@pytest.mark.parametrize(
    ("status", "words"), [(401, "key was rejected"), (404, "knows no model named claude")]
)
@every_api
async def test_lasting_faults_get_one_sentence(agent, model, status, words):
    model.script(Scripted(status=status))
    assert (await agent.ask("go")).reason == "error"
    (failure,) = agent.saw(events.Failed)
    assert words in failure.message and len(model.requests) == 1


async def test_a_feature_that_the_server_lacks_is_dropped(agent, model, bench):
    bench.change_setting("effort", "high", save=False)
    model.script(Scripted(status=400, message="output_config: Extra inputs are not permitted"), say("Ok."))
    assert (await agent.ask("go")).reason == "done"
    assert ["output_config" in request for request in model.requests] == [True, False]


async def test_the_system_prompt_follows_the_roots(agent, model, bench, project, tmp_path):
    (project / "AGENTS.md").write_bytes("Use tabs.\r\n".encode("utf-16"))
    (project / "CLAUDE.md").write_text("Use spaces.")
    (other := tmp_path / "other").mkdir()
    (other / "CLAUDE.md").write_text("Mind the gap.")
    model.otherwise = say("Ok.")
    await agent.ask("one")
    bench.roots.add(other)
    await agent.ask("two")
    before, after = (request["system"][0]["text"] for request in model.requests)
    assert "Use tabs." in before and "Use spaces." not in before and "CLAUDE.md" in before
    assert "Mind the gap." in after and "Mind the gap." not in before


async def test_prompt_and_schemas_fit_in_20_kb(home, agent, model):
    model.script(say("Ok."))
    await agent.ask("hi")
    (request,) = model.requests
    assert len(json.dumps([request["system"], request["tools"]]).encode()) <= 20_000


async def test_the_spending_limit_stops_a_turn(agent, model, bench):
    bench.change_setting("spending_limit", 1.0, save=False)
    model.script(say(use("find", glob="*"), usage={"input_tokens": 600_000}))
    assert (await agent.ask("go")).reason == "error"
    assert "limit of $1 is reached" in agent.saw(events.Failed)[0].message


async def test_cost_counts_the_cache_and_an_unknown_price_stays_unknown(agent, model, bench):
    usage = {"input_tokens": 1000, "output_tokens": 100, "cache_read_input_tokens": 10_000}
    model.otherwise = say("Ok.", usage=usage | {"cache_creation_input_tokens": 2000})
    assert (await agent.ask("go")).cost_usd == pytest.approx(0.002 + 0.001 + 0.001 + 0.005)
    bench.change_setting("model", "home-made", save=False)
    assert (await agent.ask("go")).cost_usd is None


async def test_the_key_reaches_no_command_request_or_log(agent, model, project):
    (project / "notes.txt").write_text("sk-dummy-key-for-tests\n")
    model.script(say(use("run", command="env"), use("read", path="notes.txt")), say("Ok."))
    await agent.ask("my key is sk-dummy-key-for-tests")
    assert "ANTHROPIC_API_KEY" not in results(model.requests[1])[0]
    assert "sk-dummy" not in json.dumps(model.requests) + agent.session.conversation.path.read_text()


async def test_a_small_model_that_rambles_is_stopped(agent, model, bench):
    bench.change_setting("context_window", 16_000, save=False)
    model.otherwise = say("and so on", stop_reason="max_tokens")
    assert (await agent.ask("go")).reason == "error"
    assert [request["max_tokens"] for request in model.requests] == [4000] * 4


async def test_a_local_server_needs_no_key(agent, model, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    model.script(say("Hello."))
    assert (await agent.ask("hi")).reason == "done"


async def test_the_models_api_sets_the_window_the_output_limit_and_thinking(agent, model):
    thinking = {
        "supported": True,
        "types": {"adaptive": {"supported": True}, "enabled": {"supported": False}},
    }
    model.server.model_info = {
        "max_input_tokens": 50_000,
        "max_tokens": 4096,
        "capabilities": {"thinking": thinking},
    }
    model.script(say("Hello."))
    await agent.ask("hi")
    (request,) = model.requests
    assert (request["max_tokens"], request["thinking"]["type"]) == (4096, "adaptive")
    assert agent.session.usage().context_limit == 50_000


@pytest.mark.parametrize(
    ("status", "message"), [(400, "Could not process image"), (500, "image input is not supported")]
)
async def test_an_image_that_the_service_rejects_does_not_ruin_the_conversation(
    agent, model, project, status, message
):
    Image.new("RGB", (4, 4)).save(project / "a.png")
    model.script(
        say(use("read", path="a.png")), Scripted(status=status, message=message), say("I cannot see it.")
    )
    assert (await agent.ask("look")).reason == "done"
    assert ['"base64"' in json.dumps(request["messages"]) for request in model.requests] == [
        False,
        True,
        False,
    ]


async def test_thinking_that_no_longer_verifies_is_dropped(agent, model):
    rejection = Scripted(status=400, message="messages.1: Invalid `signature` in `thinking` block")
    model.script(say(think("Hm"), "One."), rejection, say("Two."))
    await agent.ask("one")
    assert (await agent.ask("two")).reason == "done"
    assert [block["type"] for block in model.requests[2]["messages"][1]["content"]] == ["text"]


@pytest.fixture
def odd_server(monkeypatch):
    """`odd_server(status, content_type, body)` puts a server with one answer in the model's place."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            status, content_type, body = server.answer
            self.send_response(status)
            self.send_header("content-type", content_type)
            self.end_headers()
            self.wfile.write(body.encode())

    def answer_with(*answer, path=""):
        server.answer = answer
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{server.server_port}{path}")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield answer_with
        server.shutdown()


CAPPED = {"message": "Back on the 1st.", "details": {"error_code": "enforced_spend_limit_reached"}}
REFUSAL = {"stop_reason": "refusal", "stop_details": {"type": "refusal", "explanation": "too risky"}}


def stream_of(kind, **fields):
    return 200, "text/event-stream", f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n"


@pytest.mark.parametrize(
    ("answer", "path", "words", "retried"),
    [
        ((200, "text/html", "<h1>Sign in</h1>"), "", "does not speak the Messages API", False),
        ((404, "text/html", "<h1>Not found</h1>"), "", "Check ANTHROPIC_BASE_URL", False),
        ((404, "application/json", '{"error": {}}'), "/v1", "Leave /v1 out", False),
        ((429, "application/json", json.dumps({"error": CAPPED})), "", "Back on the 1st.", False),
        (stream_of("message_delta", delta=REFUSAL), "", "declined to answer (too risky)", False),
        (stream_of("message_delta"), "", "The reply broke off", True),
    ],
)
async def test_an_odd_answer_is_named_for_what_it_is(agent, odd_server, answer, path, words, retried):
    odd_server(*answer, path=path)
    assert (await agent.ask("go")).reason == "error"
    assert words in agent.saw(events.Failed)[0].message and bool(agent.saw(events.Retrying)) == retried


async def test_a_base_url_without_a_scheme_is_refused_at_once(agent, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url.removeprefix("http://"))
    await agent.ask("go")
    assert "ANTHROPIC_BASE_URL is no web address" in agent.saw(events.Failed)[0].message


async def test_silence_is_pointed_out_unless_the_model_did_something(agent, model):
    model.script(say(use("find", glob="*")), say(), say())
    await agent.ask("one")
    assert not agent.saw(events.Notice)
    await agent.ask("two")
    assert "empty reply" in agent.saw(events.Notice)[0].message


async def test_a_tool_whose_schema_the_service_refuses_is_left_out(agent, model):
    model.script(
        Scripted(status=400, message="tools.1.custom.input_schema: JSON schema is invalid"), say("Ok.")
    )
    assert (await agent.ask("go")).reason == "done"
    before, after = (request["tools"] for request in model.requests)
    assert after == [before[0], *before[2:]] and before[1]["name"] in agent.saw(events.Notice)[0].message


async def test_one_remedy_may_call_for_another(agent, model):
    complaints = ("Could not process image", "messages.1: Invalid `signature` in `thinking` block")
    model.script(*(Scripted(status=400, message=message) for message in complaints), say("Ok."))
    assert (await agent.ask("go")).reason == "done"


async def test_a_broken_state_folder_costs_nothing_once_it_is_mended(bench, model, monkeypatch, tmp_path):
    (blocker := tmp_path / "state").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(blocker))
    model.otherwise = say("Ok.")
    agent = AgentDriver(bench)
    assert (await agent.ask("first words")).reason == "done"
    assert "XDG_STATE_HOME" in agent.saw(events.Failed)[0].message
    blocker.unlink()
    await agent.ask("more")
    await agent.session.aclose()
    assert "first words" in agent.session.conversation.path.read_text()
