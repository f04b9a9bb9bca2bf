"""Chat Completions and Responses servers, as strict as the real ones, that play the same scripts.

A request is checked in its own shape and kept in `raw`. It then joins `requests` in the Messages API's
shape, so one test can run against every protocol.
"""

import json
import re

from tests.support.model import Scripted, StrictModel
from workbench.app.cli.demo.server import _Handler

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def image(url):
    media_type, data = re.fullmatch(r"data:(image/\w+);base64,(.+)", url).groups()
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def call(call_id, name, arguments):
    assert 0 < len(call_id) <= 40, "a call's id has at most 40 characters"
    return {"type": "tool_use", "id": call_id, "name": name, "input": json.loads(arguments)}


def result(call_id, text):
    assert isinstance(text, str), "a tool's output is text"
    return {"type": "tool_result", "tool_use_id": call_id, "content": text}


def as_messages_request(raw, system, turns, functions):
    assert raw["stream"] is True
    assert all(NAME.fullmatch(function["name"]) for function in functions), "malformed function name"
    messages = []
    for role, blocks in turns:
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"] += blocks
    tools = [{"name": each["name"], "input_schema": each["parameters"]} for each in functions]
    return {
        "model": raw["model"],
        "system": [{"type": "text", "text": system}],
        "messages": messages,
        "tools": tools,
    }


