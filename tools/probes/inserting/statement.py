"""Writing one probe in a language: checking its expression, and quoting its label."""

import ast
import json
import re
import shlex
import warnings
from pathlib import Path
from typing import NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.core.probes.marks import PROBE_MARK
from workbench.core.syntax.trees import span
from workbench.tools.probes.languages import ProbeLanguage
from workbench.tools.probes.source import ParsedSource, ancestors

# Code around an expression (the %) that lets it parse.
_SURROUNDINGS = {
    "js": "x = %;",
    "ts": "x = %;",
    "go": "package p\nvar x = %\n",
    "rust": "fn f() { let x = %; }",
    "java": "class C { Object x = %; }",
    "dart": "var x = %;",
    "c": "void f() { x = %; }",
}
_SUSPENDS = re.compile("await|yield|try_expression|(?:return|break|continue)_expression")


class Support(NamedTuple):
    # Lines that the probed file still lacks, and the row that they go before.
    row: int = 0
    lines: tuple[str, ...] = ()
    # A file to add beside it, and its text.
    companion: tuple[Path, str] | None = None
    # What a Go probe calls.
    helper: str = "blyckProbe"


def template(name: str) -> str:
    return (Path(__file__).with_name("statements") / name).read_text(encoding="utf-8")


def literal(text: str, language: ProbeLanguage) -> str:
    """A string literal in ASCII, which every encoding can hold."""
    if language.name == "java":
        return json.dumps(text)
    if language.name == "bash":
        return shlex.quote(json.dumps(text))

    def escape(found: re.Match[str]) -> str:
        if language.name == "c":
            return "".join(f"\\{byte:03o}" for byte in found[0].encode())
        return f"\\U{ord(found[0]):08x}" if language.name == "go" else f"\\u{{{ord(found[0]):x}}}"

    return '"' + re.sub(r'[^ -~]|["\\$?]', escape, text) + '"'


def _shell_word(expr: str) -> str:
    if re.fullmatch(r"[A-Za-z_]\w*(?:\[[^\]]*\])?", expr):
        return f'"${{{expr}}}"'
    return expr if expr[0] == expr[-1] and expr[0] in "\"'" else f'"{expr}"'


def _python_fault(expr: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(expr, mode="eval")))
            if any(isinstance(node, ast.Await | ast.Yield | ast.YieldFrom) for node in nodes):
                return "a probe cannot await or yield"
            compile(f"lambda: ({expr})", "probe", "eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return str(getattr(error, "msg", error))
    return ""


def _fault(expr: str, language: ProbeLanguage) -> str:
    if re.search(r"[\r\n\u2028\u2029\0]", expr):
        return "it must be on one line"
    if language.name == "python":
        return _python_fault(expr)
    code = f"x={_shell_word(expr)}" if language.name == "bash" else f"({expr})"
    before, _, after = _SURROUNDINGS.get(language.name, "%\n").partition("%")
    source = ParsedSource(before + code + after, language)
    wanted = (len(before), len(before) + len(code))
    whole = [node for node in ancestors(source.at(wanted[0])) if span(node) == wanted]
    if (
        source.fault_count()
        or not whole
        or not re.search("parenthesized|tuple|assignment|record", whole[0].kind())
    ):
        return "it is not one whole expression"
    pending = [whole[0]]
    while pending:
        node = pending.pop()
        if node.is_named() and _SUSPENDS.search(node.kind()):
            return "a probe cannot await, yield or return"
        pending += node.children()
    return ""


def check_expression(expr: str, language: ProbeLanguage) -> None:
    if fault := _fault(expr, language) if expr else "it is empty":
        raise WorkbenchError(
            f"The expression does not parse as {language.name}: {fault}. Nothing was changed."
        )


def from_template(language: ProbeLanguage, label: str, expr: str, path: str, helper: str) -> str:
    """The probe on one line, with no indent. The number in its `loc` is filled in later."""
    texts = {"label": label, "key": expr, "path": path, "loc": f"{path}:0"}
    fields = {name: literal(text, language) for name, text in texts.items()}
    fields["helper"] = helper
    fields["expr"] = _shell_word(expr) if language.name == "bash" else expr
    flat = " ".join(line.strip() for line in template(language.statement).splitlines())
    return re.sub(r"«(\w+)»", lambda found: fields[found[1]], flat) + f" {language.comment} {PROBE_MARK}"
