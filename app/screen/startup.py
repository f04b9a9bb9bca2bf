"""All that the app does once its first frame is up."""

import asyncio
from importlib import import_module

from workbench.app.prompt.requests import Requests
from workbench.app.screen.notifications import Notifications
from workbench.app.screen.parts import Parts
from workbench.core import events
from workbench.core.model.access import why_unusable

NEEDED_SOON = (
    "workbench.widgets.rows.markdown",
    "workbench.widgets.rows.views",
    "workbench.app.prompt.completions",
    "workbench.app.prompt.attachments",
)


async def start_up(app: Parts, opening: str) -> None:
    bench, session = app.bench, app.session
    _follow_bus(app)
    bench.questions.attended = True
    if session.conversation.entries:
        _restore(app)
        session.publish_usage()
    if lack := why_unusable(app.bench.settings):
        app.say(lack, "warning")
    try:
        _warn(app, await app.runtime.start(on_screen=True))
        await app.attempt(bench.panes.open_shell())
    finally:
        app.started.set()
    if opening.strip():
        app.prompting.take(opening.strip())
    await _start_services(app)


def _follow_bus(app: Parts) -> None:
    bus = app.bench.bus
    Requests(app)
    Notifications(app.bench, app.write_to_terminal)
    bus.subscribe(events.ConversationReplaced, lambda _: _restore(app))
    bus.subscribe(
        events.PromptReturned,
        lambda back: app.prompt.set_text(f"{back.text}\n{app.prompt.full_text}".strip()),
    )
    bus.subscribe(events.DebuggerChanged, lambda change: app.debugging.changed(change))
    bus.subscribe(events.PanesChanged, lambda _: _widen_for_commands(app))
    bus.subscribe(events.SettingChanged, lambda _: _apply_settings(app))
    bus.subscribe(events.RootsChanged, lambda _: _name_chat(app))
    _name_chat(app)


def _restore(app: Parts) -> None:
    app.feed.restore(app.session.conversation.entries)
    app.todo_list.restore(app.session.conversation.entries)


def _widen_for_commands(app: Parts) -> None:
    if any(pane.runs.command for pane in app.bench.panes.all.values()):
        app.panes.use_side()


def _name_chat(app: Parts) -> None:
    from textual.content import Content

    from workbench.core.plaintext import one_line

    others = len(app.bench.roots.all) - 1
    app.chat.border_title = Content(
        one_line(app.bench.roots.cwd.name or "/", 60) + (f" +{others}" if others else "")
    )


def _apply_settings(app: Parts) -> None:
    from workbench.app.screen.keymap import Keymap

    app.keymap = Keymap(app.bench.settings.keys)
    app.session.publish_usage()


def _warn(app: Parts, warnings: list[str]) -> None:
    for warning in warnings:
        app.say(warning, "warning")


async def _start_services(app: Parts) -> None:
    from workbench.core.agent.investigator import Investigator

    Investigator(app.session)
    app.attempt(_follow_project(app))
    for module in NEEDED_SOON:
        await asyncio.to_thread(import_module, module)
    from workbench.app.commands.catalog import built_in
    from workbench.app.review.status import follow_changes
    from workbench.core.workspace.file_index import FileIndex

    app.attempt(follow_changes(app.bench, app.status_line.show_changes))
    await asyncio.to_thread(built_in)
    await app.session.dispatcher()
    await app.bench.service(FileIndex).refresh()


async def _follow_project(app: Parts) -> None:
    """Start the project's programs now, and again after /trust, or when /move or /resume leads elsewhere."""
    bench, changed, started = app.bench, asyncio.Event(), None
    for kind in (events.RootsChanged, events.SettingChanged):
        bench.bus.subscribe(kind, lambda _: changed.set())
    while True:
        changed.clear()
        if started != ((folder := bench.roots.cwd), bench.is_trusted(folder)):
            await app.attempt(_start_project_programs(app))
            started = folder, bench.is_trusted(folder)
        await changed.wait()


async def _start_project_programs(app: Parts) -> None:
    _warn(app, await app.runtime.start_project_programs())
