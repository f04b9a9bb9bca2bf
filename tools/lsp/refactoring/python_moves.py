"""Mending Python's imports when a module or a package moves.

Servers do little here: ty follows a new name in the same folder, and only in some forms of import.
"""

import ast
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.syntax.languages import suffixes
from workbench.tools.lsp.documents import Json, to_units


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").exists()


def _top(path: Path) -> Path:
    """The folder from which absolute imports name this file."""
    packages = list(takewhile(_is_package, (up for up in path.parents if up.exists())))
    return packages[-1].parent if packages else path.parent


def _exists(module: Path) -> bool:
    return module.is_dir() or any(Path(f"{module}{ending}").exists() for ending in suffixes("python"))


@dataclass(frozen=True)
class Move:
    """A module is named by its path without an ending."""

    old: Path
    new: Path
    root: Path

    @classmethod
    def of(cls, old: Path, new: Path, root: Path) -> "Move":
        if "__init__" in (old.stem, new.stem):
            old, new = (path.parent if path.stem == "__init__" else path for path in (old, new))
        return cls(old.with_suffix(""), new.with_suffix(""), root)

    def after(self, module: Path) -> Path:
        return self.new / module.relative_to(self.old) if module.is_relative_to(self.old) else module

    def base_of(self, dotted: str, importer: Path) -> Path | None:
        """The folder in which an absolute import's first name is found."""
        first = dotted.partition(".")[0]
        bases = [_top(importer), self.root, self.root / "src"]
        if first not in sys.stdlib_module_names:
            bases += [up for up in self.old.parents if up.is_relative_to(self.root) and not _is_package(up)]
        return next((base for base in bases if _exists(base / first)), None)

    def dotted(self, module: Path, base: Path | None) -> str:
        bases = (base, self.root / "src", _top(module) if _is_package(module.parent) else None, self.root)
        base = next((each for each in bases if each and each in module.parents), module.parent)
        parts = module.relative_to(base).parts
        if not all(part.isidentifier() for part in parts):
            raise WorkbenchError(f"Python could not import {'/'.join(parts)}, so nothing was moved.")
        return ".".join(parts)


