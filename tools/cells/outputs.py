"""What one cell printed and displayed, in order and within bounds."""

import asyncio
from dataclasses import dataclass
from typing import Any

from workbench.core.outputs import clip
from workbench.core.plaintext import count, encodable
from workbench.core.probes.capture.scanner import without_escapes
from workbench.core.views import ImageView, TableView, TextView, View

KEPT_BYTES = 1 << 20
LIVE_BYTES = 4000
MOST_IMAGES = 8
MOST_TABLES = 8


def _readable(data: bytes | bytearray) -> str:
    lines = without_escapes(bytes(data)).decode("utf-8", "replace").split("\n")
    # A progress bar draws over itself.
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines).strip("\n")


class Printed:
    """The start and the end of a stream of any length."""

    def __init__(self) -> None:
        self._head, self._tail, self._dropped = bytearray(), bytearray(), 0

    def add(self, data: bytes) -> None:
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if (excess := len(self._tail) - KEPT_BYTES) > 0:
            del self._tail[:excess]
            self._dropped += excess

    def end_line(self) -> None:
        if (last := self._tail or self._head) and not last.endswith(b"\n"):
            self.add(b"\n")

    def latest(self) -> str:
        return _readable((self._head[-LIVE_BYTES:] + self._tail[-LIVE_BYTES:])[-LIVE_BYTES:])

    def text(self) -> str:
        gap = f"\n[{self._dropped:,} bytes were not kept]\n".encode() if self._dropped else b""
        return _readable(self._head + gap + self._tail)


@dataclass
class Rendered:
    text: str
    views: list[View]
    images: list[ImageView]


class Outputs:
    def __init__(self) -> None:
        self.for_model = Printed()
        # For the card, where a table stands in for its text. A string is a picture in base64.
        self._parts: list[Printed | TableView | str] = []
        self._images = self._tables = 0

    def print(self, data: bytes) -> None:
        self.for_model.add(data)
        self._card_text().add(data)

    def line(self, text: str) -> None:
        for printed in (self.for_model, self._card_text()):
            printed.end_line()
            printed.add(encodable(text).encode() + b"\n")

    def value(self, text: str, table: dict[str, Any] | None) -> None:
        if not table or self._tables == MOST_TABLES:
            self.line(text)
            return
        self._tables += 1
        self.for_model.end_line()
        self.for_model.add(encodable(text).encode() + b"\n")
        self._parts.append(TableView(tuple(table["columns"]), tuple(map(tuple, table["rows"]))))
        if (more := table["length"] - len(table["rows"])) > 0:
            self._card_text().add(f"… {count(more, 'more row')}\n".encode())

    def image(self, data: str) -> None:
        self._images += 1
        if self._images <= MOST_IMAGES:
            self._parts.append(data)
        elif self._images == MOST_IMAGES + 1:
            self.line(f"[Only the first {MOST_IMAGES} images of a cell are shown.]")

    async def render(self) -> Rendered:
        whole = self.for_model.text()
        shown = Rendered(clip(whole), [], [])
        for part in self._parts:
            if isinstance(part, Printed):
                if text := shown.text if len(self._parts) == 1 else clip(part.text()):
                    shown.views.append(TextView(text))
            elif isinstance(part, TableView):
                shown.views.append(part)
            else:
                from workbench.core.reading.images import fitted_base64

                # Saved anew, since one damaged picture would make the service refuse the conversation.
                if picture := await asyncio.to_thread(fitted_base64, part):
                    shown.images.append(picture)
                    shown.views.append(picture)
                    shown.text += f"\n[image {len(shown.images)}]"
                else:
                    shown.text += "\n[An image that is too large or cannot be decoded was left out.]"
        return shown

    def _card_text(self) -> Printed:
        last = self._parts[-1] if self._parts else None
        if not isinstance(last, Printed):
            self._parts.append(last := Printed())
        return last
