import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from PIL import Image

from tests.support.agent import AgentDriver
from tests.support.model import Scripted, every_api, results, say, think, use
from tests.support.openai_apis import OpenAiModel
from workbench.core import events
from workbench.core.agent.conversation import Conversation
from workbench.core.bench import Bench
from workbench.core.config import keys, settings
from workbench.core.model import client
from workbench.core.model.prices import listings
from workbench.core.next_edit.service import NextEditModel
from workbench.core.next_edit.text import Snapshot


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT_SECONDS", 0.001)


def kinds(message):
    return [block["type"] for block in message["content"]]


@every_api
async def test_an_image_in_a_result_reaches_the_model(agent, model, project):
    Image.new("RGB", (4, 4)).save(project / "a.png")
    model.script(say(use("read", path="a.png"), use("find", glob="*")), say("Black."))
    await agent.ask("look")
    assert len(results(model.requests[1])) == 2 and '"image/png"' in json.dumps(model.requests[1])


@every_api
async def test_cached_tokens_are_counted_once(agent, model):
    model.script(say("Ok.", usage={"input_tokens": 10, "output_tokens": 7, "cache_read_input_tokens": 90}))
    assert (await agent.ask("go")).usage == events.Usage(10, 7, 90)


@every_api
@pytest.mark.parametrize(
    "complaint",
    [
        "This model's maximum context length is 128000 tokens. However, you requested 130000 tokens.",
        "Your input exceeds the context window of this model.",
        "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
        "request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it",
    ],
)
async def test_a_full_context_is_summarised(agent, model, complaint):
    model.script(Scripted(status=400, message=complaint), say("The gist."), say("Ok."))
    assert (await agent.ask("go")).reason == "done"
    assert "The gist." in json.dumps(model.requests[-1]["messages"])


async def test_a_conversation_can_change_provider_and_come_back(agent, model, bench):
    others = {api: OpenAiModel(api) for api in ("chat", "responses")}
    for api, other in others.items():
        bench.change_setting(f"providers.{api}", {"api": api, "base_url": other.url}, save=False)
    servers = {"anthropic": model, **others}
    for name in [*servers] * 2:
        bench.change_setting("provider", name, save=False)
        call = use("find", glob="*") | ({"id": "x" * 60 + name} if name == "anthropic" else {})
        servers[name].script(say(think(f"By {name}."), call), say("Ok."))
        assert (await agent.ask("go")).reason == "done", agent.saw(events.Failed)
    for name, server in servers.items():
        blocks = [block for message in server.requests[-1]["messages"] for block in message["content"]]
        assert [block["thinking"] for block in blocks if "thinking" in block] == [f"By {name}."] * 2
        assert server.faults == []
    assert others["responses"].raw[-1]["input"][-1]["type"] == "function_call_output"
    assert [item.get("phase") for item in others["responses"].raw[-1]["input"]].count("commentary") == 1


@every_api
async def test_next_edit_follows_the_agents_provider_without_thinking(model, bench, api, project):
    model.script(say("no edit"))
    await NextEditModel(bench).predict(Snapshot(project / "a.py", ("x = 1",), (0, 0)), [])
    (request,) = model.requests
    assert "x = 1" in json.dumps(request["messages"])
    assert api != "messages" or request["thinking"] == {"type": "disabled"}


async def test_a_resumed_conversation_sends_the_same_system_prompt(agent, model, project):
    model.script(say(think("Hm"), use("write", path="new.txt", content="x")), say("Made."), say("Yes."))
    await agent.ask("make it")
    await agent.session.aclose()
    later = Bench(project)
    resumed = AgentDriver(later, Conversation.resume(agent.session.conversation.id, later.bus))
    await resumed.ask("is it there?")
    await resumed.session.aclose()
    await later.aclose()
    assert model.requests[2]["system"] == model.requests[0]["system"]
    assert kinds(model.requests[2]["messages"][1]) == ["thinking", "tool_use"]


async def test_tool_input_streams_eagerly_where_the_server_lets_it(agent, model):
    complaint = "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"
    model.script(Scripted(status=400, message=complaint), say("Ok."))
    await agent.ask("go")
    flags = [{tool.get("eager_input_streaming") for tool in request["tools"]} for request in model.requests]
    assert flags == [{True}, {None}] and not agent.saw(events.Notice)


@pytest.mark.parametrize(("effort", "tokens"), [("high", 32_000), ("xhigh", 64_000), ("max", 64_000)])
async def test_high_effort_gets_room_to_think(agent, model, bench, effort, tokens):
    bench.change_setting("effort", effort, save=False)
    model.script(say("Ok."))
    await agent.ask("go")
    assert model.requests[0]["max_tokens"] == tokens


def test_every_model_that_the_sdk_names_has_a_price():
    from typing import get_args

    from anthropic.types import Model

    named = {name for name in get_args(get_args(Model)[0]) if not name[-8:].isdigit()}
    assert named <= set(listings("anthropic"))


async def test_a_failed_models_call_is_made_again(agent, model, monkeypatch):
    handler = model.server.RequestHandlerClass
    model.otherwise, model.server.model_info = say("Ok."), {"max_tokens": 4096}
    with monkeypatch.context() as patch:
        patch.setattr(handler, "do_GET", lambda self: self._send_json(500, {}, {}))
        await agent.ask("one")
    await agent.ask("two")
    assert [request["max_tokens"] for request in model.requests] == [32_000, 4096]


async def test_a_413_drops_old_images_before_it_summarises(agent, model, project):
    Image.new("RGB", (4, 4)).save(project / "a.png")
    too_large = Scripted(status=413, message="Request exceeds the maximum size")
    model.script(
        *(say(use("read", path="a.png")) for _ in range(2)), *[too_large] * 3, say("Gist."), say("Ok.")
    )
    assert (await agent.ask("look")).reason == "done"
    assert [json.dumps(request).count('"base64"') for request in model.requests[2:5]] == [2, 1, 0]
    assert "image/png" not in json.dumps(model.requests[3]["messages"][2])
    assert "Gist." in json.dumps(model.requests[-1])


