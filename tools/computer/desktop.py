"""The process that touches the desktop: a line of JSON in, a line out.

It is a process of its own because a frozen application can hang an accessibility call for good, and
because X11 keeps a clipboard only while its owner lives.
"""

import base64
import contextlib
import json
import re
import threading
import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import copykitten
import xa11y

from workbench.core.errors import WorkbenchError, explain
from workbench.core.key_names import chord
from workbench.core.plaintext import count, one_line
from workbench.core.processes import channel

LONGEST_SIDE = 1280
MOST_ELEMENTS = 1500
TREE_SECONDS = 15
# Applications take input in their own time.
SETTLE_SECONDS = 0.15
NO_TREE = (
    "On Linux, windows are read over AT-SPI, which needs at-spi2-core and a D-Bus session. "
    "On macOS, give your terminal the Accessibility permission. Screenshots and coordinates work without it."
)

Request = dict[str, Any]
# An element of a tree, after its depth.
Row = tuple[int, xa11y.Element]


class Desktop:
    """Each public method is an action. Coordinates are pixels of the screenshot."""

    def __init__(self) -> None:
        self._elements: dict[str, xa11y.Element] = {}
        self._numbered = 0
        self._shot: xa11y.Screenshot | None = None

    @cached_property
    def _input(self) -> xa11y.InputSim:
        return xa11y.input_sim()

    def screenshot(self, request: Request) -> Request:
        shot = self._capture()
        return {
            "text": f"The screen, {shot.width}×{shot.height}.",
            "png": base64.b64encode(shot.to_png()).decode(),
        }

    def windows(self, request: Request) -> str:
        lines = [
            one_line(f"{app.name} (pid {app.pid}): {window.name or ''}")
            + (" [active]" if window.active else "")
            for app, window in self._windows()
        ]
        return "\n".join(lines) or f"No window can be read. {NO_TREE}"

    def observe(self, request: Request) -> str:
        wanted, windows = request.get("target", "").lower(), self._windows()
        if wanted:
            windows = [(app, each) for app, each in windows if wanted in f"{app.name}\n{each.name}".lower()]
        else:
            windows = [(app, each) for app, each in windows if each.active] or windows
        if not windows:
            raise WorkbenchError(f"No such window. {self.windows(request)}")
        self._elements.clear()
        found, is_cut = _within_limits(each for _, window in windows for each in _outline(window, 0))
        lines = []
        for depth, element in found:
            self._numbered += 1
            self._elements[reference := f"e{self._numbered}"] = element
            lines.append(f"{' ' * depth}{_describe(element)} [ref={reference}]")
        if is_cut:
            lines.append("[The rest is cut. Name one window as the target, or take a screenshot.]")
        return "\n".join(lines)

    def click(self, request: Request) -> None:
        self._input.click(self._place(request["target"]), button=request["button"], count=request["count"])

    def move(self, request: Request) -> None:
        self._input.move_to(self._place(request["target"]))

    def drag(self, request: Request) -> None:
        self._input.drag(self._place(request["target"]), self._place(request["to"]), button=request["button"])

    def scroll(self, request: Request) -> None:
        across, down = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}[request["text"]]
        self._input.scroll(self._place(request["target"]), across * request["count"], down * request["count"])

    def type(self, request: Request) -> None:
        text, place = request["text"], None
        if "target" in request:
            self._input.click(place := self._place(request["target"]))
            time.sleep(SETTLE_SECONDS)
        if isinstance(place, xa11y.Element) and place.editable and not text.isascii():
            # The keyboard may have no key for these.
            place.type_text(text)
            return
        for at, character in enumerate(text):
            try:
                self._input.type_text(character)
            except xa11y.ActionNotSupportedError:
                raise WorkbenchError(
                    f"Typed {count(at, 'character')}, but no key gives {character!r}. "
                    "Give a text field's ref as the target, or copy the rest and paste it."
                ) from None

    def press(self, request: Request) -> None:
        *held, key = map(_key, chord(request["text"]))
        for _ in range(request["count"]):
            self._input.chord(key, held)

    def clipboard(self, request: Request) -> str:
        if "text" in request:
            copykitten.copy(request["text"])
            return "Copied."
        try:
            return copykitten.paste()[:1_000_000]
        except copykitten.CopykittenError as error:
            return f"The clipboard gave no text: {error}"

    def _capture(self) -> xa11y.Screenshot:
        shot = xa11y.screenshot()
        if (factor := LONGEST_SIDE / max(shot.width, shot.height)) < 1:
            shot = shot.resize(round(shot.width * factor), round(shot.height * factor))
        self._shot = shot
        return shot

    def _windows(self) -> list[tuple[xa11y.App, xa11y.Element]]:
        try:
            apps = xa11y.App.list()
        except xa11y.XA11yError as error:
            raise WorkbenchError(f"No window can be read: {error}. {NO_TREE}") from None
        found = []
        for app in apps:
            # An application may quit while it is being read.
            with contextlib.suppress(xa11y.XA11yError):
                found += [(app, window) for window in app.as_element().children()]
        return found

    def _place(self, target: str) -> xa11y.Element | tuple[int, int]:
        if point := re.fullmatch(r"[\s(\[]*(\d{1,6})\s*[, ]\s*(\d{1,6})[\s)\]]*", target):
            shot, x, y = self._shot or self._capture(), int(point[1]), int(point[2])
            if x >= shot.width or y >= shot.height:
                raise WorkbenchError(f"{x},{y} is off the screen, which is {shot.width}×{shot.height}.")
            return shot.image_to_desktop(x, y)
        known = self._observed(target)
        # An element remembers where it was. A click there could hit whatever has taken its place.
        with contextlib.suppress(xa11y.XA11yError):
            parent = known.parent()
            if parent:
                for now in parent.children():
                    same = (now.stable_id, now.role, now.name) == (known.stable_id, known.role, known.name)
                    if same and now.visible and (now.stable_id or now.bounds == known.bounds):
                        return now
        raise WorkbenchError(f"{target} has changed or is gone. Observe again.")

    def _observed(self, target: str) -> xa11y.Element:
        reference = re.search(r"ref=(e\d+)", target)
        if known := self._elements.get(reference[1] if reference else target.strip()):
            return known
        named = {
            reference: element
            for reference, element in self._elements.items()
            if element.name
            and target.lower() in (element.name.lower(), f'{element.role} "{element.name.lower()}"')
        }
        # A field often has the name of the label beside it.
        named = {reference: each for reference, each in named.items() if each.focusable} or named
        if len(named) > 1:
            raise WorkbenchError(f"{target!r} could be {', '.join(named)}. Give one of these refs.")
        if not named:
            raise WorkbenchError(f"{target!r} is neither x,y nor a ref or name from the last observe.")
        return named.popitem()[1]