class ChatApi:
    path = "/v1/chat/completions"
    fields = {"model", "messages", "stream", "stream_options", "tools", "max_tokens", "max_completion_tokens"}
    fields |= {"reasoning_effort"}

    def __init__(self):
        self.calls = -1

    @staticmethod
    def read(raw):
        system, *rest = raw["messages"]
        assert system["role"] == "system" and raw.get("tools") != []
        turns = []
        for message in rest:
            role, content = message["role"], message["content"]
            if role == "tool":
                turns.append(("user", [result(message["tool_call_id"], content)]))
            elif role == "user":
                parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
                turns.append(
                    (role, [p if p["type"] == "text" else image(p["image_url"]["url"]) for p in parts])
                )
            else:
                assert role == "assistant" and message.get("tool_calls") != []
                assert set(message) <= {"role", "content", "tool_calls", "reasoning_content"}
                blocks = [{"type": "text", "text": content}] if content else []
                if thought := message.get("reasoning_content"):
                    blocks.insert(
                        0, {"type": "thinking", "thinking": thought, "signature": f"signed-{len(thought)}"}
                    )
                calls = [call(each["id"], **each["function"]) for each in message.get("tool_calls", ())]
                turns.append((role, blocks + calls))
        return as_messages_request(
            raw, system["content"], turns, [t["function"] for t in raw.get("tools", ())]
        )

    def write(self, event):
        """The chunks that stand for one event of the Messages API."""

        def chunk(delta, finish_reason=None):
            return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

        block, delta = event.get("content_block", {}), event.get("delta", {})
        if event["type"] == "message_start":
            self.usage = event["message"]["usage"]
            yield chunk({"role": "assistant", "content": ""})
        elif block.get("type") == "tool_use":
            self.calls += 1
            function = {"name": block["name"], "arguments": ""}
            yield chunk({"tool_calls": [{"index": self.calls, "id": block["id"], "function": function}]})
        elif "partial_json" in delta:
            yield chunk(
                {"tool_calls": [{"index": self.calls, "function": {"arguments": delta["partial_json"]}}]}
            )
        elif "text" in delta or "thinking" in delta:
            yield chunk({"content": delta.get("text"), "reasoning_content": delta.get("thinking")})
        elif event["type"] == "message_delta":
            reasons = {"tool_use": "tool_calls", "max_tokens": "length", "refusal": "content_filter"}
            yield chunk({}, reasons.get(delta["stop_reason"], "stop"))
            cached = self.usage.get("cache_read_input_tokens", 0)
            usage = {"prompt_tokens": self.usage["input_tokens"] + cached}
            usage |= {"completion_tokens": event["usage"]["output_tokens"]}
            yield {"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}}}
        elif event["type"] == "message_stop":
            yield "[DONE]"
        elif event["type"] == "error":
            yield {"error": {"type": "server_error", "message": "Scripted failure"}}


class ResponsesApi:
    path = "/v1/responses"
    fields = {"model", "instructions", "input", "stream", "tools", "max_output_tokens", "store", "include"}
    fields |= {"reasoning"}

    @staticmethod
    def read(raw):
        assert raw["store"] is False and all(tool["strict"] is False for tool in raw.get("tools", ()))
        turns = []
        for item in raw["input"]:
            if item["type"] == "function_call_output":
                turns.append(("user", [result(item["call_id"], item["output"])]))
            elif item["type"] == "function_call":
                turns.append(("assistant", [call(item["call_id"], item["name"], item["arguments"])]))
            elif item["type"] == "reasoning":
                assert item["id"].startswith("rs_"), "reasoning that this service did not make"
                thought = {"thinking": item["summary"][0]["text"], "signature": item["encrypted_content"]}
                turns.append(("assistant", [{"type": "thinking"} | thought]))
            else:
                text_type = {"user": "input_text", "assistant": "output_text"}[item["role"]]
                blocks = [
                    {"type": "text", "text": part["text"]}
                    if part["type"] == text_type
                    else image(part["image_url"])
                    for part in item["content"]
                ]
                turns.append((item["role"], blocks))
        return as_messages_request(raw, raw["instructions"], turns, raw.get("tools", ()))

    def write(self, event):
        kind, delta, place = event["type"], event.get("delta", {}), {"output_index": event.get("index")}
        if kind == "message_start":
            self.usage = event["message"]["usage"]
            yield {"type": "response.created", "response": {"status": "in_progress"}}
        elif kind == "content_block_start":
            block, self.text = event["content_block"], ""
            self.item = {
                "text": {"type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary"},
                "thinking": {"type": "reasoning", "id": "rs_1", "summary": []},
                "tool_use": {"type": "function_call", "call_id": block.get("id"), "name": block.get("name")},
            }[block["type"]]
            yield {"type": "response.output_item.added", "item": self.item} | place
        elif "signature" in delta:
            summary = [{"type": "summary_text", "text": self.text}]
            self.item |= {"encrypted_content": delta["signature"], "summary": summary}
        elif kind == "content_block_delta":
            names = {"text": "output_text", "thinking": "reasoning_summary_text"}
            field = next(name for name in delta if name != "type")
            self.text += delta[field]
            name = names.get(field, "function_call_arguments")
            yield {"type": f"response.{name}.delta", "delta": delta[field]} | place
        elif kind == "content_block_stop":
            yield {"type": "response.output_item.done", "item": self.item} | place
        elif kind == "message_delta":
            cached = self.usage.get("cache_read_input_tokens", 0)
            usage = {"input_tokens": self.usage["input_tokens"] + cached} | event["usage"]
            response = {"usage": usage | {"input_tokens_details": {"cached_tokens": cached}}}
            cut = {"max_tokens": "max_output_tokens", "refusal": "content_filter"}.get(delta["stop_reason"])
            response["incomplete_details"] = cut and {"reason": cut}
            yield {"type": "response.incomplete" if cut else "response.completed", "response": response}
        elif kind == "error":
            error = {"code": "server_error", "message": "Scripted failure"}
            yield {"type": "response.failed", "response": {"error": error}}


class OpenAiModel(StrictModel):
    def __init__(self, api):
        super().__init__()
        self.api, self.raw = {"chat": ChatApi, "responses": ResponsesApi}[api], []
        self.url += "/v1"
        model = self

        class Handler(_Handler):
            def do_POST(self):
                if self.path != model.api.path:
                    model.faults.append(f"no such path: {self.path}")
                self.api = model.api()
                super().do_POST()

            def _send_event(self, event):
                for each in self.api.write(event):
                    data = f"data: {each if isinstance(each, str) else json.dumps(each)}\n\n".encode()
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

        self.server.RequestHandlerClass = Handler

    def _answer(self, raw):
        self.raw.append(raw)
        try:
            assert set(raw) <= self.api.fields, f"Unrecognized request argument: {set(raw) - self.api.fields}"
            request = self.api.read(raw)
        except Exception as error:
            self.faults.append(repr(error))
            return Scripted(status=400, message=str(error))
        return super()._answer(request)
