"""Renaming a symbol everywhere, or not at all."""

import asyncio
import contextlib
import keyword
import re
import symtable
from collections import defaultdict
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.syntax.languages import suffixes
from workbench.tools.lsp.answers import steps
from workbench.tools.lsp.documents import (
    Declined,
    Json,
    is_plain_utf8,
    line_at,
    lines_of,
    path_of,
    server_text,
    to_column,
    to_units,
    word_pattern,
)
from workbench.tools.lsp.handle import Handle, Place, document
from workbench.tools.lsp.refactoring.draft import Draft
from workbench.tools.lsp.refactoring.leftovers import SHOWN_LEFTOVERS, list_leftovers, note_unserved
from workbench.tools.lsp.refactoring.overrides import family_of
from workbench.tools.lsp.refactoring.rename_checks import (
    in_code,
    lines_in_scope,
    outside_this_go_build,
    require_sound,
)
from workbench.tools.lsp.references import (
    MAX_TRIES_PER_PACKAGE,
    Symbol,
    in_other_packages,
    mentioning,
    occurrences,
    references,
    references_at,
    word_at,
)
from workbench.tools.lsp.service import LanguageServers

MAX_REEXPORTS = 200
_NAME = re.compile(r"[^\s\d(){}\[\],;\"`.=/\\+*][^\s(){}\[\],;\"`.=/\\]*")
_EXPORT_LIST = re.compile(r"^__all__\b[^=\n]*=\s*[\[(][^\])]*", re.MULTILINE)


async def rename_symbol(servers: LanguageServers, symbol: Symbol, new: str) -> Draft:
    roots, old = servers.bench.roots, symbol.word
    python = symbol.place.path.suffix in suffixes("python")
    if not _NAME.fullmatch(new) or (python and (keyword.iskeyword(new) or not new.isidentifier())):
        raise WorkbenchError(f"{new!r} cannot be a name.")
    # Asked at a use of an import, TypeScript would only give it a local alias.
    origin = symbol.origin
    _require_ours(servers, origin, old)
    servers.forget_layout()
    symbol.handle = handle = await servers.handle_for(origin.path)
    mentions = await mentioning(servers, handle, old)
    edit = await _rename_at(handle, origin, old, new)
    if not steps(edit):
        raise WorkbenchError(
            f"{handle.server.name} cannot rename {old} at {roots.show(origin.path)}:{origin.line}."
        )
    edits = _verified(edit, old, handle)
    if handle.server.indexes_on_open:
        # clangd's rename, too, can leave out a declaration in a header.
        _add_uses(edits, set(await references(servers, symbol)), old, new)
    for _, uses in await in_other_packages(servers, symbol):
        _add_uses(edits, uses, old, new)
    if python:
        _add_uses(edits, await _uses_in_related_classes(servers, symbol, mentions), old, new)
    if unseen := await _unseen_uses(symbol, mentions, edits):
        lines = list(dict.fromkeys(f"{roots.show(each.path)}:{each.line}" for each in unseen))
        symbol.gaps.append(
            f"{handle.server.name} cannot tell what {old} means at {', '.join(lines[:SHOWN_LEFTOVERS])} "
            "(a macro, or code that this build leaves out). Edit those uses first, or use ast_edit."
        )
    if symbol.gaps:
        raise WorkbenchError("The rename could be partial, so it was not made. " + " ".join(symbol.gaps[:3]))
    draft = Draft(roots, f"Rename {old} to {new}")
    for path, changes in edits.items():
        await asyncio.to_thread(draft.edit, path, changes)
    await asyncio.to_thread(require_sound, draft, old, new)
    if ".js" in handle.server.extensions:
        await _follow_reexports(handle, draft, old, new)
    await asyncio.to_thread(_complete, draft, mentions, old, new)
    await note_unserved(servers, handle, draft, old)
    draft.add({"documentChanges": [step for step in steps(edit) if "kind" in step]})
    return draft


def _require_ours(servers: LanguageServers, place: Place, old: str) -> None:
    if not servers.bench.roots.root_of(place.path) or {"node_modules", "site-packages"} & set(
        place.path.parts
    ):
        raise WorkbenchError(f"{old} is defined outside the project, in {place.path}.")


async def _uses_in_related_classes(
    servers: LanguageServers, symbol: Symbol, mentions: list[Path]
) -> set[Place]:
    uses: set[Place] = set()
    for place in await family_of(servers, symbol, mentions):
        _require_ours(servers, place, symbol.word)
        relative = Symbol(await servers.handle_for(place.path), place, symbol.word, [place], symbol.gaps)
        uses.update([place], await references(servers, relative))
    return uses


async def _unseen_uses(symbol: Symbol, mentions: list[Path], edits: dict[Path, list[Json]]) -> list[Place]:
    """Code that spells the name and that the server cannot judge: in a macro, or for another platform."""
    origin, word, handle = symbol.origin, symbol.word, symbol.handle
    go = origin.path.suffix == ".go"
    if not (go or handle.server.resolves_all_code):
        return []
    if go:
        mentions = await asyncio.to_thread(
            outside_this_go_build, set(mentions) - set(edits), origin.path, word
        )
    spelled = await asyncio.to_thread(occurrences, sorted(mentions), word)
    left = await asyncio.to_thread(
        in_code, [each for each in spelled if not _is_covered(edits, each, word)], word
    )
    if left:
        outline = await handle.ask("textDocument/documentSymbol", document(origin.path), [origin.path])
        if lines := lines_in_scope(outline or [], origin):
            left = [each for each in left if each.path == origin.path and each.line in lines]
    if go:
        return left[:MAX_TRIES_PER_PACKAGE]
    # Asked for a definition there, clangd guesses by the text. Its references hold only what it has parsed.
    others: set[Place] = set()
    for place in left[:MAX_TRIES_PER_PACKAGE]:
        if place not in others:
            with contextlib.suppress(Declined):
                others.update(await references_at(handle, place, word))
    return [place for place in left[:MAX_TRIES_PER_PACKAGE] if place not in others]