@every_api
@pytest.mark.parametrize(("status", "advice", "reason"), [(500, "false", "error"), (400, "true", "done")])
async def test_the_service_may_say_whether_to_retry(agent, model, status, advice, reason):
    model.script(Scripted(status=status, headers={"x-should-retry": advice}), say("Ok."))
    assert (await agent.ask("go")).reason == reason


@pytest.fixture
def service(bench):
    """`service(name, *replies)` stands in for a named provider. A reply lists deltas, then the usage."""
    heard, answers = [], []

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            heard.append(body | {"headers": {name.lower(): value for name, value in self.headers.items()}})
            *deltas, usage = answers.pop(0) if answers else [{"content": "Ok."}, {}]
            chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
            chunks.append({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage})
            self.send_response(200)
            self.end_headers()
            self.wfile.write("".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks).encode())

    def start(name, *replies):
        answers.extend(replies)
        bench.change_setting(
            f"providers.{name}.base_url", f"http://127.0.0.1:{server.server_port}", save=False
        )
        bench.change_setting("provider", name, save=False)
        return heard

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield start
        server.shutdown()


def find(call_id, **more):
    return {
        "tool_calls": [{"id": call_id, "function": {"name": "find", "arguments": '{"glob": "*"}'}} | more]
    }


def replies_in(request):
    return [message for message in request["messages"] if message["role"] == "assistant"]


async def test_gemini_gets_its_signatures_back_and_a_stand_in_for_other_calls(agent, model, service):
    model.script(say(use("find", glob="*")), say("Ok."))
    await agent.ask("one")
    signed = {"google": {"thought_signature": "sig-1"}}
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 42}
    heard = service("gemini", [find("a", extra_content=signed), find("b"), usage])
    assert (await agent.ask("two")).usage.output_tokens == 32
    foreign, _, own = replies_in(heard[1])
    assert "skip_thought_signature_validator" in json.dumps(foreign)
    assert [call.get("extra_content") for call in own["tool_calls"]] == [signed, None]
    assert heard[1]["model"].startswith("gemini")


async def test_deepseek_gets_reasoning_on_every_reply(agent, model, service):
    model.script(say(use("find", glob="*")), say("Ok."))
    await agent.ask("one")
    usage = {"prompt_tokens": 10, "prompt_cache_hit_tokens": 8}
    heard = service("deepseek", [{"reasoning_content": "Hm."}, find("a", index=0), usage])
    assert (await agent.ask("two")).usage.cache_read_input_tokens == 8
    assert [reply["reasoning_content"] for reply in replies_in(heard[1])] == ["", "", "Hm."]


async def test_openrouter_gets_reasoning_details_whole_and_names_the_cost(agent, service):
    def piece(**fields):
        detail = {"type": "reasoning.text", "index": 0} | fields
        return {"reasoning": fields.get("text"), "reasoning_details": [detail]}

    first = [piece(text="H"), piece(text="m."), piece(signature="s"), find("a"), {"cost": 0.25}]
    heard = service("openrouter", first, [{"content": "Ok."}, {"cost": 0.5}])
    assert (await agent.ask("go")).cost_usd == 0.75
    whole = {"type": "reasoning.text", "index": 0, "text": "Hm.", "signature": "s"}
    assert replies_in(heard[1])[0]["reasoning_details"] == [whole]


async def test_each_provider_gets_its_own_key_and_no_other(agent, service, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "dummy-for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: dummy-for-openai\nAuthorization: dummy-for-openai")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "dummy-for-deepseek")
    for name in ("deepseek", "ollama"):
        heard = service(name)
        await agent.ask("go")
    assert [request["headers"]["authorization"] for request in heard] == [
        "Bearer dummy-for-deepseek",
        "Bearer none",
    ]
    assert "for-openai" not in json.dumps(heard) and "sk-dummy" not in json.dumps(heard)


@pytest.mark.parametrize("stored", [False, True])
async def test_any_providers_key_reaches_no_command_request_or_log(
    agent, service, project, monkeypatch, stored
):
    key = "dummy-key-for-deepseek"
    keys.store_key("deepseek", key) if stored else monkeypatch.setenv("DEEPSEEK_API_KEY", key)
    monkeypatch.setenv("OPENROUTER_KEY", "the-projects-own-dummy")
    (project / "notes.txt").write_text(key)
    command = json.dumps({"command": "cat notes.txt; echo ${DEEPSEEK_API_KEY:-unset} ${#OPENROUTER_KEY}"})
    heard = service(
        "deepseek", [{"tool_calls": [{"id": "a", "function": {"name": "run", "arguments": command}}]}, {}]
    )
    await agent.ask(f"my key is {key}")
    assert heard[1].pop("headers")["authorization"] == f"Bearer {key}"
    assert "unset 22" in heard[1]["messages"][-1]["content"]
    assert key not in json.dumps(heard[1]) + agent.session.conversation.path.read_text()
    assert not stored or keys.keys_file().stat().st_mode & 0o077 == 0


def test_a_project_cannot_choose_where_code_and_keys_go(project):
    (project / ".workbench").mkdir()
    lines = 'provider = "x"\n[next_edit]\nprovider = "x"\n[providers.x]\napi = "chat"\nbase_url = "http://x"'
    settings.project_file(project).write_text(lines)
    chosen = Bench(project, trust=True).settings
    assert (chosen.provider, chosen.next_edit.provider, chosen.providers) == ("anthropic", "", {})
