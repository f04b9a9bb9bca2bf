"""Deciding which markers in one file can go, and what the file is without them."""

import re
from pathlib import Path
from typing import NamedTuple

from ast_grep_py import SgNode

from workbench.core.probes.event import MARKER
from workbench.core.probes.marks import INLINE_MARK, PROBE_MARK, SHIM_MARK, SUPPORT
from workbench.core.syntax.trees import of_kinds, span
from workbench.core.workspace.textfile import line_end
from workbench.tools.probes.languages import ProbeLanguage
from workbench.tools.probes.source import ParsedSource, ancestors, is_comment

_DEFINES_SHIM = re.compile(
    r"\b(?:def|function|func|fun|fn|void|define|const|let|var)\s+blyck_?dbg\b|^\s*blyck_?dbg\s*\(\)\s*\{",
    re.IGNORECASE | re.MULTILINE,
)
# What follows a marker that is being printed as a probe, and not spoken of.
_PAYLOAD = re.compile(r"""\s*(?:[{%$\\"'`]|$)""")
_ONLY_PRAGMAS = re.compile(r"\s*(?:(?:/\* [\w-]+ \*/ )*// @ts-ignore|/\* prettier-ignore \*/ //)")
# The number counts the blank lines that came with the line.
_PYTHON_PRAGMAS = re.compile(r"  # noqa: [\w, ]+ # fmt: skip(?: # \+(\d))? #$")
_STRING = re.compile("string|^word$")
_ARGUMENTS = frozenset({"arguments", "argument_list", "value_arguments"})
_FORMATS = re.compile(r"(?:[\w.]*\.)?(?:[fF]ormat|Sprint(?:f|ln)?|concat|Concat)\b|.*\.join\s*\($")
_METHODS = re.compile(r"\s*\.\s*(?!format|concat|join)\w")
_NOT_PRINTED = re.compile(
    "lambda|arrow|function|closure|func_literal|comparison|substitution|pipeline|^list$"
)
_TERMINAL = re.compile(r"""[12]?>>?\s*(?:&[12]|"?(?:/dev/(?:std(?:out|err)|tty)|\$\{?BLYCK_TTY\S*)"?)""")


class Marker(NamedTuple):
    line: int
    removable: bool
    reason: str
    text: str


class _Cut(NamedTuple):
    start: int
    end: int
    filler: str = ""
    # Whether the spaces around it are the program's own.
    inline: bool = False


def survey(
    text: str, path: Path, language: ProbeLanguage, *, added_only: bool = False
) -> tuple[list[Marker], str]:
    """Each line with a marker, and the text without the removable ones."""
    source = ParsedSource(text, language)
    is_shim = SHIM_MARK in text[:300] or "blyck" in path.stem.lower() or bool(_DEFINES_SHIM.search(text))
    offsets = [found.start() for found in re.finditer(MARKER, source.text)]
    added = [cut for offset in offsets if (cut := _added_line(source, offset))]
    printing: dict[tuple[int, int], SgNode] = {}
    reasons: dict[int, tuple[bool, str]] = {}
    for offset in offsets:
        node = source.at(offset)
        if any(cut.start <= offset < cut.end for cut in added):
            verdict = (True, "added by debug_probe")
        elif is_shim or added_only:
            verdict = (False, "shim" if is_shim else "written by hand")
        elif any(map(is_comment, ancestors(node))):
            verdict = (False, "comment")
        elif statement := _output_statement(source, node, offset):
            printing[span(statement)] = statement
            verdict = (True, "output statement")
        else:
            verdict = (False, "not a plain output statement")
        row = source.row_of(offset)
        reasons[row] = max(verdict, reasons.get(row, verdict))
    cuts = [*added, *(_Cut(*span(node)) for node in printing.values())]
    stripped = (
        _apply(source, [*added, *_output_cuts(source, list(printing.values()), cuts)]) if cuts else text
    )
    if printing and language.name == "go":
        stripped = _without_unused_imports(source, ParsedSource(stripped, language))
    if cuts and ParsedSource(stripped, language).fault_count() > source.fault_count():
        stripped = text
        reasons = dict.fromkeys(reasons, (False, "the file would not parse without it"))
    return [Marker(row + 1, *verdict, source.line(row)) for row, verdict in reasons.items()], stripped


