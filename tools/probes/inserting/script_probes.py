"""A JavaScript or TypeScript probe: a short call at its site, defined by one line at the file's end."""

import json
import re

from ast_grep_py import SgNode

from workbench.core.probes.marks import INLINE_MARK, PROBE_MARK
from workbench.core.syntax.trees import span
from workbench.core.watch.javascript import outline
from workbench.core.watch.points import only_names
from workbench.tools.probes import languages
from workbench.tools.probes.inserting.statement import Support, template
from workbench.tools.probes.source import ParsedSource

NARROWEST_LINE = 80
UNFORMATTED = "/* prettier-ignore */"
_IS_MODULE = re.compile(r"^\s*(?:import|export)\b|\brequire\(|\bexports\b", re.MULTILINE)


def _literal(source: ParsedSource, text: str) -> str:
    """In the quotes that the file prefers."""
    quotes = [node.text()[0] for node in source.root.find_all(kind="string")]
    quoted = json.dumps(text)
    plain = "'" not in text and '"' not in text
    return f"'{quoted[1:-1]}'" if plain and quotes.count("'") > quotes.count('"') else quoted


def _call(source: ParsedSource, label: str, expr: str, shown: str) -> str:
    """Its line is filled in later. Plain scripts share one function, so each call names its file."""
    at = "0" if _IS_MODULE.search(source.text) else _literal(source, f"{shown}:0")
    read = expr if only_names(expr) else f"({expr})"
    return f"blyckProbe({_literal(source, label)}, () => {read}, {_literal(source, expr)}, {at})"


def statement(source: ParsedSource, indent: str, label: str, expr: str, shown: str) -> list[str]:
    code = _call(source, label, expr, shown) + ";"
    if source.language.name == "ts":
        # An expression that is wrong gives a warning when it runs, and must not stop the build.
        return [
            f"{UNFORMATTED} /* eslint-disable-line */ // @ts-ignore {PROBE_MARK}",
            f"{code} // {PROBE_MARK}",
        ]
    is_usual = only_names(expr) and "\\" not in code and re.search(r";$", source.text, re.MULTILINE)
    if is_usual and len(indent + code) + 4 <= NARROWEST_LINE:
        return [f"{code} // {PROBE_MARK}"]
    return [f"{UNFORMATTED} {code} // {PROBE_MARK}"]


def arrow_body(source: ParsedSource, row: int, expr: str) -> SgNode | None:
    """The expression of the arrow function on this line whose parameters the probe names."""
    names = set(re.findall(r"(?<![.\w$])[\w$]+", expr))
    start = source.start_of(row) + len(source.indent(row))
    for arrow in sorted(source.root.find_all(kind="arrow_function"), key=span, reverse=True):
        body = outline.part(arrow, "body")
        if body.kind() == "statement_block" or not source.first_row(arrow) <= row <= source.last_row(arrow):
            continue
        in_a_block = any(
            span(each)[0] < start < span(each)[1] for each in body.find_all(kind="statement_block")
        )
        if not in_a_block and not names.isdisjoint(each.text() for each in outline.parameters(arrow)):
            return body
    return None


def inline(source: ParsedSource, label: str, expr: str, shown: str) -> str:
    """It goes before an arrow's expression, which keeps its value and its type."""
    never = "(0 as never)" if source.language.name == "ts" else "0"
    return f"{_call(source, label, expr, shown)} ? {never} : {INLINE_MARK} "


def support(source: ParsedSource, shown: str) -> Support:
    if "function blyckProbe(" in source.text:
        return Support()
    shim = languages.named("js").shim_source().partition("function blyckDbg")[0]
    code = template(source.language.statement).replace("«shim»", shim)
    lines = (line.strip() for line in code.splitlines())
    flat = " ".join(line for line in lines if line and not line.startswith("//")).replace(
        "«path»", json.dumps(shown)
    )
    unchecked = f"/* eslint-disable */ {UNFORMATTED} // @ts-ignore {PROBE_MARK}"
    return Support(len(source.lines), (unchecked, f"{flat} // {PROBE_MARK}"))
