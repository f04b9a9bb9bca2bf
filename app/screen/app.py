"""The Textual app: it composes the panes, routes keys, and is what commands talk to the person through."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from textual import events, on
from textual.app import App, ComposeResult
from textual.screen import Screen
from textual.widget import Widget

from workbench.app import patches
from workbench.app.prompt.submitting import Prompting
from workbench.app.runtime import Runtime
from workbench.app.screen.actions import Actions
from workbench.app.screen.keymap import Keymap
from workbench.app.screen.routing import intercept
from workbench.app.themes import apply_theme
from workbench.core.agent.conversation import Conversation
from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError, explain
from workbench.core.logs import record_crash
from workbench.core.views import Location, View
from workbench.widgets.chat.blocks import NoticeBlock
from workbench.widgets.chat.feed import ChatFeed
from workbench.widgets.chat.pane import Chat
from workbench.widgets.chat.todo_list import TodoList
from workbench.widgets.chat.tool_card import AnswerCard, Whole
from workbench.widgets.layout import PaneLayout
from workbench.widgets.pacing import Pacer
from workbench.widgets.probes.panel import ProbePanel
from workbench.widgets.probes.ticker import Ticker
from workbench.widgets.prompt.activity import Activity
from workbench.widgets.prompt.completion_menu import CompletionMenu
from workbench.widgets.prompt.text_box import Prompt
from workbench.widgets.rows.links import Links
from workbench.widgets.status_line import StatusLine
from workbench.widgets.terminal.pane import TerminalPane
from workbench.widgets.too_small import TooSmall

if TYPE_CHECKING:
    from workbench.app.editor.tabs import Editing
    from workbench.app.interface import Option
    from workbench.app.screen.debugging import Debugging
    from workbench.app.screen.instruments import Instruments

T = TypeVar("T")

DIALOG_WAITS = 200


class WorkbenchApp(App[None], inherit_bindings=False):
    TITLE = "workbench"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "Prompt"
    CSS = """
    Screen { layers: default cover; }
    ToastRack { dock: top; align: right top; margin: 1 0; }
    Toast { padding: 0 1; width: auto; }
    /* With no colours, only its shape can tell which frame has the focus. */
    .no-colour Prompt:focus, .no-colour Chat:focus, .no-colour TerminalPane:focus,
    .no-colour Editor:focus-within, .no-colour DebuggerView:focus-within,
    .no-colour ProbePanel:focus-within, .no-colour Request:focus-within { border: heavy $primary; }
    .no-colour .option-list--option-highlighted { text-style: bold underline; }
    .no-colour .input--cursor, .no-colour .input--selection,
    .no-colour .text-area--selection { text-style: reverse; }
    """

    def __init__(self, bench: Bench, conversation: Conversation | None = None, opening: str = "") -> None:
        """`opening` is a prompt or a command to send as soon as the app is up."""
        super().__init__()
        self.animation_level = "none"
        if self.no_color:
            patches.drop_all_colour(self)
            self.add_class("no-colour")
        self.bench, self.opening = bench, opening
        self.runtime = Runtime(bench, conversation)
        self.session = self.runtime.session
        self.keymap = Keymap(bench.settings.keys)
        self.actions, self.prompting = Actions(self), Prompting(self)
        # Set once prompts can be taken, and once all that loads in the background has loaded.
        self.started, self.loaded = asyncio.Event(), asyncio.Event()
        self.crash = ""
        self._too_small = TooSmall()
        self._background_tasks: set[asyncio.Task[None]] = set()
        apply_theme(self, bench.settings.theme, bench.roots.cwd)

    def on_load(self) -> None:
        patches.keep_tasks_lazy()
        patches.tell_alt_enter_apart()

    def compose(self) -> ComposeResult:
        self.chat, menu = Chat(self.label_of_key), CompletionMenu()
        self.prompt = Prompt(menu, self.prompting.complete, self.prompting.history, self.prompting.take)
        self.probe_panel, self.terminal = ProbePanel(self.bench), TerminalPane(self.bench, self.label_of_key)
        self.feed = ChatFeed(self.chat, self.bench)
        Activity(self.prompt, self.bench.bus, lambda: not self.terminal.has_focus)
        self.todo_list = TodoList(self.bench.bus)
        ticker = Ticker(self.bench, self.label_of_key)
        conversation = [self.chat, self.todo_list, menu, self.prompt]
        self.panes = PaneLayout(conversation, self.probe_panel, self.terminal, ticker, self.size.width)
        yield self.panes
        yield ticker
        self.status_line = StatusLine(self.bench, self.label_of_key)
        yield self.status_line
        yield self._too_small

    def on_resize(self, event: events.Resize) -> None:
        self._too_small.fit(event.size)

    def on_ready(self) -> None:
        self.attempt(self._start_up())

    async def _start_up(self) -> None:
        from workbench.app.screen.startup import start_up

        try:
            await start_up(self, self.opening)
        finally:
            patches.resume_collector()
            self.loaded.set()

    async def on_unmount(self) -> None:
        for task in self._background_tasks:
            task.cancel()
        self.prompting.keep_unsent(self.prompt.full_text)
        await self.runtime.aclose()

    @cached_property
    def editing(self) -> "Editing":
        from workbench.app.editor.tabs import Editing

        return Editing(self, lambda: self.instruments.hints())

    @cached_property
    def debugging(self) -> "Debugging":
        from workbench.app.screen.debugging import Debugging

        return Debugging(self, self.prompting.offer)

    @cached_property
    def instruments(self) -> "Instruments":
        from workbench.app.screen.instruments import Instruments

        return Instruments(self, self.debugging)

    def attempt(self, work: Coroutine[Any, Any, object]) -> "asyncio.Task[None]":
        async def guarded() -> None:
            try:
                await work
            except Exception as error:
                self.report(error)

        with self._context():
            task = asyncio.create_task(guarded())
        self._background_tasks.add(task)
        task.add_done_callback(self._background_tasks.discard)
        # One that is cancelled before it starts would otherwise warn that it never ran.
        task.add_done_callback(lambda _: work.close())
        return task

    def report(self, error: Exception) -> None:
        self.say(
            explain(error) if isinstance(error, WorkbenchError | OSError) else record_crash(error), "error"
        )

    def say(self, text: str, level: str = "info") -> None:
        self.feed.add(NoticeBlock(text, level))
        if not self.panes.is_shown(self.panes.conversation):
            self.notify(text, markup=False)

    def show(self, title: str, *views: View) -> None:
        self.feed.add(AnswerCard(title, views))

    async def dialog(self, screen: Screen[T]) -> T | None:
        answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
        patches.forget_closed_dialogs()
        self.push_screen(screen, lambda result: None if answer.done() else answer.set_result(result))
        return await answer

    async def choose(
        self,
        title: str,
        options: "Sequence[Option]",
        *,
        current: str = "",
        preview: Callable[[str], None] | None = None,
    ) -> str | None:
        from workbench.app.dialogs.picker import Picker

        return await self.dialog(Picker(title, options, current, preview))

    async def confirm(self, question: str, view: View | None = None) -> bool:
        from workbench.app.dialogs.confirm import Confirm

        return bool(await self.dialog(Confirm(question, view)))

    async def ask_text(self, title: str, initial: str = "") -> str | None:
        from workbench.app.dialogs.text_entry import TextEntry

        return await self.dialog(TextEntry(title, initial))

    async def view(self, title: str, *views: View) -> None:
        from workbench.app.dialogs.viewer import Viewer

        await self.dialog(Viewer(title, views))

    def go_to(self, widget: Widget) -> None:
        self.panes.set_shown(self.panes.pane_of(widget), True)
        self.panes.screen.set_focus(widget)

    async def send_prompt(self, text: str, *, own_words: bool = True) -> None:
        await self.prompting.ask(text, own_words=own_words)

    async def send_remark(self, text: str, evidence: str) -> None:
        # The agent's requests take the focus from the prompt, and from nowhere else.
        self.prompt.focus()
        await self.prompting.remark(text, evidence)

    def label_of_key(self, name: str) -> str:
        return self.keymap.label(name)

    def perform(self, name: str) -> None:
        getattr(self.actions, name)()

    def use_theme(self, name: str) -> None:
        apply_theme(self, name, self.bench.roots.cwd)

    def refresh_completions(self) -> None:
        self.prompt.offer_completions()

    def describe_window(self) -> str:
        return f"{self.size.width}×{self.size.height}, {self.console.color_system}"

    def write_to_terminal(self, sequence: str) -> None:
        patches.write_to_terminal(self, sequence)

    async def write_prompt_in_editor(self) -> None:
        from workbench.app.prompt.external_editor import edit_text

        text = await edit_text(self, self.prompt.full_text)
        self.go_to(self.prompt)
        self.prompt.set_text(text)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.app_focus = True
            if isinstance(event, events.Key) and event.is_printable:
                Pacer.key_pressed()
            await self._dialog_ready()
            try:
                if await intercept(self, event):
                    return
            except Exception as error:
                self.report(error)
                return
        await super().on_event(event)

    async def _dialog_ready(self) -> None:
        """If the last key opened a dialog, this one is meant for it, however fast it followed."""
        await asyncio.sleep(0)
        for _ in range(DIALOG_WAITS):
            if len(self.screen_stack) == 1 or self.screen.is_mounted:
                break
            await asyncio.sleep(0.005)

    def key_escape(self) -> None:
        """Reached only when nothing nearer had a use for it."""
        if len(self.screen_stack) == 1:
            self.actions.escape()

    def _handle_exception(self, error: Exception) -> None:
        self.crash = self.crash or record_crash(error)
        patches.stop_without_traceback(self, error)

    @on(CompletionMenu.Clicked)
    def _completion_clicked(self) -> None:
        self.prompt.accept_completion()

    @on(TerminalPane.NewShell)
    def _new_shell(self) -> None:
        self.actions.new_shell()

    @on(Chat.Activated)
    def _activated(self, message: Chat.Activated) -> None:
        if isinstance(target := message.target, Location):
            self.attempt(self.editing.open_named([target]))
        elif isinstance(target, Links):
            self.attempt(self.editing.open_named([link.location for link in target.all]))
        elif isinstance(target, Whole):
            self.attempt(self.view(target.title, *target.views))

    @on(ProbePanel.Filled)
    def _panel_filled(self, message: ProbePanel.Filled) -> None:
        self.panes.show_events(message.filled)

    @on(StatusLine.HintClicked)
    def _hint_clicked(self) -> None:
        self.actions.answer()

    @on(Ticker.Clicked)
    def _ticker_clicked(self) -> None:
        self.actions.toggle_probes()

    @on(ProbePanel.SendToChat)
    def _probe_sent(self, message: ProbePanel.SendToChat) -> None:
        self.attempt(self.prompting.hand_over(message.event))

    @on(ProbePanel.Replay)
    def _probe_replayed(self, message: ProbePanel.Replay) -> None:
        self.attempt(self.debugging.replay(message.event))

    @on(ProbePanel.Record)
    def _probe_recorded(self, message: ProbePanel.Record) -> None:
        from workbench.app.recording.opening import record_event

        self.attempt(record_event(self, message.event))

    @on(ProbePanel.OpenLocation)
    def _probe_opened(self, message: ProbePanel.OpenLocation) -> None:
        from workbench.core.agent.investigator import locate

        if place := locate(self.bench, message.event):
            self.attempt(self.editing.open(*place))
        else:
            self.say(f"{message.event.loc or 'That event'} names no file in the project.", "warning")