def _added_line(source: ParsedSource, offset: int) -> _Cut | None:
    """The statement that a mark closes. A formatter may have spread it over several lines."""
    row = source.row_of(offset)
    end = source.start_of(row + 1) - 1
    if source.text.startswith(INLINE_MARK, offset - 3):
        return _inline_probe(source, offset)
    if source.text[offset:end].rstrip() != PROBE_MARK:
        return None
    code = source.text[source.start_of(row) : offset].rstrip()
    if _ONLY_PRAGMAS.fullmatch(code) and is_comment(source.at(offset)):
        return _Cut(source.start_of(row), end)
    if pragmas := _PYTHON_PRAGMAS.search(code):
        code = code[: pragmas.start()] + " #"
        for below in range(row + 1, min(row + 1 + int(pragmas[1] or 0), len(source.lines))):
            if source.line(below):
                break
            end = source.start_of(below)
    if not code.endswith(source.language.comment):
        return None
    code = code.removesuffix(source.language.comment).rstrip()
    if not any(is_comment(node) or node.kind() == "preproc_include" for node in ancestors(source.at(offset))):
        return None
    first = source.start_of(row) + len(source.indent(row))
    if not code.strip() or (is_comment(source.at(first)) and "prettier-ignore */ blyck" not in code):
        return None
    if re.match(r"\s*(?:import |#\s*include|#\[allow\(warn).*blyck", code):
        return _Cut(first, end)
    last = source.at(source.start_of(row) + len(code.rstrip(";")) - 1)
    statement = next((node for node in ancestors(last) if _stands_alone(source, node)), None)
    if statement is None or "blyck" not in statement.text().lower() or source.last_row(statement) != row:
        return None
    while (above := statement.prev()) and (
        above.kind() == "attribute_item"
        or (
            above.text() == "/* prettier-ignore */" and source.first_row(above) == source.first_row(statement)
        )
    ):
        statement = above
    return _Cut(span(statement)[0], end)


def _inline_probe(source: ParsedSource, offset: int) -> _Cut | None:
    """The call and the empty branch that stand before an arrow function's expression."""
    comment = source.at(offset)
    choice = comment.parent()
    if not is_comment(comment) or choice is None or not choice.text().startswith("blyckProbe("):
        return None
    rest = choice.field("alternative")
    return _Cut(span(choice)[0], min(span(comment)[1] + 1, span(rest)[0]), inline=True) if rest else None


def _stands_alone(source: ParsedSource, node: SgNode) -> bool:
    """A statement, or one of the declarations that serve the probes of a Go or Java program."""
    parent = node.parent()
    holder = {"go": "source_file", "java": "class_body"}.get(source.language.name)
    if parent is None or parent.kind() != holder:
        return source.is_statement(node)
    return node.is_named() and bool(SUPPORT.match(node.text()))


def _output_statement(source: ParsedSource, node: SgNode, offset: int) -> SgNode | None:
    """The statement that does nothing but print the string holding this marker."""
    if not _PAYLOAD.match(source.text, offset + len(MARKER)):
        return None
    path = []
    for each in ancestors(node):
        path.append(each)
        if source.is_statement(each) or _is_bare_body(source, each):
            break
    statement = path[-1]
    strings = [each for each in path if _STRING.search(each.kind())]
    if not strings or statement.parent() is None or any(_NOT_PRINTED.search(each.kind()) for each in path):
        return None
    if not re.match(source.language.output, statement.text(), re.DOTALL):
        return None
    if source.language.name == "bash":
        redirects = [child for child in statement.children() if child.kind().endswith("_redirect")]
        return statement if all(_TERMINAL.fullmatch(each.text()) for each in redirects) else None
    calls = [each for each in path if each.kind() in _ARGUMENTS]
    if calls and span(calls[-1])[1] < span(statement)[0] + len(statement.text().rstrip("; \n")):
        return None
    for arguments in calls[:-1]:
        call = next(each for each in ancestors(arguments) if span(each)[0] < span(arguments)[0])
        if not _FORMATS.match(source.text[span(call)[0] : span(arguments)[0] + 1]):
            return None
    after = source.text[span(strings[-1])[1] :][:40]
    if _METHODS.match(after) or re.match(r"\s*[=!]=", after):
        return None
    to_file = source.language.name == "python" and re.search(
        r"[(,]\s*file\s*=(?!\s*(?:sys\.)?_*std)", statement.text()
    )
    return None if to_file else statement


def _is_bare_body(source: ParsedSource, node: SgNode) -> bool:
    parent = node.parent()
    if parent is None or parent.kind() not in source.language.bodies.split():
        return False
    return node.kind() == "expression_statement" or source.language.name == "kotlin"


