"""The app as its own keys, help screen and start-up see it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

from workbench.app.prompt.submitting import PromptWindow

if TYPE_CHECKING:
    from textual.screen import Screen

    from workbench.app.prompt.submitting import Prompting
    from workbench.app.runtime import Runtime
    from workbench.app.screen.debugging import Debugging
    from workbench.app.screen.keymap import Keymap
    from workbench.widgets.chat.feed import ChatFeed
    from workbench.widgets.probes.panel import ProbePanel
    from workbench.widgets.status_line import StatusLine


class Parts(PromptWindow, Protocol):
    runtime: Runtime
    keymap: Keymap
    prompting: Prompting
    feed: ChatFeed
    status_line: StatusLine
    probe_panel: ProbePanel

    @property
    def debugging(self) -> Debugging: ...

    @property
    def screen(self) -> Screen[object]: ...

    @property
    def screen_stack(self) -> list[Screen[Any]]: ...

    def copy_to_clipboard(self, text: str) -> None: ...

    def write_to_terminal(self, sequence: str) -> None: ...

    async def write_prompt_in_editor(self) -> None: ...

    def exit(self) -> None: ...
