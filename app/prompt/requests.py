"""Showing the bus's questions above the prompt, one at a time."""

import asyncio
from typing import TYPE_CHECKING

from workbench.app.interface import Window
from workbench.core.events import Answered, Asked

if TYPE_CHECKING:
    from workbench.widgets.prompt.request import Request

FOCUS_POLL_SECONDS = 0.05


class Requests:
    def __init__(self, app: Window) -> None:
        self._app = app
        self._waiting: dict[int, Asked] = {}
        self._showing: asyncio.Task[None] | None = None
        self._answered = asyncio.Event()
        app.bench.bus.subscribe(Asked, self._asked)
        app.bench.bus.subscribe(Answered, self._was_answered)

    def _asked(self, asked: Asked) -> None:
        self._waiting[asked.id] = asked
        if self._showing is None or self._showing.done():
            self._showing = self._app.attempt(self._show_all())

    def _was_answered(self, answered: Answered) -> None:
        self._waiting.pop(answered.id, None)
        self._answered.set()

    async def _show_all(self) -> None:
        from workbench.widgets.prompt.request import Request

        app = self._app
        while self._waiting:
            request = Request(next(iter(self._waiting.values())), app.bench.questions, self._to_prompt)
            await app.panes.conversation.mount(request, after=app.chat)
            if not app.panes.is_shown(app.panes.conversation):
                app.notify("The agent is waiting for your answer.")
            app.panes.make_room(True)
            await self._offer(request)
            app.panes.make_room(False)
            if request.has_focus_within:
                app.panes.screen.set_focus(app.prompt)
            await request.remove()

    async def _offer(self, request: "Request") -> None:
        """Wait for the answer. The request takes the focus once, and only from an empty, idle prompt."""
        prompt, took_focus = self._app.prompt, False
        while request.asked.id in self._waiting:
            if not took_focus and self._app.focused is prompt and prompt.idle:
                request.ignore_keys()
                self._app.go_to(request)
                took_focus = True
            self._answered.clear()
            waiting = asyncio.ensure_future(self._answered.wait())
            await asyncio.wait([waiting], timeout=None if took_focus else FOCUS_POLL_SECONDS)
            waiting.cancel()

    def _to_prompt(self, text: str) -> None:
        self._app.go_to(self._app.prompt)
        self._app.prompt.type(text)
