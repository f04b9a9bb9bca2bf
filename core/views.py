"""What a card can show. Tools return these, so cards know views and not tools.

Views are saved with the conversation: add optional fields, and never rename or remove one.
"""

from msgspec import Struct


class _View(Struct, frozen=True, tag_field="view", omit_defaults=True):
    pass


class TextView(_View, frozen=True, tag="text"):
    text: str


class MarkdownView(_View, frozen=True, tag="markdown"):
    text: str


class CodeView(_View, frozen=True, tag="code"):
    """Highlighted source. `language` defaults to what `path` implies; `first_line` 0 hides numbers."""

    code: str
    path: str = ""
    language: str = ""
    first_line: int = 0
    marked_line: int = 0


class FileDiff(Struct, frozen=True, omit_defaults=True):
    """`hunks` is a unified diff without its two file headers."""

    path: str
    hunks: str
    added: int = 0
    removed: int = 0
    note: str = ""


class DiffView(_View, frozen=True, tag="diff"):
    files: tuple[FileDiff, ...]


class TableView(_View, frozen=True, tag="table"):
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


class Location(Struct, frozen=True):
    path: str
    line: int
    text: str = ""


class LocationsView(_View, frozen=True, tag="locations"):
    """Places in files, each of which opens in the editor."""

    locations: tuple[Location, ...]


class ImageView(_View, frozen=True, tag="image"):
    """A picture, base64-encoded. As part of a tool's result it also goes to the model."""

    media_type: str
    data: str


class TerminalView(_View, frozen=True, tag="terminal"):
    """A program's output: live from `pane` while it runs, `text` afterwards."""

    pane: str
    text: str = ""


class TodoItem(Struct, frozen=True):
    text: str
    status: str


class TodoView(_View, frozen=True, tag="todo"):
    items: tuple[TodoItem, ...]


View = (
    TextView
    | MarkdownView
    | CodeView
    | DiffView
    | TableView
    | LocationsView
    | ImageView
    | TerminalView
    | TodoView
)
