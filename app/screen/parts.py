"""The app as its own keys, help screen and start-up see it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

from workbench.app.prompt.submitting import PromptWindow

if TYPE_CHECKING:
    from textual.screen import Screen

    from workbench.app.prompt.submitting import Prompting
    from workbench.app.runtime import Runtime
    from workbench.app.screen.debugging import Debugging
    from workbench.app.screen.instruments import Instruments
    from workbench.app.screen.keymap import Keymap
    from workbench.widgets.chat.todo_list import TodoList
    from workbench.widgets.probes.panel import ProbePanel
    from workbench.widgets.status_line import StatusLine


class Parts(PromptWindow, Protocol):
    runtime: Runtime
    keymap: Keymap
    prompting: Prompting
    todo_list: TodoList
    status_line: StatusLine
    probe_panel: ProbePanel

    @property
    def debugging(self) -> Debugging: ...

    @property
    def instruments(self) -> Instruments: ...

    @property
    def screen(self) -> Screen[object]: ...

    @property
    def screen_stack(self) -> list[Screen[Any]]: ...

    def write_to_terminal(self, sequence: str) -> None: ...

    async def write_prompt_in_editor(self) -> None: ...

    def exit(self) -> None: ...
