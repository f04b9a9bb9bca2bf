"""Checks on a rename that servers leave to their client."""

import re
import symtable
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.tools.lsp.documents import Json, lines_of, server_text, word_pattern
from workbench.tools.lsp.handle import Place
from workbench.tools.lsp.refactoring.draft import Draft

# LSP's numbers for a method, a constructor and a function.
_FUNCTION_KINDS = (6, 9, 12)
_GO_PLATFORM = re.compile(
    r"_(aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris|wasip1|windows"
    r"|386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm)(_test)?\.go$"
)


def require_sound(draft: Draft, old: str, new: str) -> None:
    """Refuses a rename after which a file does not parse, or two of Python's names have become one."""
    from workbench.core.syntax import languages, trees

    for path, text in draft.texts().items():
        before, after, name = server_text(draft.original(path)), server_text(text), draft.roots.show(path)
        language = languages.by_extension().get(path.suffix[1:].lower())
        if language and language.name == "python":
            if word_pattern(new).search(before) and _python_names(after) < _python_names(before):
                raise WorkbenchError(f"{name} already uses {new} where {old} is in scope. Pick another name.")
        elif language:
            faults = len(trees.faults(trees.parse(after, language)))
            if faults and faults > len(trees.faults(trees.parse(before, language))):
                raise WorkbenchError(f"{new!r} cannot be a name: {name} would no longer parse.")


def _python_names(source: str) -> int:
    """How many names each scope holds, in all."""
    try:
        scopes = [symtable.symtable(source, "", "exec")]
    except (SyntaxError, ValueError):
        return 0
    for scope in scopes:
        scopes += scope.get_children()
    return sum(len(scope.get_identifiers()) for scope in scopes)


def outside_this_go_build(untouched: Iterable[Path], origin: Path, word: str) -> list[Path]:
    """Files for another platform or build tag that may use a package's name. gopls does not look in them."""
    found = []
    for path in untouched:
        lines = lines_of(path)
        constrained = _GO_PLATFORM.search(path.name) or any(line.startswith("//go:build") for line in lines)
        code = "\n".join(line.partition("//")[0] for line in lines)
        reaches = path.parent == origin.parent or (word[0].isupper() and f'{origin.parent.name}"' in code)
        if constrained and reaches:
            found.append(path)
    return found


def in_code(places: Sequence[Place], word: str) -> list[Place]:
    """Those that are in no comment and no string. Rust's `"{word}"` is code."""
    from workbench.core.syntax import languages, trees

    found = []
    for path, group in groupby(places, key=lambda place: place.path):
        if not (language := languages.by_extension().get(path.suffix[1:].lower())):
            continue
        text, starts = "\n".join(lines_of(path)), [0, *accumulate(len(line) + 1 for line in lines_of(path))]
        root = trees.parse(text, language)
        for place in group:
            at = starts[place.line - 1] + place.column
            kinds = " ".join(node.kind() for node in trees.covering(root, at, at + len(word)))
            formatted = language.name == "rust" and re.match(
                r"[^{]\{\w+[:}]", text[at - 2 : at + len(word) + 1]
            )
            if "comment" not in kinds and ("string" not in kinds or (formatted and "macro" in kinds)):
                found.append(place)
    return found


def lines_in_scope(outline: Sequence[Json], origin: Place) -> range | None:
    """For a name that is local to a function, that function's lines."""
    for item in outline:
        span = item.get("range") or item["location"]["range"]
        lines = range(span["start"]["line"] + 1, span["end"]["line"] + 2)
        if origin.line in lines:
            start = (item.get("selectionRange") or span)["start"]
            if item["kind"] not in _FUNCTION_KINDS:
                return lines_in_scope(item.get("children") or (), origin)
            named_here = start["line"] + 1 == origin.line and start["character"] >= origin.column
            return None if named_here or "selectionRange" not in item else lines
    return None
