"""Working out the changes that put one probe into a file."""

import re
from pathlib import Path
from typing import NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count, encodable
from workbench.core.probes.marks import FILE_MARK, PROBE_MARK
from workbench.core.workspace import textfile
from workbench.core.workspace.changes import Change
from workbench.tools.probes import languages
from workbench.tools.probes.inserting.placement import find_place
from workbench.tools.probes.inserting.statement import check_expression, probe_lines
from workbench.tools.probes.inserting.support import support_for
from workbench.tools.probes.source import ParsedSource, ancestors

SOURCE_BYTES = 4_000_000

_SPELLED_LINE = re.compile(r""":\d+(?="\); } catch (?:\(_\) )?{} //|"' command -p awk)""")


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
    place = find_place(source, line - 1)
    if place is None:
        raise WorkbenchError(
            f"{name} has no place near line {line} where a statement can have a line of its own."
        )
    support = support_for(source, place, path, encodable(name))
    imports = list(support.lines)
    scopes = [node.kind() for node in ancestors(place.block) if node.kind().endswith("_definition")]
    in_class = scopes[:1] == ["class_definition"]
    row = place.row + len(imports)
    probe = probe_lines(language, label, expr, encodable(name), row, in_class=in_class, helper=support.helper)
    lines = _inserted(file.lines, place.row, [place.indent + each for each in probe], file.newline)
    lines = _inserted(lines, support.row, imports, file.newline)
    text = "".join(_with_own_number(each, number) for number, each in enumerate(lines, 1))
    probed = ParsedSource(text, language)
    mark = probed.text.index(PROBE_MARK, probed.start_of(row + len(probe)) - len(PROBE_MARK) - 1)
    if (
        support.row > place.row
        or probed.fault_count() > source.fault_count()
        or "comment" not in probed.at(mark).kind()
    ):
        raise WorkbenchError(f"{name} would not parse with a probe at line {line}. Nothing was changed.")
    changes = [Change(path, file.data, file.encode(text)), *_companion(support.companion)]
    return Insertion(changes, place.row + 1, row + len(probe), len(probe) + len(imports))


def _with_own_number(line: str, number: int) -> str:
    """An earlier probe that spells out its `loc` follows its line down."""
    return _SPELLED_LINE.sub(f":{number}", line) if line.rstrip().endswith(PROBE_MARK) else line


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
