"""The scripted model, as strict about requests as the real service.

model.script(say("Looking.", use("read", path="a.py")), say("Done."))

A step may also be a function from the request to a reply.
"""

import re

import pytest

from workbench.app.cli.demo.server import Scripted, ScriptedServer, say, think, use

__all__ = ["Scripted", "StrictModel", "every_api", "fault_in", "results", "say", "think", "use"]

every_api = pytest.mark.parametrize("api", ["messages", "chat", "responses"])

FIELDS = {"model", "max_tokens", "messages", "system", "tools", "stream", "thinking", "output_config"}
FIELDS |= {"stop_sequences", "tool_choice", "metadata"}


def blocks_of(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def count_marks(value):
    if isinstance(value, dict):
        inner = (item for key, item in value.items() if key not in ("input", "input_schema"))
        return ("cache_control" in value) + sum(map(count_marks, inner))
    return sum(map(count_marks, value)) if isinstance(value, list) else 0


def fault_in_block(block, role):
    kind = block["type"]
    if kind == "text" and not block["text"].strip():
        return "text content blocks must contain non-whitespace text"
    if kind in ("tool_use", "thinking") and role != "assistant":
        return f"{kind} in a user message"
    if kind == "thinking" and (block["signature"] != f"signed-{len(block['thinking'])}" or len(block) != 3):
        return "Invalid `signature` in `thinking` block"
    if kind == "tool_use" and not (isinstance(block["input"], dict) and re.fullmatch(r"[\w-]+", block["id"])):
        return "malformed tool_use"
    if kind == "tool_result":
        inner = blocks_of(block)
        if not inner or (block.get("is_error") and any(part["type"] != "text" for part in inner)):
            return "tool_result content must not be empty, and must be text if is_error"
        return next(filter(None, (fault_in_block(part, role) for part in inner)), None)
    return None


def fault_in(request):
    """Why the real service would answer 400, or None."""
    messages = request["messages"]
    if extra := set(request) - FIELDS:
        return f"{extra}: Extra inputs are not permitted"
    if not messages or messages[0]["role"] != "user":
        return "the first message must be the user's"
    if count_marks(request) > 4:
        return "A maximum of 4 blocks with cache control may be provided"
    names = [tool["name"] for tool in request.get("tools", ())]
    if len(set(names)) != len(names) or not all(
        re.fullmatch(r"[A-Za-z0-9_-]{1,128}", name) for name in names
    ):
        return "tool names must be unique and well formed"
    if any(tool["input_schema"].get("type") != "object" for tool in request.get("tools", ())):
        return "input_schema.type must be object"
    awaited, seen = [], set()
    for index, message in enumerate(messages):
        blocks = blocks_of(message)
        if not blocks:
            return f"messages.{index}: content must not be empty"
        if fault := next(filter(None, (fault_in_block(block, message["role"]) for block in blocks)), None):
            return f"messages.{index}: {fault}"
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        leading = [block.get("tool_use_id") or "" for block in blocks[: len(awaited)]]
        if sorted(answered) != sorted(awaited) or sorted(leading) != sorted(awaited):
            return f"messages.{index}: each tool_use needs its tool_result first in the next message"
        if message["role"] == "assistant" and blocks[-1]["type"] == "thinking":
            return f"messages.{index}: the final block of an assistant message cannot be thinking"
        awaited = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if seen & set(awaited) or len(set(awaited)) != len(awaited):
            return f"messages.{index}: tool_use ids must be unique"
        seen |= set(awaited)
    return "the last message has a tool_use with no result" if awaited else None


def results(request):
    """The text of each tool result in a request's last message."""
    found = [block for block in blocks_of(request["messages"][-1]) if block["type"] == "tool_result"]
    return ["".join(part.get("text", "") for part in blocks_of(block)) for block in found]


class StrictModel:
    def __init__(self):
        self.requests = []
        self.faults = []
        self.steps = []
        # Answers whatever comes once the script has run out.
        self.otherwise = None
        self.server = ScriptedServer(self._answer)
        self.url = self.server.url

    def script(self, *steps):
        self.steps += steps

    def _answer(self, request):
        fault = fault_in(request)
        step = self.steps.pop(0) if self.steps else self.otherwise
        self.requests.append(request)
        try:
            assert not fault, fault
            assert step is not None, "the script has run out"
            return step(request) if callable(step) else step
        except Exception as error:
            self.faults.append(repr(error))
            return Scripted(status=400, message=str(error))
