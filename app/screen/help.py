"""The help screen and the command palette, both made from the keymap and the commands."""

from textual.binding import Binding

from workbench.app.interface import Option
from workbench.app.screen.keymap import spell
from workbench.app.screen.parts import Parts
from workbench.core.views import MarkdownView, TableView, View

PROMPT_KEYS = (
    ("Enter", "Send. During a turn, it reaches the agent at its next step"),
    ("Alt+Enter, Ctrl+J", "New line. So are Shift+Enter, and \\ then Enter"),
    ("Esc", "Close a menu, else stop the agent"),
    ("Tab", "Complete, else go to a waiting request or the next pane"),
    ("Up, Down", "Earlier prompts. Up takes back a queued one"),
    ("@file", "Attach a file or an image. You can also drop an image here"),
    ("!command", "Run it in your shell. The agent gets its output"),
    ("y, a, n, r", "Answer a request: yes, always, no, no with a reason. Or arrows and Enter"),
)
TERMINAL_KEYS = (
    ("Ctrl+]", "Send the next key to the program, whatever it is"),
    ("Shift+Page up, down", "Scroll back and forth"),
    ("Drag", "Copy. Hold Shift if the program uses the mouse"),
)
_SYMBOLS = {"Slash": "/", "Question_mark": "?", "Escape": "Esc"}


def _keys_of(pane: object) -> tuple[tuple[str, str], ...]:
    bindings = Binding.make_bindings(getattr(pane, "BINDINGS", ()))
    keys: dict[str, list[str]] = {}
    for binding in bindings:
        name = binding.key if len(binding.key) == 1 else spell(binding.key)
        keys.setdefault(binding.description, []).append(_SYMBOLS.get(name, name))
    return tuple((", ".join(names), meaning) for meaning, names in keys.items() if meaning)


async def show_help(app: Parts) -> None:
    commands = app.prompting.commands().values()
    anywhere = tuple(
        (app.keymap.label(a.name), a.summary) for a in app.keymap.actions if a.keys and not a.in_editor
    )
    in_editor = tuple(
        (app.keymap.label(a.name), a.summary) for a in app.keymap.actions if a.keys and a.in_editor
    )
    kept = ", ".join(app.keymap.label(a.name) for a in app.keymap.actions if a.keys and a.everywhere)
    leaving = (app.keymap.label("focus_terminal"), f"Back to the prompt. All but {kept} goes to the program")
    sections = {
        "Prompt": PROMPT_KEYS,
        "Anywhere": anywhere,
        "Commands": tuple((f"/{c.name} {c.usage}".rstrip(), c.summary) for c in commands),
        "Chat": _keys_of(app.chat),
        "Probe panel": _keys_of(app.probe_panel),
        "Terminal": (leaving, *TERMINAL_KEYS),
    }
    pane = app.panes.pane_of(app.focused)
    sections["Editor"] = in_editor + _keys_of(app.panes.editor) + getattr(app.panes.editor, "TEXT_KEYS", ())
    for view in app.panes.query("DebuggerView"):
        sections["Debugger"] = _keys_of(view)
    titles = {app.terminal: "Terminal", app.probe_panel: "Probe panel", app.panes.editor: "Editor"}
    first = (
        "Chat"
        if app.focused is app.chat
        else titles.get(pane, "Prompt" if pane is app.panes.conversation else "Debugger")
    )
    views: list[View] = []
    for title in sorted(sections, key=lambda title: title != first):
        views += [MarkdownView(f"**{title}**"), TableView(("", ""), (*sections[title], ("", "")))]
    await app.view("Help", *views)


async def show_palette(app: Parts) -> None:
    commands = app.prompting.commands()
    actions = [action for action in app.keymap.actions if action.name not in ("palette", "cancel")]
    options = [Option(f"/{name}", command.summary, f"/{name}") for name, command in commands.items()]
    options += [
        Option(
            action.name,
            action.summary,
            app.keymap.label(action.name) + (" in the editor" if action.in_editor else ""),
        )
        for action in actions
    ]
    chosen = await app.choose("Commands", options)
    if chosen is None:
        return
    if not chosen.startswith("/"):
        app.perform(chosen)
    elif (usage := commands[chosen[1:]].usage) and not usage.endswith("]"):
        app.go_to(app.prompt)
        app.prompt.set_text(f"{chosen} {app.prompt.full_text}")
    else:
        await commands[chosen[1:]].run(app, "")
