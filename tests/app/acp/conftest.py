import asyncio
import itertools
import json
from pathlib import Path

import pytest

from tests.conftest import TOOLS
from tests.support.programs import WORKBENCH, need

LIBRARY = TOOLS / "acp/node_modules/@agentclientprotocol/sdk"


class Editor:
    """`workbench acp` behind the TypeScript client."""

    def __init__(self, process, project):
        self.process, self.project = process, project
        self.updates, self.permissions = [], []
        # Unsaved text by path, and the option that each permission request gets in turn.
        self.buffers, self.choices = {}, []
        self._numbers, self._pending = itertools.count(1), {}
        self.listening = asyncio.create_task(self._listen())

    def _send(self, **message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")

    def request(self, method, **params):
        self._pending[number := next(self._numbers)] = asyncio.get_running_loop().create_future()
        self._send(id=number, method=method, params=params)
        return self._pending[number]

    def cancel(self, session):
        self._send(method="session/cancel", params={"sessionId": session})

    async def new(self, mode=None, servers=()):
        session = (await self.request("session/new", cwd=str(self.project), mcpServers=servers))["sessionId"]
        if mode:
            await self.request("session/set_mode", sessionId=session, modeId=mode)
        return session

    def prompt(self, session, text, *blocks):
        return self.request(
            "session/prompt", sessionId=session, prompt=[{"type": "text", "text": text}, *blocks]
        )

    def saw(self, kind, session=None):
        heard = (each["update"] for each in self.updates if session in (None, each["sessionId"]))
        return [update for update in heard if update["sessionUpdate"] == kind]

    def text(self, kind="agent_message_chunk", session=None):
        return "".join(update["content"]["text"] for update in self.saw(kind, session))

    async def _listen(self):
        async for line in self.process.stdout:
            message = json.loads(line)
            if "update" in message:
                self.updates.append(message["update"])
            elif "id" in message:
                self._pending.pop(message["id"]).set_result(message["result"])
            elif (answer := self._answer(message["method"], message["params"])) is not None:
                self._send(asked=message["asked"], answer=answer)

    def _answer(self, method, params):
        if method == "fs/read_text_file":
            return {"content": self.buffers.get(params["path"]) or Path(params["path"]).read_text()}
        if method == "fs/write_text_file":
            self.buffers[params["path"]] = params["content"]
            return {}
        self.permissions.append(params)
        if not self.choices:
            return None
        kind = self.choices.pop(0)
        chosen = next(option["optionId"] for option in params["options"] if option["kind"] == kind)
        return {"outcome": {"outcome": "selected", "optionId": chosen}}

    async def close(self):
        self.process.stdin.close()
        await self.listening
        assert await self.process.stderr.read() == b"" and await self.process.wait() == 0


@pytest.fixture
async def open_editor(project, model, home):
    if not LIBRARY.exists():
        need("the ACP client of .ci/tools/acp.sh")
    entry = LIBRARY / json.loads((LIBRARY / "package.json").read_text())["main"]
    opened = []

    async def start():
        argv = need("node"), Path(__file__).with_name("editor.cjs"), entry, WORKBENCH, "acp"
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        opened.append(
            Editor(await asyncio.create_subprocess_exec(*argv, cwd=home, limit=1 << 24, **pipes), project)
        )
        files = {"readTextFile": True, "writeTextFile": True}
        await opened[-1].request("initialize", protocolVersion=1, clientCapabilities={"fs": files})
        return opened[-1]

    yield start
    for editor in opened:
        await editor.close()


@pytest.fixture
async def editor(open_editor):
    return await open_editor()