def _output_cuts(source: ParsedSource, statements: list[SgNode], going: list[_Cut]) -> list[_Cut]:
    cuts = []
    for node in statements:
        start, end = span(node)
        filler = _filler(source, node, going)
        while (above := node.prev()) and above.kind() == "attribute_item":
            node, start = above, span(above)[0]
        if not filler and source.language.name in ("python", "bash", "go", "kotlin", "swift", "rust"):
            # The semicolon that parts it from a neighbour on its line is no part of the statement.
            if trailing := re.match(r"[ \t]*;(?!;|&)[ \t]*", source.text[end : end + 200]):
                end += trailing.end()
            elif source.language.name == "python":
                start = len(re.sub(r";[ \t]*$", "", source.text[:start]))
        if not filler and source.language.name in ("js", "ts"):
            end, filler = _keeping_neighbours_apart(source, node, going)
        cuts.append(_Cut(start, end, filler))
    return cuts


def _keeping_neighbours_apart(source: ParsedSource, node: SgNode, going: list[_Cut]) -> tuple[int, str]:
    """Where a cut ends, and what it leaves. Without a semicolon, `a = 1` and `[b].map(f)` would join up."""
    end, last = span(node)[1], node.children()[-1]
    if last.kind() == ";" and source.begins_line(last):
        code = [child for child in node.children()[:-1] if not is_comment(child)]
        return span(code[-1])[1], ""
    staying = [each for each in node.prev_all() if not is_comment(each) and _Cut(*span(each)) not in going]
    before = max(staying, key=span, default=None)
    after = next((each for each in node.next_all() if not is_comment(each)), None)
    open_ended = before and before.is_named() and not before.text().endswith(";")
    return end, ";" if open_ended and after and after.text()[0] in "([`+-/<" else ""


def _filler(source: ParsedSource, node: SgNode, going: list[_Cut]) -> str:
    """What must take a statement's place for the code around it to keep its meaning."""
    if not source.is_statement(node):
        return "{}"
    block = node.parent()
    assert block is not None
    siblings = source.statements(block)
    emptied = all(any(cut.start <= span(each)[0] < cut.end for cut in going) for each in siblings)
    outputs = [each for each in siblings if _Cut(*span(each)) in going]
    name = source.language.name
    if name == "bash" and (after := node.next()) and after.kind() == "&":
        return ":"
    if not emptied or span(outputs[0]) != span(node) or (owner := block.parent()) is None:
        return ""
    if name in ("dart", "c") and block.kind() in source.language.labels.split():
        return "break;" if name == "dart" else ";"
    if name == "swift" and owner.kind() == "switch_entry":
        return "break"
    return {"python": "pass", "bash": ":"}.get(name, "")


def _apply(source: ParsedSource, cuts: list[_Cut]) -> str:
    """Every line that no cut touches keeps its bytes. One that is left blank goes."""
    lines = list(source.lines)
    limit = len(source.text) + 1
    for start, end, filler, inline in sorted(cuts, reverse=True):
        if start >= limit:
            continue
        end, limit = min(end, limit), start
        first, last = source.row_of(start), source.row_of(end)
        head, tail = (
            lines[first][: start - source.start_of(first)],
            lines[last][end - source.start_of(last) :],
        )
        if not filler and not inline:
            tail = tail.lstrip(" \t") if not head.strip() or head.endswith(" ") else tail
            head = head if tail.strip() else head.rstrip(" \t")
        joined = head + filler + tail
        lines[first : last + 1] = [joined if joined.strip() else ""] + [""] * (last - first)
    text = "".join(lines)
    if not lines[-1] and not line_end(source.lines[-1]):
        return text.removesuffix(line_end(next(filter(None, reversed(lines)), ""))[-2:])
    return text


def _without_unused_imports(before: ParsedSource, after: ParsedSource) -> str:
    """Go refuses to compile with an import that only a removed statement used."""

    def used(source: ParsedSource) -> set[str]:
        return {node.text() for node in of_kinds(source.root, "identifier", "package_identifier")}

    orphaned = used(before) - used(after)
    cuts = []
    for declaration in after.root.find_all(kind="import_declaration"):
        specs = declaration.find_all(kind="import_spec")
        unused = [
            spec
            for spec in specs
            if spec.text()[0] == '"' and spec.text().strip('"').split("/")[-1] in orphaned
        ]
        cuts += [
            _Cut(*span(node)) for node in ([declaration] if unused and len(unused) == len(specs) else unused)
        ]
    return _apply(after, cuts) if cuts else "".join(after.lines)
