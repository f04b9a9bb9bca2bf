"""The app's own keys. Each names a method of `Actions`, and the `keys` setting can move it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from workbench.core.errors import UsageError


class Action(NamedTuple):
    name: str
    keys: tuple[str, ...]
    summary: str
    # Whether it works in the terminal pane too, where all other keys are the program's.
    everywhere: bool = False
    # Whether its keys work only in the editor, where they come before any other use.
    in_editor: bool = False


ACTIONS = (
    Action("help", ("f1",), "Help", everywhere=True),
    Action(
        "toggle_probes",
        # Terminals spell Ctrl+Shift+D in four ways.
        ("f2", "ctrl+shift+d", "ctrl+shift+D", "ctrl+D", "ctrl+d"),
        "Show or hide the probe panel",
        everywhere=True,
    ),
    Action("focus_terminal", ("f3",), "To the terminal, and back", everywhere=True),
    Action("focus_editor", ("f4",), "To the editor, and back", everywhere=True),
    Action("next_terminal", ("f5",), "Next terminal tab"),
    Action("maximise", ("f6",), "Maximise the pane in focus, or restore it"),
    Action("maximise_terminal", ("f7",), "Maximise the terminal"),
    Action("toggle_investigate", ("f8",), "Toggle auto-investigate", everywhere=True),
    Action("new_shell", ("f9",), "Open another shell"),
    Action("answer", ("f12",), "To the request that waits for your answer", everywhere=True),
    Action("toggle_breakpoint", ("f9",), "Set or remove a breakpoint in the editor", in_editor=True),
    Action("toggle_probe", ("ctrl+l",), "Probe the name or selection in the editor", in_editor=True),
    Action("run_with_points", ("f5",), "Run again with your breakpoints and probes", in_editor=True),
    Action("list_points", (), "List your breakpoints and probes"),
    Action("clear_points", (), "Remove all your breakpoints and probes"),
    Action("focus_debugger", ("f10",), "To the debugger at a breakpoint, and back"),
    Action("evaluate_at_stop", (), "Evaluate an expression at the breakpoint"),
    Action("hand_over_stop", (), "Ask the agent about the stop at the breakpoint"),
    Action("search_history", ("ctrl+r",), "Search earlier prompts"),
    Action("toggle_terminal", ("ctrl+t",), "Show or hide the terminal"),
    Action("cycle_approval", ("shift+tab",), "Next approval mode"),
    Action("external_editor", ("ctrl+g",), "Write the prompt in $EDITOR"),
    Action("page_up", ("pageup",), "Scroll the chat up"),
    Action("page_down", ("pagedown",), "Scroll the chat down"),
    Action("divider_left", ("alt+shift+left",), "Widen the side panes"),
    Action("divider_right", ("alt+shift+right",), "Narrow the side panes"),
    Action("divider_up", ("alt+shift+up",), "Move the divider up"),
    Action("divider_down", ("alt+shift+down",), "Move the divider down"),
    Action("cancel", ("ctrl+c",), "Copy, else interrupt, else clear the prompt"),
    Action("palette", ("ctrl+p",), "Command palette"),
    Action("quit", ("ctrl+q",), "Quit", everywhere=True),
)

# A bare letter is left out: it could never be typed again.
_KEY = re.compile(
    r"((ctrl|alt|shift|super|meta)\+)+\w+"
    r"|f\d+|escape|tab|insert|delete|home|end|page(up|down)|up|down|left|right"
)


def spell(key: str) -> str:
    return "+".join(part.capitalize() for part in key.replace("page", "page ").split("+"))


class Keymap:
    def __init__(self, rebound: Mapping[str, str]) -> None:
        names = [action.name for action in ACTIONS]
        if unknown := sorted(rebound.keys() - names):
            raise UsageError(f"`keys.{unknown[0]}` is no action. The actions are: {', '.join(names)}.")
        chosen = {name: tuple(keys.lower().replace(",", " ").split()) for name, keys in rebound.items()}
        for name, key in ((name, key) for name, keys in chosen.items() for key in keys):
            if not _KEY.fullmatch(key):
                raise UsageError(f"`keys.{name}`: {key!r} is no key to bind. Write it like ctrl+b or f12.")
        taken = {key for keys in chosen.values() for key in keys}
        self.actions = [
            action._replace(keys=chosen.get(action.name, tuple(k for k in action.keys if k not in taken)))
            for action in ACTIONS
        ]
        self.by_key, self.by_editor_key = (
            {key: action for action in self.actions if action.in_editor == in_editor for key in action.keys}
            for in_editor in (False, True)
        )

    def label(self, name: str) -> str:
        keys = next(action.keys for action in self.actions if action.name == name)
        return spell(keys[0]) if keys else ""
