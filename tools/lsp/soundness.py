"""Checks on a rename that servers leave to their client."""

import re
import symtable
from collections.abc import Iterable
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.tools.lsp.documents import lines_of, server_text, word_pattern
from workbench.tools.lsp.draft import Draft

_GO_PLATFORM = re.compile(
    r"_(aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris|wasip1|windows"
    r"|386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm)(_test)?\.go$"
)


def require_sound(draft: Draft, old: str, new: str) -> None:
    """Refuses a rename after which a file does not parse, or two of Python's names have become one."""
    from workbench.tools.structural import languages, syntax

    for path, text in draft.texts().items():
        before, after, name = server_text(draft.original(path)), server_text(text), draft.roots.show(path)
        language = languages.by_extension().get(path.suffix[1:].lower())
        if language and language.name == "python":
            if word_pattern(new).search(before) and _python_names(after) < _python_names(before):
                raise WorkbenchError(f"{name} already uses {new} where {old} is in scope. Pick another name.")
        elif language:
            faults = len(syntax.faults(syntax.parse(after, language)))
            if faults and faults > len(syntax.faults(syntax.parse(before, language))):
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
    pattern, found = word_pattern(word), []
    for path in untouched:
        lines = lines_of(path)
        constrained = _GO_PLATFORM.search(path.name) or any(line.startswith("//go:build") for line in lines)
        code = "\n".join(line.partition("//")[0] for line in lines)
        reaches = path.parent == origin.parent or (word[0].isupper() and f'{origin.parent.name}"' in code)
        if constrained and reaches and pattern.search(re.sub(r'"[^"\n]*"', "", code)):
            found.append(path)
    return found
