"""A Python probe: a short call at its site, and one line near the top of the file that defines it."""

import ast
import json
import re

from workbench.core.probes.marks import PROBE_MARK
from workbench.tools.probes.inserting.placement import Place
from workbench.tools.probes.inserting.statement import Support, template
from workbench.tools.probes.source import ParsedSource, ancestors, is_comment

# Linters let a dunder be assigned above the imports, and no class mangles its name.
NAME = "__blyck__"
NARROWEST_LINE = 79
_DEFINITIONS = ("function_definition", "class_definition", "decorated_definition")


def call(source: ParsedSource, place: Place, label: str, expr: str) -> str:
    scopes = [node.kind() for node in ancestors(place.block) if node.kind() in _DEFINITIONS[:2]]
    arguments = [_literal(label), _literal(expr)]
    # A frame holds neither private names as they are written, nor outer variables that its code never uses.
    beyond_frame = "function_definition" in scopes[1:] or re.search(r"\b__\w*[^\W_]\b", expr)
    if beyond_frame and not re.search(r"\b(?:locals|vars|dir)\(\)", expr):
        arguments.append(f"lambda: ({expr})")
    code = f"{NAME}({', '.join(arguments)})"
    is_short = len(f"{place.indent}{code}  # {PROBE_MARK}") <= NARROWEST_LINE
    if (
        is_short
        and len(arguments) == 2
        and "\\" not in code
        and source.text.count("'") <= source.text.count('"')
    ):
        return f"{code}  # {PROBE_MARK}"
    return f"{code}  # noqa: B023, E501, Q000, RUF100 # fmt: skip # {PROBE_MARK}"


def _literal(text: str) -> str:
    return json.dumps(text) if text.isascii() else ascii(text)


def support(source: ParsedSource, place: Place, shown: str) -> Support:
    """As early as it may stand, with the blank lines that formatters want."""
    if re.search(rf"^{NAME} = ", source.text, re.MULTILINE):
        return Support()
    tops = [node for node in source.statements(source.root) if node.kind() != "future_import_statement"]
    first = next((node for node in tops if not (node is tops[0] and source.is_string(node))), None)
    row, blanks = min(source.first_row(first), place.row) if first else place.row, 0
    if first and first.kind() in _DEFINITIONS and row < place.row:
        while (
            row > 2
            and source.line(row - 1).startswith("#")
            and is_comment(source.at(source.start_of(row - 1)))
        ):
            row -= 1
        shares_a_gap = row > 1 and not source.line(row - 1) and not source.line(row - 2)
        row, blanks = (row - 1, 1) if shares_a_gap else (row, 2)
    shim = source.language.shim_source().partition("\ndef blyck_dbg")[0]
    code = ast.unparse(ast.parse(shim + template(source.language.statement))).replace("    ", " ")
    run = f"eval(compile({code!a}, '<probe>', 'exec'), names)"
    made = f"(lambda names: {run} or names['probe'])({{'path': {shown!a}}})"
    pragmas = "# noqa: E501, PLC3002, Q000, Q003, S307, RUF100 # fmt: skip"
    # So that stripping takes the blank lines too.
    pragmas += f" # +{blanks}" if blanks else ""
    return Support(row, (f"{NAME} = {made}  {pragmas} # {PROBE_MARK}", *[""] * blanks))
