"""Terminal emulation on Ghostty's engine."""

import weakref
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from typing import Any

from pyghostty import Terminal, ffi, lib  # type: ignore[import-untyped]
from pyghostty._ffi import union_fn  # type: ignore[import-untyped]
from pyghostty.core import init_sized  # type: ignore[import-untyped]

from workbench.core.terminal.emulation.backlog import Backlog
from workbench.core.terminal.emulation.rows import SCROLLBACK_LINES, Colour, Pen, Row

# cffi cannot pass a union by value, so a struct of the same layout stands in for it.
ffi.cdef("typedef struct { int tag; intptr_t delta; uint64_t padding; } WorkbenchScroll;")
_scroll_viewport = union_fn("ghostty_terminal_scroll_viewport", "void(*)(GhosttyTerminal, WorkbenchScroll)")

_PLAIN = Pen()
_CLUSTER = "\0"


def _cell_value(cell: int, name: str, kind: str) -> Any:
    out = ffi.new(f"{kind}*")
    lib.ghostty_cell_get(cell, getattr(lib, f"GHOSTTY_CELL_DATA_{name}"), out)
    return out[0] if kind != "GhosttyColorRgb" else (out.r, out.g, out.b)


class _Cells(dict[int, tuple[str, int | Pen]]):
    """A packed cell's text, and its style's id or its own pen. A screen has few distinct cells."""

    def __missing__(self, cell: int) -> tuple[str, int | Pen]:
        if len(self) > 50_000:
            self.clear()
        tag = _cell_value(cell, "CONTENT_TAG", "int")
        style: int | Pen = _cell_value(cell, "STYLE_ID", "uint16_t") or _PLAIN
        text = " "
        if tag == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_PALETTE:
            style = Pen(background=_cell_value(cell, "COLOR_PALETTE", "uint8_t"))
        elif tag == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_RGB:
            style = Pen(background=_cell_value(cell, "COLOR_RGB", "GhosttyColorRgb"))
        elif tag == lib.GHOSTTY_CELL_CONTENT_CODEPOINT_GRAPHEME:
            text = _CLUSTER
        elif _cell_value(cell, "WIDE", "int") == lib.GHOSTTY_CELL_WIDE_SPACER_TAIL:
            text = ""
        elif (code := _cell_value(cell, "CODEPOINT", "uint32_t")) > 0x20 and not 0x7F <= code < 0xA0:
            text = chr(code)
        self[cell] = (text, style)
        return text, style


_cells = _Cells()


def _colour(colour: Any) -> Colour:
    if colour.tag == lib.GHOSTTY_STYLE_COLOR_PALETTE:
        return int(colour.value.palette)
    if colour.tag == lib.GHOSTTY_STYLE_COLOR_RGB:
        return colour.value.rgb.r, colour.value.rgb.g, colour.value.rgb.b
    return None


# Looked up now: a first lookup takes a lock of cffi's, which the garbage collector may find already held.
_FREES = (
    lib.ghostty_render_state_row_cells_free,
    lib.ghostty_render_state_row_iterator_free,
    lib.ghostty_render_state_free,
)


def _free(*handles: Any) -> None:
    for free, handle in zip(_FREES, handles, strict=True):
        free(handle)


