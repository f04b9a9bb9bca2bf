"""Showing the bus's questions above the prompt, one at a time."""

import asyncio
import contextlib
from typing import TYPE_CHECKING, Protocol

from workbench.app.interface import Window
from workbench.core.events import Answered, Asked, ModelAsked, TurnFinished

if TYPE_CHECKING:
    from workbench.widgets.chat.feed import ChatFeed
    from workbench.widgets.prompt.request import Request
    from workbench.widgets.status_line import StatusLine

LOOK_SECONDS = 0.1


class RequestWindow(Window, Protocol):
    feed: "ChatFeed"
    status_line: "StatusLine"


class Requests:
    def __init__(self, app: RequestWindow) -> None:
        self._app = app
        self._waiting: dict[int, Asked] = {}
        self._showing: asyncio.Task[None] | None = None
        self._answered = asyncio.Event()
        # How many have been answered since there last were none.
        self._done = 0
        app.bench.bus.subscribe(Asked, self._asked)
        app.bench.bus.subscribe(Answered, self._was_answered)
        for kind in (ModelAsked, TurnFinished):
            app.bench.bus.subscribe(kind, lambda _: self._count_afresh())

    def _asked(self, asked: Asked) -> None:
        self._waiting[asked.id] = asked
        if self._showing is None or self._showing.done():
            self._showing = self._app.attempt(self._show_all())

    def _was_answered(self, answered: Answered) -> None:
        self._waiting.pop(answered.id, None)
        self._done += 1
        self._count_afresh()
        self._answered.set()

    def _count_afresh(self) -> None:
        if not self._app.bench.questions.unanswered:
            self._done = 0

    async def _show_all(self) -> None:
        from workbench.widgets.prompt.request import Request

        app = self._app
        while self._waiting:
            asked = next(iter(self._waiting.values()))
            request = Request(
                asked,
                app.bench.questions,
                self._to_prompt,
                app.panes.fill_with_request,
                app.label_of_key("answer"),
            )
            await app.panes.conversation.mount(request, before=app.prompt.menu)
            app.panes.make_room(True)
            await self._offer(request)
            app.status_line.show_hint("")
            app.panes.fill_with_request(False)
            app.panes.make_room(False)
            if request.has_focus_within:
                app.panes.screen.set_focus(app.prompt)
            await request.remove()

    async def _offer(self, request: "Request") -> None:
        """Wait for the answer. It takes the focus once: from an idle prompt that is empty, or in a series."""
        app, took_focus = self._app, False
        subagent = app.feed.subagent_of(request.asked.call)
        while request.asked.id in self._waiting:
            if (
                not took_focus
                and app.focused is app.prompt
                and app.prompt.idle
                and (self._done or not app.prompt.text)
            ):
                request.ignore_keys()
                app.go_to(request)
            here = app.focused in request.walk_children(with_self=True)
            took_focus = took_focus or here
            request.name_place(self._done + 1, self._done + app.bench.questions.unanswered, subagent)
            key = app.label_of_key("answer")
            app.status_line.show_hint("" if here else f"{key} to answer" if key else "waiting for you")
            self._answered.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), LOOK_SECONDS)

    def _to_prompt(self, text: str) -> None:
        self._app.go_to(self._app.prompt)
        self._app.prompt.type(text)
