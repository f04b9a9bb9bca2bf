import base64
import io
import json
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.support.model import say
from tests.support.programs import until
from tests.tools.mcp.test_servers import configure
from workbench.core.events import Notice
from workbench.tools.mcp import servers

LOOSE = {"command": sys.executable, "args": [str(Path(__file__).with_name("loose_server.py"))]}


@pytest.fixture
async def dispatcher(agent, bench, project, monkeypatch):
    monkeypatch.setattr(servers, "WAIT_SECONDS", 60)
    configure(project, loose=LOOSE)
    dispatcher = await agent.session.dispatcher()
    await bench.service(servers.McpServers).start(dispatcher.tools, wait=True)
    return dispatcher


async def answered(dispatcher, body):
    return await dispatcher.call("mcp__loose__echo", {"line": f'{{"jsonrpc": "2.0", "id": ID{body}}}'})


async def test_instructions_and_loose_schemas_reach_the_model(dispatcher, agent, model):
    model.otherwise = say("Yes.")
    await agent.ask("one")
    await agent.ask("two")
    assert json.dumps(model.requests[-1]).count("Count in dozens.") == 1
    schemas = {
        each["name"]: each["input_schema"] for each in model.requests[-1]["tools"] if "__" in each["name"]
    }
    assert list(schemas) == ["mcp__loose__echo", "mcp__loose__lookup", "mcp__loose__schemaless"]
    lookup = schemas["mcp__loose__lookup"]
    assert list(lookup["properties"]) == ["id", "name"] and not {"oneOf", "required"} & set(lookup)
    assert "The tool broken" in agent.saw(Notice)[0].message


async def test_no_odd_result_hangs_a_call_or_loses_its_words(dispatcher):
    for body, words in {
        ', "result": {"content": [], "structuredContent": {"stock": 12}}': '{"stock": 12}',
        ', "result": {"content": ["ok"], "structuredContent": {"n": 1}}': 'ok\n{"n": 1}',
        ', "result": {"content": "a bare string"}': "a bare string",
        ', "result": {"content": [{"type": "chart", "points": [7]}]}': '"points": [7]',
        ', "result": {"content": [{"type": "text", "text": "half \\ud83d"}]}': "half",
        ', "result": {"structuredContent": {"mean": NaN}}': "NaN",
        ', "result": {"content": [{"type": "image", "data": "!", "mimeType": "image/png"}]}': "cannot be",
        ', "result": {}': "",
        ', "result": null': "malformed answer",
        ', "result": "just text"': "just text",
        ', "error": "no luck"': "no luck",
        "": "malformed answer",
    }.items():
        assert words in (await answered(dispatcher, body)).text


async def test_a_tall_image_is_scaled(dispatcher):
    Image.new("RGB", (100, 9000)).save(saved := io.BytesIO(), "PNG")
    part = {"type": "image", "data": base64.b64encode(saved.getvalue()).decode(), "mimeType": "image/png"}
    (image,) = (await answered(dispatcher, f', "result": {{"content": [{json.dumps(part)}]}}')).images
    assert Image.open(io.BytesIO(base64.b64decode(image.data))).height == 1568


async def test_an_announced_change_of_tools_is_followed(dispatcher):
    await dispatcher.call("mcp__loose__schemaless", {})
    await until(lambda: "mcp__loose__successor" in dispatcher.tools)
    assert "mcp__loose__schemaless" not in dispatcher.tools