class GhosttyEmulator:
    def __init__(self, columns: int, rows: int, reply: Callable[[bytes], None]) -> None:
        self._engine = Terminal(columns, rows, SCROLLBACK_LINES)
        self._handle = self._engine._t[0]
        # The engine frees its history by whole pages, so it may hold somewhat more than it was told to.
        self.rewrite: Callable[[bytes], bytes] = bytes
        self._backlog = Backlog(
            lambda data: self._engine.feed(self.rewrite(data)), SCROLLBACK_LINES * 5 // 4 + rows
        )
        lib.ghostty_terminal_set(
            self._handle, lib.GHOSTTY_TERMINAL_OPT_SCROLLBACK_MAX_BYTES, ffi.new("size_t*", 32 << 20)
        )

        def answer(data: bytes) -> None:
            # Keys are sent in xterm's encoding, so the offer of kitty's keyboard protocol is held back.
            if not (data.startswith(b"\x1b[?") and data.endswith(b"u")):
                reply(data)

        self._terminal.on_reply(answer)
        self._state = ffi.new("GhosttyRenderState*")
        self._rows = ffi.new("GhosttyRenderStateRowIterator*")
        self._row_cells = ffi.new("GhosttyRenderStateRowCells*")
        lib.ghostty_render_state_new(ffi.NULL, self._state)
        lib.ghostty_render_state_row_iterator_new(ffi.NULL, self._rows)
        lib.ghostty_render_state_row_cells_new(ffi.NULL, self._row_cells)
        self._free = weakref.finalize(self, _free, self._row_cells[0], self._rows[0], self._state[0])
        self._style = init_sized("GhosttyStyle")
        self._drawn: list[Row] = []

    @property
    def _terminal(self) -> Any:
        self._backlog.catch_up()
        return self._engine

    def feed(self, data: bytes) -> None:
        self._backlog.add(data)

    def resize(self, columns: int, rows: int) -> None:
        self._terminal.resize(columns, rows)

    def mode(self, number: int) -> bool:
        return bool(self._engine.mode(number))

    def visible_rows(self) -> list[Row]:
        state, rows, height = self._state[0], self._rows[0], self._engine.get("rows")
        if self.scrolled_back():
            self._backlog.catch_up()
        self._backlog.glimpse(height)
        lib.ghostty_render_state_update(state, self._handle)
        lib.ghostty_render_state_get(state, lib.GHOSTTY_RENDER_STATE_DATA_ROW_ITERATOR, self._rows)
        self._drawn = (self._drawn + [()] * height)[:height]
        y = ffi.new("uint16_t*")
        while lib.ghostty_render_state_row_iterator_next_dirty(rows, y):
            self._drawn[y[0]] = self._read_row(rows)
        lib.ghostty_render_state_clean(state)
        return self._drawn

    def _read_row(self, row: Any) -> Row:
        packed = ffi.new("GhosttyCellsView*")
        lib.ghostty_render_state_row_get(row, lib.GHOSTTY_RENDER_STATE_ROW_DATA_CELLS_RAW, packed)
        lib.ghostty_render_state_row_get(row, lib.GHOSTTY_RENDER_STATE_ROW_DATA_CELLS, self._row_cells)
        runs = []
        x = 0
        for style, group in groupby(
            map(_cells.__getitem__, ffi.unpack(packed.ptr, packed.len)), itemgetter(1)
        ):
            parts = list(map(itemgetter(0), group))
            if _CLUSTER in parts:
                parts = [self._cluster(x + i) if part == _CLUSTER else part for i, part in enumerate(parts)]
            runs.append(("".join(parts), style if isinstance(style, Pen) else self._pen(x)))
            x += len(parts)
        return tuple(runs)

    def _cell_get(self, x: int, name: str, out: Any) -> Any:
        lib.ghostty_render_state_row_cells_select(self._row_cells[0], x)
        key = getattr(lib, f"GHOSTTY_RENDER_STATE_ROW_CELLS_DATA_{name}")
        lib.ghostty_render_state_row_cells_get(self._row_cells[0], key, out)
        return out

    def _cluster(self, x: int) -> str:
        length = self._cell_get(x, "GRAPHEMES_LEN", ffi.new("uint32_t*"))[0]
        return "".join(map(chr, self._cell_get(x, "GRAPHEMES_BUF", ffi.new("uint32_t[]", length))))

    def _pen(self, x: int) -> Pen:
        style = self._cell_get(x, "STYLE", self._style)
        return Pen(
            _colour(style.fg_color),
            _colour(style.bg_color),
            style.bold,
            style.faint,
            style.italic,
            bool(style.underline),
            style.inverse,
            style.strikethrough,
        )

    def cursor(self) -> tuple[int, int] | None:
        self._backlog.glimpse(self._engine.get("rows"))
        shown = self._engine.get("cursor_visible", "bool") and not self.scrolled_back()
        return self._engine.cursor if shown else None

    def scroll(self, lines: int) -> None:
        self._backlog.catch_up()
        move = ffi.new("WorkbenchScroll*", {"tag": lib.GHOSTTY_SCROLL_VIEWPORT_DELTA, "delta": lines})
        _scroll_viewport(self._handle, move[0])

    def scrolled_back(self) -> int:
        bar = ffi.new("GhosttyTerminalScrollbar*")
        lib.ghostty_terminal_get(self._handle, lib.GHOSTTY_TERMINAL_DATA_SCROLLBAR, bar)
        return int(bar.total - bar.offset - bar.len)

    def screen_text(self) -> str:
        self._backlog.glimpse(self._engine.get("rows"))
        return str(self._engine.text())

    def contents(self) -> str:
        return str(self._terminal.contents())

    def close(self) -> None:
        self._free()
        self._terminal.close()
