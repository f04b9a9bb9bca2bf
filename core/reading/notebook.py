"""A Jupyter notebook as text cells, and back. Only the JSON of what changed is rewritten."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.core.workspace.textfile import TextFile, split_lines, with_lf

OUTPUT_CHARACTERS = 1500

MARKER = re.compile(r"# %% \[(code|markdown|raw)\](?: cell:(\S+))?[ \t]*$", re.MULTILINE)
# A line of a cell that looks like a marker is shown with one more backslash before it.
_TO_ESCAPE = re.compile(rf"^(?=\\*{MARKER.pattern})", re.MULTILINE)
_ESCAPED = re.compile(rf"^\\(?=\\*{MARKER.pattern})", re.MULTILINE)
_FILLER = re.compile(r"[\s,:]*")
_EMPTY = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'

Cell = dict[str, Any]


class Notebook:
    def __init__(self, file: TextFile, document: dict[str, Any]) -> None:
        self._file = file
        self._cells: list[Cell] = document["cells"]
        self._wants_ids = (document["nbformat"], document.get("nbformat_minor", 0)) >= (4, 5)
        ids = [cell.get("id") for cell in self._cells]
        are_words = all(isinstance(id, str) and re.fullmatch(r"[\w-]+", id) for id in ids)
        usable = are_words and len(set(ids)) == len(ids)
        self._keys = [str(id if usable else number) for number, id in enumerate(ids, 1)]
        self._sources = [with_lf(_joined(cell["source"])) for cell in self._cells]
        self._outputs = [_outputs(cell) for cell in self._cells]
        indent = re.match(r"\s*\{[\r\n]+([ \t]*)", file.text)
        self._indent = indent[1] if indent else None

    @classmethod
    def parse(cls, file: TextFile) -> "Notebook | None":
        """The notebook in a file, or None if it is not a valid one."""
        try:
            document = json.loads(file.text)
            if isinstance(document["cells"], list) and all(
                cell["cell_type"] in ("code", "markdown", "raw") for cell in document["cells"]
            ):
                return cls(file, document)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass
        return None

    @classmethod
    def empty(cls, name: str) -> "Notebook":
        return cls(TextFile(name, _EMPTY.encode(), _EMPTY), json.loads(_EMPTY))

    def as_text(self) -> tuple[str, dict[int, str]]:
        """The cells, and their stored outputs by the line that each follows."""
        parts, asides, lines = [], {}, 0
        for cell, key, source, output in zip(
            self._cells, self._keys, self._sources, self._outputs, strict=True
        ):
            body = _TO_ESCAPE.sub(r"\\", source) + "\n" if source else ""
            parts.append(f"# %% [{cell['cell_type']}] cell:{key}\n{body}")
            lines += parts[-1].count("\n")
            if output:
                asides[lines] = output
        return "".join(parts), asides

    def from_text(self, text: str) -> bytes:
        document = self._file.text
        start, stop = _members(document, document.index("{"))["cells"]
        spans = list(_values(document, start))
        unused = {key: index for index, key in enumerate(self._keys)}
        cells = []
        for kind, key, source in self._split(text):
            index = unused.pop(key, None)
            if index is None:
                cells.append(self._dump(self._cell(kind, source, {}), 2))
            else:
                cells.append(self._revised(index, document[slice(*spans[index])], kind, source))
        lead = document[start + 1 : spans[0][0]] if spans else self._break(2)
        between = document[spans[0][1] : spans[1][0]] if len(spans) > 1 else f",{lead}"
        trail = document[spans[-1][1] : stop - 1] if spans else self._break(1)
        array = f"[{lead}{between.join(cells)}{trail}]" if cells else "[]"
        return self._file.encode(document[:start] + array + document[stop:])

    def _split(self, text: str) -> list[tuple[str, str, str]]:
        cells: list[tuple[str, str, list[str]]] = []
        for line in split_lines(with_lf(text)):
            if marker := MARKER.match(line):
                cells.append((marker[1], marker[2] or "", []))
            elif cells:
                cells[-1][2].append(_ESCAPED.sub("", line))
            elif line.strip():
                raise WorkbenchError(
                    f"{self._file.name} is a notebook, so its text must start with a cell marker: "
                    "`# %% [code]` or `# %% [markdown]`."
                )
        return [(kind, key, "".join(lines).removesuffix("\n")) for kind, key, lines in cells]

    def _revised(self, index: int, written: str, kind: str, source: str) -> str:
        cell = self._cells[index]
        if kind != cell["cell_type"]:
            return self._dump(self._cell(kind, source, cell), 2)
        if source == self._sources[index]:
            return written
        if "\r\n" in _joined(cell["source"]):
            source = source.replace("\n", "\r\n")
        start, stop = _members(written, 0)["source"]
        value = source if isinstance(cell["source"], str) else split_lines(source)
        return written[:start] + self._dump(value, 3) + written[stop:]

    def _cell(self, kind: str, source: str, old: Cell) -> Cell:
        fresh: Cell = {"metadata": {}} | ({"id": os.urandom(4).hex()} if self._wants_ids else {})
        cell = fresh | old | {"cell_type": kind, "source": split_lines(source)}
        for key in ("attachments",) if kind == "code" else ("execution_count", "outputs"):
            cell.pop(key, None)
        if kind == "code":
            cell |= {"execution_count": None, "outputs": []}
        return dict(sorted(cell.items()))

    def _break(self, depth: int) -> str:
        return "" if self._indent is None else self._file.newline + self._indent * depth

    def _dump(self, value: object, depth: int) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        # Half a surrogate pair can only be written as an escape.
        return text.encode(errors="backslashreplace").decode().replace("\n", self._break(depth))


def _values(text: str, opening: int) -> Iterator[tuple[int, int]]:
    """Where each value directly inside a JSON array lies. For an object, keys and values in turn."""
    decoder = json.JSONDecoder()
    at = opening + 1
    while (filler := _FILLER.match(text, at)) and text[filler.end()] not in "]}":
        at = decoder.raw_decode(text, filler.end())[1]
        yield filler.end(), at


def _members(text: str, opening: int) -> dict[str, tuple[int, int]]:
    spans = list(_values(text, opening))
    return {json.loads(text[a:b]): value for (a, b), value in zip(spans[::2], spans[1::2], strict=True)}


def _joined(value: str | list[str]) -> str:
    return value if isinstance(value, str) else "".join(value)


def _outputs(cell: Cell) -> str:
    parts = []
    for output in cell.get("outputs") or ():
        data = output.get("data", {})
        parts.append(_joined(output.get("text") or data.get("text/plain", "")).rstrip())
        parts += [f"({kind})" for kind in data if kind != "text/plain"]
        if "ename" in output:
            parts.append(f"{output['ename']}: {output.get('evalue', '')}")
    text = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(filter(None, parts)))
    if len(text) > OUTPUT_CHARACTERS:
        text = f"{text[:OUTPUT_CHARACTERS]}… [output cut; :raw has all of it]"
    return "\n".join(f"  out> {line}" for line in text.splitlines())