def _outline(element: xa11y.Element, depth: int) -> Iterator[Row]:
    if not element.visible and depth:
        return
    if not depth or element.name or element.value or element.actions or element.focusable:
        yield depth, element
        depth += 1
    with contextlib.suppress(xa11y.XA11yError):
        for child in element.children():
            yield from _outline(child, depth)


def _within_limits(rows: Iterator[Row]) -> tuple[list[Row], bool]:
    """The first rows, and whether there are more.

    A thread reads them, since one call fetches all of an element's children, and can outlast the limit.
    """
    found: list[Row] = []
    late, ended = threading.Event(), threading.Event()

    def read() -> None:
        for row in rows:
            if late.is_set() or len(found) == MOST_ELEMENTS:
                return
            found.append(row)
        ended.set()

    (reader := threading.Thread(target=read, daemon=True)).start()
    reader.join(TREE_SECONDS)
    is_cut = not ended.is_set()
    late.set()
    return found.copy(), is_cut


def _key(name: str) -> str:
    return name.lower() if len(name) == 1 else "Ctrl" if name == "Control" else name


def _describe(element: xa11y.Element) -> str:
    words = [element.role]
    if element.name:
        words.append(json.dumps(element.name[:200], ensure_ascii=False))
    if element.value and element.value != element.name:
        words.append(f"= {json.dumps(element.value[:2000], ensure_ascii=False)}")
    states = {
        "focused": element.focused,
        "disabled": not element.enabled,
        "checked": element.checked == "on",
        "selected": element.selected,
    }
    return " ".join([*words, *(f"[{state}]" for state, holds in states.items() if holds)])


def _answer(desktop: Desktop, request: dict[str, Any]) -> dict[str, Any]:
    try:
        reply = getattr(desktop, request["action"])(request)
    except Exception as error:
        return {"error": explain(error)}
    if reply is None:
        time.sleep(SETTLE_SECONDS)
        return {"text": "Done."}
    return reply if isinstance(reply, dict) else {"text": reply}


def main() -> None:
    desktop = Desktop()
    channel.serve(lambda request: _answer(desktop, request))


if __name__ == "__main__":
    main()