async def _rename_at(handle: Handle, place: Place, old: str, new: str) -> Json | None:
    edit: Json | None = await handle.ask_at("rename", place, {"newName": new}, word=old)
    # Unless given its text, servers count columns differently in a file with a BOM or an old encoding.
    paths = [path_of(step["textDocument"]["uri"]) for step in steps(edit) if "edits" in step]
    if odd := await asyncio.to_thread(
        lambda: {path: "\n".join(lines_of(path)) for path in paths if not is_plain_utf8(path)}
    ):
        edit = await handle.ask_at("rename", place, {"newName": new}, odd, word=old)
    return edit


def _verified(edit: Json | None, old: str, handle: Handle) -> dict[Path, list[Json]]:
    """A server that is behind the disk points at the wrong text. That must not reach a file."""
    edits: dict[Path, list[Json]] = defaultdict(list)
    for step in filter(lambda step: "edits" in step, steps(edit)):
        lines = lines_of(path := path_of(step["textDocument"]["uri"]))
        for each in step["edits"]:
            start, end = each["range"]["start"], each["range"]["end"]
            line = line_at(lines, start["line"])
            first, last = to_column(line, start["character"]), to_column(line, end["character"])
            touches = any(
                found.start() <= last and first <= found.end() for found in re.finditer(re.escape(old), line)
            )
            if start["line"] == end["line"] and not touches:
                raise WorkbenchError(
                    f"{handle.server.name} would edit {path}:{start['line'] + 1}, where {old} is not. "
                    "It may be behind the disk. Nothing was written; try again."
                )
        edits[path] += step["edits"]
    return edits


def _is_covered(edits: dict[Path, list[Json]], place: Place, old: str) -> bool:
    line = line_at(lines_of(place.path), place.line - 1)
    start, end = (to_units(line, place.column + offset) for offset in (0, len(old)))
    spans = (each["range"] for each in edits.get(place.path, ()))
    here = (span for span in spans if span["start"]["line"] == place.line - 1)
    return any(span["start"]["character"] <= end and start <= span["end"]["character"] for span in here)


def _add_uses(edits: dict[Path, list[Json]], uses: set[Place], old: str, new: str) -> None:
    for place in uses:
        line = line_at(lines_of(place.path), place.line - 1)
        start, end = (to_units(line, place.column + offset) for offset in (0, len(old)))
        if word_at(place) == old and not _is_covered(edits, place, old):
            span = {
                side: {"line": place.line - 1, "character": at}
                for side, at in (("start", start), ("end", end))
            }
            edits[place.path].append({"range": span, "newText": new})


async def _follow_reexports(handle: Handle, draft: Draft, old: str, new: str) -> None:
    """TypeScript stops at a re-export, leaving `export { new as old }`. Rename that `old` in its turn."""
    was, now = re.escape(old), re.escape(new)
    seams = re.compile(
        rf"(?<![\w$]){now} as ({was})(?![\w$])"
        rf"|module\.exports\s*=\s*\{{[^{{}}]*?(?<![\w$])({was}): {now}(?![\w$])"
        rf"|(?<![\w$]){now}: ({was})(?![\w$])[^{{}}]*\}}\s*=\s*require\("
    )
    doubled = re.compile(rf"(?<![\w$]){now}(?: as |: ){now}(?=\s*[,}}])")
    for _ in range(MAX_REEXPORTS):
        texts = {path: server_text(text) for path, text in draft.texts().items()}
        found = [(path, match) for path, text in texts.items() if (match := seams.search(text))]
        found = [(path, match) for path, match in found if not seams.search(draft.original(path))]
        if not found:
            return
        path, match = found[0]
        before = texts[path][: match.start(match.lastindex or 0)]
        place = Place(path, before.count("\n") + 1, len(before.rpartition("\n")[2]))
        counted = draft.edits.copy()
        draft.add(await handle.ask_at("rename", place, {"newName": new}, texts, word=old))
        if draft.edits == counted:
            return
        draft.edits[path] -= 1
        if not doubled.search(draft.original(path)):
            draft.set_text(path, doubled.sub(lambda _: new, draft.text(path)), 0)


def _complete(draft: Draft, mentions: list[Path], old: str, new: str) -> None:
    """Mend `__all__`, and say what else still spells the old name."""
    pattern = word_pattern(old)
    for path, text in draft.texts().items():
        if word_pattern(new).search(draft.original(path)):
            draft.notes.append(f"Take care: {draft.roots.show(path)} already had the word {new} in it.")
        if (
            path.suffix in suffixes("python")
            and "__all__" in text
            and _binds(draft.original(path), old)
            and not _binds(text, old)
        ):
            mended = _EXPORT_LIST.sub(lambda found: re.sub(rf"(?<=['\"]){old}(?=['\"])", new, found[0]), text)
            draft.set_text(path, mended, len(pattern.findall(text)) - len(pattern.findall(mended)))
    list_leftovers(draft, mentions, old)


def _binds(source: str, name: str) -> bool:
    try:
        return symtable.symtable(server_text(source), "", "exec").lookup(name).is_local()
    except (SyntaxError, ValueError, KeyError):
        return False
