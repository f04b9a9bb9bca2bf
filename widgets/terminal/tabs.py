"""The row of tabs in the terminal pane's border."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len
from textual.content import Content

from workbench.core.plaintext import one_line

if TYPE_CHECKING:
    from workbench.core.terminal.pane import Pane

NEW_TAB = "+"
BETWEEN = " │ "


def _label(pane: "Pane", width: int) -> str:
    if pane.owner == "user":
        return one_line(f"shell: {pane.runs.command}" if pane.runs.command else "shell", width)
    mark = "" if pane.exit_code is None else " ■" if pane.cut_short else " ✗" if pane.exit_code else " ✓"
    return one_line(f"{pane.caption}: {pane.command}", width) + mark


def tab_bar(panes: Sequence["Pane"], current: "Pane", width: int) -> tuple[Content, list[tuple[int, str]]]:
    """The title, and the column where each tab ends. If too wide, finished tabs are left out first."""
    labels = {pane.id: _label(pane, max(10, width // 2 if pane is current else 16)) for pane in panes}
    others = [pane for pane in panes if pane is not current]
    # The running ones that are left out share one tab, which shows the first of them.
    running, shared = list[str](), dict[str, str]()
    for pane in sorted(others, key=lambda pane: (pane.alive, pane.owner == "user")):
        if cell_len(BETWEEN.join([*labels.values(), *shared.values(), NEW_TAB])) > width:
            del labels[pane.id]
            if pane.alive:
                running.append(pane.id)
                shared = {running[0]: f"{len(running)} more"}
    title, ends = Content(), list[tuple[int, str]]()
    for name, label in [*labels.items(), *shared.items(), (NEW_TAB, NEW_TAB)]:
        if ends:
            title += Content(BETWEEN).stylize("$border-blurred")
        title += Content(label).stylize("bold $primary" if name == current.id else "$text-muted")
        ends.append((title.cell_length + 1, name))
    return title, ends
