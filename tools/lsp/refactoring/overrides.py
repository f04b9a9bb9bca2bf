"""Finds the Python methods that override a method or that it overrides. ty treats them as unrelated."""

import ast
import asyncio
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.tools.lsp.documents import lines_of, word_pattern
from workbench.tools.lsp.handle import Place
from workbench.tools.lsp.references import Symbol, definitions_at
from workbench.tools.lsp.service import LanguageServers

Key = tuple[Path, int]


class _Class(NamedTuple):
    bases: list[Place]
    # Where it defines the member, if it does.
    members: list[Place]


def _place(path: Path, line: int, offset: int) -> Place:
    return Place(path, line, len(lines_of(path)[line - 1].encode()[:offset].decode()))


def _members(path: Path, body: Sequence[ast.AST], word: str) -> Iterator[Place]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            if node.name == word and (found := word_pattern(word).search(lines_of(path)[node.lineno - 1])):
                yield Place(path, node.lineno, found.start())
            for each in ast.walk(node):
                match each:
                    case ast.Attribute(ast.Name("self"), name, ast.Store()) if name == word:
                        yield _place(
                            path, each.end_lineno or 0, (each.end_col_offset or 0) - len(word.encode())
                        )
        elif isinstance(node, ast.Name) and node.id == word and isinstance(node.ctx, ast.Store):
            yield _place(path, node.lineno, node.col_offset)
        elif not isinstance(node, ast.ClassDef):
            yield from _members(path, list(ast.iter_child_nodes(node)), word)


def _classes(path: Path, word: str) -> dict[Key, _Class]:
    try:
        tree = ast.parse("\n".join(lines_of(path)))
    except (SyntaxError, ValueError, RecursionError):
        return {}
    found = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef):
            bases = (each.value if isinstance(each, ast.Subscript) else each for each in node.bases)
            ends = (_place(path, each.end_lineno or 0, each.end_col_offset or 0) for each in bases)
            inside = [end._replace(column=end.column - 1) for end in ends]
            found[path, node.lineno] = _Class(inside, list(_members(path, node.body, word)))
    return found


async def family_of(servers: LanguageServers, symbol: Symbol, mentions: Sequence[Path]) -> list[Place]:
    """The definitions of this member in every class that inheritance ties to its own. Empty for no member."""
    classes: dict[Key, _Class] = {}
    parents: dict[Key, list[Key]] = {}
    parsed: set[Path] = set()

    async def parse(path: Path) -> None:
        if path not in parsed:
            parsed.add(path)
            classes.update(await asyncio.to_thread(_classes, path, symbol.word))

    async def lineage(key: Key) -> set[Key]:
        """The class and its ancestors, of which only those with the member."""
        line = [key]
        for each in line:
            await parse(each[0])
            if each not in parents and each in classes:
                handle = await servers.handle_for(each[0])
                found = [
                    place for base in classes[each].bases for place in await definitions_at(handle, base)
                ]
                parents[each] = [(place.path, place.line) for place in found]
            line += [parent for parent in parents.get(each, ()) if parent not in line]
        return {each for each in line if each in classes and classes[each].members}

    await parse(symbol.origin.path)
    family = {key for key, each in classes.items() if symbol.origin in each.members}
    if not family:
        return []
    for path in mentions:
        await parse(path)
    lines = [await lineage(key) for key, each in list(classes.items()) if each.members]
    while joining := [line for line in lines if line & family and not line <= family]:
        family.update(*joining)
    return [place for key in sorted(family) for place in classes[key].members]
