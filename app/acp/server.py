"""The protocol's methods. Each of its sessions is one conversation."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import acp
from acp import RequestError, schema

from workbench.app.acp.conversation import MODES, EditorConversation
from workbench.app.runtime import Runtime
from workbench.core.agent.conversation import Conversation
from workbench.core.agent.logfile import saved_conversations
from workbench.core.bench import Bench
from workbench.core.config.settings import McpServer
from workbench.core.errors import UsageError, WorkbenchError, explain
from workbench.core.logs import record_crash, redact
from workbench.core.model.access import why_unusable
from workbench.core.plaintext import one_line

INVALID_PARAMS, INTERNAL_ERROR, AUTH_REQUIRED = -32602, -32603, -32000


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    """Editors show an error's message and hide its data, which is where the SDK would put the cause."""
    try:
        yield
    except RequestError:
        raise
    except Exception as error:
        message = explain(error) if isinstance(error, WorkbenchError | OSError) else record_crash(error)
        code = INVALID_PARAMS if isinstance(error, UsageError) else INTERNAL_ERROR
        raise RequestError(code, redact(message)) from None


def _mcp_server(given: Any) -> McpServer:
    if isinstance(given, schema.McpServerStdio):
        return McpServer(given.command, tuple(given.args), {each.name: each.value for each in given.env})
    if isinstance(given, schema.HttpMcpServer | schema.SseMcpServer):
        headers = {each.name: each.value for each in given.headers}
        return McpServer(url=given.url, headers=headers, type=given.type)
    return McpServer()


class Server:
    def __init__(self, open_bench: Callable[[str], Bench]) -> None:
        self._open_bench = open_bench
        self._conversations: dict[str, EditorConversation] = {}
        self._files = schema.FileSystemCapabilities()

    def on_connect(self, conn: acp.Client) -> None:
        self._client = conn

    async def initialize(
        self, protocol_version: int, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        self._files = (client_capabilities and client_capabilities.fs) or self._files
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(
                name="workbench", title="Workbench", version=version("workbench")
            ),
            auth_methods=[],
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
                mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities(),
                    close=schema.SessionCloseCapabilities(),
                    additional_directories=schema.SessionAdditionalDirectoriesCapabilities(),
                ),
            ),
        )

    async def new_session(
        self,
        cwd: str,
        additional_directories: list[str] | None = None,
        mcp_servers: list[Any] | None = None,
        **_: Any,
    ) -> schema.NewSessionResponse:
        opened = await self._open(cwd, None, additional_directories or (), mcp_servers or ())
        return schema.NewSessionResponse(session_id=opened.id, modes=opened.modes())

    async def load_session(
        self,
        cwd: str,
        session_id: str,
        mcp_servers: list[Any] | None = None,
        additional_directories: list[str] | None = None,
        **_: Any,
    ) -> schema.LoadSessionResponse:
        opened = self._conversations.get(session_id) or await self._open(
            cwd, session_id, additional_directories or (), mcp_servers or ()
        )
        await opened.replay()
        return schema.LoadSessionResponse(modes=opened.modes())

    async def _open(
        self, cwd: str, saved_id: str | None, folders: Sequence[str], servers: Sequence[Any]
    ) -> EditorConversation:
        with _explained():
            async with contextlib.AsyncExitStack() as undo:
                bench = self._open_bench(cwd)
                undo.push_async_callback(bench.aclose)
                saved = None if saved_id is None else Conversation.resume(saved_id, bench.bus)
                if saved:
                    undo.callback(saved.close)
                    # Its roots would become those of every conversation that is open on this folder.
                    home = Path(saved.roots[0].path) if saved.roots else bench.roots.cwd
                    if home != bench.roots.cwd and home.is_dir():
                        raise UsageError(f"This conversation belongs to {home}. Open that folder to go on.")
                for folder in folders:
                    if bench.roots.resolve(folder) not in bench.roots.paths:
                        bench.roots.add(folder)
                opened = EditorConversation(Runtime(bench, saved), self._client, self._files)
                undo.push_async_callback(opened.aclose)
                await opened.start({each.name: _mcp_server(each) for each in servers})
                undo.pop_all()
        self._conversations[opened.id] = opened
        return opened

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        with _explained():
            wanted = cwd and str(Path(cwd).resolve())
            sessions = [
                schema.SessionInfo(
                    session_id=saved.id,
                    cwd=saved.folders[-1],
                    title=one_line(saved.title, 100),
                    updated_at=datetime.fromtimestamp(saved.modified, UTC).isoformat(),
                )
                for saved in saved_conversations()
                if saved.folders and (not wanted or wanted in saved.folders)
            ]
        return schema.ListSessionsResponse(sessions=sessions)

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        with _explained():
            conversation = self._find(session_id)
            if lack := why_unusable(conversation.bench.settings):
                raise RequestError(AUTH_REQUIRED, lack)
            return schema.PromptResponse(stop_reason=await conversation.prompt(prompt))

    async def cancel(self, session_id: str, **_: Any) -> None:
        if conversation := self._conversations.get(session_id):
            conversation.cancel()

    async def set_session_mode(
        self, session_id: str, mode_id: str, **_: Any
    ) -> schema.SetSessionModeResponse:
        if mode_id not in MODES:
            raise RequestError(
                INVALID_PARAMS, f"There is no mode {mode_id!r}. There are: {', '.join(MODES)}."
            )
        self._find(session_id).bench.change_setting("approval", mode_id, save=False)
        return schema.SetSessionModeResponse()

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        await self._conversations.pop(self._find(session_id).id).aclose()
        return schema.CloseSessionResponse()

    def _find(self, session_id: str) -> EditorConversation:
        if session_id not in self._conversations:
            raise RequestError(INVALID_PARAMS, f"No conversation {session_id!r} is open.")
        return self._conversations[session_id]

    async def aclose(self) -> None:
        while self._conversations:
            await self._conversations.popitem()[1].aclose()
