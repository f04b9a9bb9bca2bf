"""Working out the changes that put one probe into a file."""

import re
from pathlib import Path
from typing import NamedTuple

from ast_grep_py import SgNode

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count, encodable
from workbench.core.probes.marks import FILE_MARK, PROBE_MARK, is_added
from workbench.core.syntax.trees import span
from workbench.core.workspace import textfile
from workbench.core.workspace.changes import Change
from workbench.tools.probes import languages
from workbench.tools.probes.inserting import python_probes, script_probes
from workbench.tools.probes.inserting.placement import Place, find_place
from workbench.tools.probes.inserting.statement import check_expression, from_template
from workbench.tools.probes.inserting.support import support_for
from workbench.tools.probes.source import ParsedSource, ancestors, is_comment

SOURCE_BYTES = 4_000_000

_SPELLED_LINE = re.compile(
    r"""(?<=:)\d+(?="\); } catch (?:\(_\) )?{} //|"' command -p awk)"""
    r"""|(?<=[: ])\d+(?=["']?\)(?:; // | \? (?:0|\(0 as never\)) : /\* )""" + PROBE_MARK + ")"
)


class Insertion(NamedTuple):
    changes: list[Change]
    # The line that the probe went in before, as the file was, and the line that it is now on.
    before_line: int
    line: int
    added_lines: int


def plan_probe(path: Path, name: str, line: int, label: str, expr: str) -> Insertion:
    file = textfile.load(path, name, SOURCE_BYTES)
    language = languages.of_file(path, file.text)
    if language is None or not language.statement:
        able = ", ".join(each.name for each in languages.known().values() if each.statement)
        advice = f" Call the helper from debug_shim {language.name} instead." if language else ""
        if language and language.name == "c":
            advice = " The `probes` of the debug tool work in C++."
        raise WorkbenchError(f"debug_probe cannot write into {name}. It knows: {able}.{advice}")
    if not 1 <= line <= len(file.lines):
        raise WorkbenchError(f"There is no line {line}: {name} has {count(len(file.lines), 'line')}.")
    label, expr = encodable(label), encodable(expr).strip()
    check_expression(expr, language)
    source = ParsedSource(file.text, language)
    shown = encodable(name)
    if language.name in ("js", "ts") and (body := script_probes.arrow_body(source, line - 1, expr)):
        support, before_line = script_probes.support(source, shown), line
        lines, row = _into_arrow(source, body, script_probes.inline(source, label, expr, shown), file.newline)
    elif place := find_place(source, line - 1):
        support, before_line = support_for(source, place, path, shown), place.row + 1
        if place.row < line and all(map(is_added, file.lines[place.row : line - 1])):
            before_line = line
        if language.name == "python":
            place = _below_definition(source, place)
        probe = [
            place.indent + each for each in _statement(source, place, label, expr, shown, support.helper)
        ]
        lines, row = _inserted(file.lines, place.row, probe, file.newline), place.row + len(probe) - 1
    else:
        raise WorkbenchError(
            f"{name} has no place near line {line} where a statement can have a line of its own."
        )
    added = len(lines) - len(file.lines)
    if language.name in ("js", "ts"):
        lines = _inserted(lines, len(lines), list(support.lines), file.newline)
    else:
        lines = _inserted(lines, support.row, list(support.lines), file.newline)
        row, added = row + len(support.lines), added + len(support.lines)
    text = "".join(_with_own_number(each, number) for number, each in enumerate(lines, 1))
    probed = ParsedSource(text, language)
    mark = probed.text.rfind(PROBE_MARK, probed.start_of(row), probed.start_of(row + 1))
    if mark < 0 or probed.fault_count() > source.fault_count() or not is_comment(probed.at(mark)):
        raise WorkbenchError(f"{name} would not parse with a probe at line {line}. Nothing was changed.")
    changes = [Change(path, file.data, file.encode(text)), *_companion(support.companion)]
    return Insertion(changes, before_line, row + 1, added)


def _statement(
    source: ParsedSource, place: Place, label: str, expr: str, shown: str, helper: str
) -> list[str]:
    if source.language.name == "python":
        return [python_probes.call(source, place, label, expr)]
    if source.language.name in ("js", "ts"):
        return script_probes.statement(source, place.indent, label, expr, shown)
    return [from_template(source.language, label, expr, shown, helper)]


def _below_definition(source: ParsedSource, place: Place) -> Place:
    """Python's probes can stand only after the line that defines them."""
    defined = source.text.find(f"{python_probes.NAME} = ", source.start_of(place.row))
    if defined < 0 or defined != source.start_of(row := source.row_of(defined)):
        return place
    while row + 1 < len(source.lines) and not source.line(row + 1):
        row += 1
    return place._replace(row=row + 1)


def _into_arrow(source: ParsedSource, body: SgNode, code: str, newline: str) -> tuple[list[str], int]:
    """The lines with the probe in, and its row. The statement around it is kept from the formatter."""
    lines, row = list(source.lines), source.first_row(body)
    column = span(body)[0] - source.start_of(row)
    lines[row] = lines[row][:column] + code + lines[row][column:]
    holder = next(
        (node for node in ancestors(body) if source.is_statement(node) and source.begins_line(node)), None
    )
    top = source.first_row(holder) if holder else 0
    if holder is None or (top and re.search("prettier-ignore|@ts-|eslint-disable-next", lines[top - 1])):
        return lines, row
    unformatted = f"{source.indent(top)}{script_probes.UNFORMATTED} // {PROBE_MARK}"
    return _inserted(lines, top, [unformatted], newline), row + 1


def _with_own_number(line: str, number: int) -> str:
    """A probe that spells out its line follows it down."""
    return _SPELLED_LINE.sub(str(number), line) if PROBE_MARK in line else line


def _inserted(lines: list[str], row: int, new: list[str], newline: str) -> list[str]:
    if not new:
        return lines
    end = textfile.line_end(lines[max(0, row - 1)]) or newline
    if row == len(lines) and not textfile.line_end(lines[-1]):
        # A file that ends with no line end still does, so that taking the probe out can tell.
        return textfile.split_lines("".join(lines) + end + end.join(new))
    if end == "\r" and lines[row : row + 1] == ["\n"]:
        end = "\n"
    return [*lines[:row], *(each + end for each in new), *lines[row:]]


def _companion(found: tuple[Path, str] | None) -> list[Change]:
    if found is None:
        return []
    place, code = found
    if not place.exists() and not place.is_symlink():
        return [Change(place, None, code.encode())]
    held = textfile.load(place, place.name).text
    if not held.startswith(f"// {FILE_MARK}"):
        raise WorkbenchError(f"The probe needs to add {place.name}, but a file of yours has that name.")
    if re.findall("^package .*", textfile.with_lf(held), re.M) != re.findall("^package .*", code, re.M):
        raise WorkbenchError(f"{place.name} serves another package in this folder. Strip its probes first.")
    return []
