"""Writing one probe in a language: checking its expression, and quoting its label."""

import ast
import json
import re
import shlex
import warnings
from pathlib import Path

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


def template(name: str) -> str:
    return (Path(__file__).with_name("statements") / name).read_text(encoding="utf-8")


def literal(text: str, language: ProbeLanguage) -> str:
    """A string literal in ASCII, which every encoding can hold."""
    if language.name in ("js", "ts", "java"):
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


def probe_lines(
    language: ProbeLanguage, label: str, expr: str, path: str, row: int, *, in_class: bool, helper: str
) -> list[str]:
    """The probe that is to start at `row`, with no indent or line ends."""
    mark = f"{language.comment} {PROBE_MARK}"
    code = template(language.statement)
    if language.name == "python":
        # A lambda sees closures and private names, but neither a class body's names nor the frame's locals().
        by_frame = in_class or bool(re.search(r"\b(?:locals|vars|dir)\(\)", expr))
        scope = f"{{'label': {label!a}, 'read': lambda: ({expr}), 'key': {expr!a}, 'path': {path!a}"
        # The code leaves itself there, compiled, or a probe in a loop would spend its time compiling.
        compiled = f'getattr(__import__("sys"), "_blyck_probe", {code!r})'
        # As a default argument, the label and the expression lead the line, where a reader looks for them.
        return [f"(lambda probe={scope}, 'by_frame': {by_frame}}}: exec({compiled}, probe))()  {mark}"]
    # The probe is plain JavaScript, and must not fail a type check.
    above = [f"// @ts-ignore {PROBE_MARK}"] if language.name == "ts" else []
    texts = {"label": label, "key": expr, "path": path, "loc": f"{path}:{row + len(above) + 1}"}
    fields = {name: literal(text, language) for name, text in texts.items()}
    fields["helper"] = helper
    fields["expr"] = _shell_word(expr) if language.name == "bash" else expr
    flat = " ".join(line.strip() for line in code.splitlines())
    return [*above, re.sub(r"«(\w+)»", lambda found: fields[found[1]], flat) + f" {mark}"]
