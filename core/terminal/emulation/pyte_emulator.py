"""Terminal emulation in pure Python, for processors that Ghostty's engine has no build for."""

import contextlib
from collections.abc import Callable
from itertools import groupby
from typing import Any

import pyte

from workbench.core.terminal.emulation.rows import SCROLLBACK_LINES, Colour, Pen, Row

_ALTERNATE = {47, 1047, 1049}
_NAMES = ("black", "red", "green", "brown", "blue", "magenta", "cyan", "white")
_PALETTE = {name: number for number, name in enumerate((*_NAMES, *(f"bright{name}" for name in _NAMES)))}


def _colour(name: str) -> Colour:
    with contextlib.suppress(ValueError):
        red, green, blue = bytes.fromhex(name)
        return red, green, blue
    return _PALETTE.get(name)


def _pen(cell: Any) -> Pen:
    flags = (cell.bold, False, cell.italics, cell.underscore, cell.reverse, cell.strikethrough)
    return Pen(_colour(cell.fg), _colour(cell.bg), *flags)


class _Screen(pyte.HistoryScreen):
    """With the alternate screen, which pyte lacks."""

    _main: Any = None

    def set_mode(self, *modes: int, **options: Any) -> None:
        if options.get("private") and _ALTERNATE & set(modes) and self._main is None:
            self._main = dict(self.buffer), self.cursor.y, self.cursor.x, list(self.history.top)
            self.buffer.clear()
        super().set_mode(*modes, **options)

    def reset_mode(self, *modes: int, **options: Any) -> None:
        if options.get("private") and _ALTERNATE & set(modes) and self._main is not None:
            (lines, y, x, earlier), self._main = self._main, None
            self.buffer.clear()
            self.buffer.update(lines)
            self.history.top.clear()
            self.history.top.extend(earlier)
            self.cursor_position(y + 1, x + 1)
        super().reset_mode(*modes, **options)


class PyteEmulator:
    def __init__(self, columns: int, rows: int, reply: Callable[[bytes], None]) -> None:
        self.rewrite: Callable[[bytes], bytes] = bytes
        self._screen = _Screen(columns, rows, history=SCROLLBACK_LINES)
        self._screen.write_process_input = lambda data: reply(data.encode())  # type: ignore[method-assign]
        self._stream = pyte.ByteStream(self._screen)
        self._back = 0

    def feed(self, data: bytes) -> None:
        data = self.rewrite(data)
        # pyte passes a sequence's parameters straight to a method, which may not take them.
        with contextlib.suppress(TypeError):
            self._stream.feed(data)

    def resize(self, columns: int, rows: int) -> None:
        self._screen.resize(rows, columns)

    def mode(self, number: int) -> bool:
        return number << 5 in self._screen.mode

    def _lines(self) -> list[Any]:
        return [*self._screen.history.top, *(self._screen.buffer[y] for y in range(self._screen.lines))]

    def _cells(self, line: Any) -> list[Any]:
        return [line[x] for x in range(self._screen.columns)]

    def visible_rows(self) -> list[Row]:
        lines = self._lines()[-(self._screen.lines + self._back) :][: self._screen.lines]
        return [
            tuple(("".join(cell.data for cell in run), pen) for pen, run in groupby(self._cells(line), _pen))
            for line in lines
        ]

    def cursor(self) -> tuple[int, int] | None:
        cursor = self._screen.cursor
        return None if cursor.hidden or self._back else (cursor.x, cursor.y)

    def scroll(self, lines: int) -> None:
        self._back = max(0, min(self._back - lines, len(self._screen.history.top)))

    def scrolled_back(self) -> int:
        return self._back

    def _text(self, lines: list[Any]) -> str:
        return "\n".join("".join(cell.data for cell in self._cells(line)).rstrip() for line in lines).rstrip()

    def screen_text(self) -> str:
        return self._text(self._lines()[-self._screen.lines :])

    def contents(self) -> str:
        return self._text(self._lines())

    def close(self) -> None:
        self._screen.reset()