class Importer:
    """One file's edits."""

    def __init__(self, path: Path, lines: Sequence[str], move: Move, moved_to: Path) -> None:
        self._path, self._lines, self._move, self._folder = path, lines, move, moved_to.parent
        self._nodes = list(ast.walk(ast.parse("\n".join(lines))))
        # For each name that an import binds: the module, and how the moved one is spelled through it.
        self._bound: dict[str, Path] = {}
        self._spellings: dict[str, str] = {}
        self.edits: list[Json] = []
        for node in self._nodes:
            if isinstance(node, ast.Import):
                self._import(node)
            elif isinstance(node, ast.ImportFrom):
                self._import_from(node)
        self._mend_uses()

    def _import(self, node: ast.Import) -> None:
        move = self._move
        for alias in node.names:
            if (base := move.base_of(alias.name, self._path)) is None:
                continue
            module, first = base.joinpath(*alias.name.split(".")), alias.name.partition(".")[0]
            self._bound[alias.asname or first] = module if alias.asname else base / first
            if move.after(module) == module:
                continue
            new, name = move.dotted(move.after(module), base), alias.asname
            if not name and "." not in alias.name and not self._can_rename(alias.name, new.partition(".")[0]):
                name = alias.name
            elif not name:
                self._spellings[move.dotted(move.old, base)] = move.dotted(move.new, base)
            self._put(alias, _with_alias(new, name))

    def _import_from(self, node: ast.ImportFrom) -> None:
        move, written = self._move, "." * node.level + (node.module or "")
        if node.level > len(self._path.parents):
            return
        base = self._path.parents[node.level - 1] if node.level else move.base_of(written, self._path)
        if base is None:
            return
        source = base.joinpath(*(node.module or "").split("."))
        kept = self._spell(move.after(source), node.level, base)
        groups: dict[str, list[str]] = {}
        renamed = []
        for alias in node.names:
            module, name, origin = source / alias.name, alias.asname, kept
            self._bound[name or alias.name] = module
            words = _with_alias(alias.name, name)
            if module == move.old:
                origin = self._spell(move.new.parent, node.level, base)
                if not name and self._can_rename(alias.name, move.new.name):
                    self._spellings[alias.name] = move.new.name
                else:
                    name = name or alias.name
                renamed.append((alias, words := _with_alias(move.new.name, name)))
            groups.setdefault(origin, []).append(words)
        if len(groups) > 1 or "" in groups:
            self._split(node, groups)
            return
        for alias, words in renamed:
            self._put(alias, words)
        if written not in groups:
            line = self._lines[node.lineno - 1].encode()
            start = line.find(written.encode(), node.col_offset + len("from"))
            if start < 0:
                self._split(node, groups)
            else:
                self._edit(node.lineno, start, node.lineno, start + len(written.encode()), next(iter(groups)))

    def _split(self, node: ast.ImportFrom, groups: dict[str, list[str]]) -> None:
        lines = self._lines[node.lineno - 1 : node.end_lineno]
        before = lines[0].encode()[: node.col_offset].decode()
        statements = [
            (f"from {origin} " if origin else "") + f"import {', '.join(each)}"
            for origin, each in groups.items()
        ]
        comments = [f"#{line.partition('#')[2]}" for line in lines[:-1] if "#" in line]
        self._put(
            node, "; ".join(statements) if before.strip() else f"\n{before}".join(comments + statements)
        )

    def _spell(self, module: Path, level: int, base: Path) -> str:
        """What follows `from`. It stays relative within one package, and is empty for no package at all."""
        shared = Path(os.path.commonpath([module, self._folder]))
        if level and (shared.is_relative_to(self._move.new) or _is_package(shared) or shared == base):
            return "." * (len(self._folder.relative_to(shared).parts) + 1) + ".".join(
                module.relative_to(shared).parts
            )
        top = _top(self._path) if level else base
        return "" if module in (top, self._move.root) else self._move.dotted(module, top)

    def _can_rename(self, old: str, new: str) -> bool:
        """Whether `old` means only the import, nothing is called `new`, and no other file sees the name."""
        names = [(name, node) for node in self._nodes for name in _names_in(node)]
        others = [
            node for name, node in names if name == old and not isinstance(getattr(node, "ctx", 0), ast.Load)
        ]
        taken = old != new and any(name == new for name, _ in names)
        return len(others) == 1 and not taken and self._path.stem != "__init__"

    def _mend_uses(self) -> None:
        move = self._move
        for node in self._nodes:
            if not isinstance(node, ast.Name | ast.Attribute) or not (parts := _chain(node)):
                continue
            module = self._bound.get(parts[0])
            if new := self._spellings.get(".".join(parts)):
                self._put(node, new)
            elif (
                module
                and parts[1:]
                and module.joinpath(*parts[1:]) == move.old
                and module in move.new.parents
            ):
                self._put(node, ".".join([parts[0], *move.new.relative_to(module).parts]))

    def _put(self, node: ast.stmt | ast.expr | ast.alias, text: str) -> None:
        self._edit(node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0, text)

    def _edit(self, first: int, start: int, last: int, end: int, text: str) -> None:
        """`ast` counts columns in UTF-8 bytes."""

        def position(number: int, offset: int) -> Json:
            line = self._lines[number - 1]
            return {"line": number - 1, "character": to_units(line, len(line.encode()[:offset].decode()))}

        if first != last or self._lines[first - 1].encode()[start:end] != text.encode():
            self.edits.append(
                {"range": {"start": position(first, start), "end": position(last, end)}, "newText": text}
            )


def _with_alias(name: str, alias: str | None) -> str:
    return f"{name} as {alias}" if alias and alias != name else name


def _chain(node: ast.expr) -> list[str]:
    if isinstance(node, ast.Attribute):
        return (start := _chain(node.value)) and [*start, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


def _names_in(node: ast.AST) -> Iterator[str]:
    """The variables that a node reads or binds."""
    if isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif not isinstance(node, ast.keyword):
        yield from (
            name for field in ("id", "arg", "name") if isinstance(name := getattr(node, field, None), str)
        )
