"""Who gets a key or a paste: the app's own actions, or the pane in focus, in the order typed."""

from textual import events

from workbench.app.prompt.dropped import pasted
from workbench.app.screen.keymap import Action
from workbench.app.screen.parts import Parts

# The editor has its own use for these.
EDITOR_KEYS = ("ctrl+d", "shift+tab", "ctrl+g", "ctrl+p", "ctrl+r")


async def intercept(app: Parts, event: events.Key | events.Paste) -> bool:
    """Take input before any widget sees it. False leaves it to the widget in focus."""
    return _paste(app, event.text) if isinstance(event, events.Paste) else await _press(app, event)


def _paste(app: Parts, text: str) -> bool:
    if app.focused is app.terminal:
        app.terminal.paste(text)
    elif app.focused is app.prompt:
        app.prompt.type(pasted(text))
    elif paste := getattr(app.focused, "paste_at_once", None):
        paste(text)
    else:
        return False
    return True


async def _press(app: Parts, event: events.Key) -> bool:
    focused, action = app.focused, app.keymap.by_key.get(event.key)
    if app.panes.pane_of(focused) is app.panes.editor:
        action = app.keymap.by_editor_key.get(event.key, action)
    if action and _applies(app, action, event.key):
        app.perform(action.name)
        return True
    if focused is app.terminal:
        app.terminal.press(event)
        return True
    if event.key == "up" and focused is app.prompt and not app.prompt.text and app.session.withdraw():
        return True
    if focused is app.chat and event.is_printable and event.key not in app.chat._bindings.key_to_bindings:
        app.go_to(focused := app.prompt)
    if (press := getattr(focused, "press_at_once", None)) and await press(event):
        return True
    if event.key == "tab" and len(app.screen_stack) == 1:
        _focus_next(app)
        return True
    return False


def _applies(app: Parts, action: Action, key: str) -> bool:
    if action.name == "answer":
        return bool(app.panes.query("Request")) and not app.terminal.quoting
    if len(app.screen_stack) > 1:
        return action.name == "quit"
    pane = app.panes.pane_of(app.focused)
    if pane is app.terminal:
        return action.everywhere and key != "ctrl+d" and not app.terminal.quoting
    if action.name in ("page_up", "page_down"):
        return app.focused in (app.prompt, app.chat)
    return pane is not app.panes.editor or action.in_editor or key not in EDITOR_KEYS


def _focus_next(app: Parts) -> None:
    """A waiting request, or else the next pane. The terminal and the editor would keep Tab for good."""
    panes = app.panes
    stops = [
        each for each in app.screen.focus_chain if panes.pane_of(each) not in (panes.terminal, panes.editor)
    ]
    if app.focused is app.prompt and (requests := panes.query("Request")):
        app.go_to(requests.first())
    elif stops:
        following = stops.index(app.focused) + 1 if app.focused in stops else 0
        app.screen.set_focus(stops[following % len(stops)])
