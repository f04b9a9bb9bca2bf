"""Rewrites a JavaScript cell as a script, which can hold no `import` or `export`. Line numbers are kept."""

import json
from collections.abc import Iterable, Iterator

from ast_grep_py import SgNode

from workbench.core.syntax.javascript import outside_functions, parse, statements
from workbench.core.syntax.trees import faults, named_children, span

# The characters to replace, and their replacement. Changes at one place apply in the order they were made.
Change = tuple[int, int, str]


def as_script(code: str) -> str:
    program = parse(code)
    changes = list(_imports(program))
    for node in outside_functions(program):
        if node.kind() == "await_expression" and not faults(node):
            changes += [after(node.children()[0], " __cell.wait("), after(node, ")")]
    for statement in statements(program):
        changes += _redeclarable(statement)
    if not faults(program):
        changes += _keeping_value(statements(program)[-1:])
    return changed(code, changes)


def changed(code: str, changes: Iterable[Change]) -> str:
    parts, at = [], 0
    for start, end, text in sorted(changes, key=lambda change: change[:2]):
        parts += [code[at:start], text]
        at = end
    return "".join(parts) + code[at:]


def after(node: SgNode, text: str) -> Change:
    end = span(node)[1]
    return end, end, text


def _imports(program: SgNode) -> Iterator[Change]:
    pending = [program] if "import" in program.text() else []
    while pending:
        node = pending.pop()
        if node.kind() == "import_statement" and not faults(node):
            yield *span(node), _loading(node) + "\n" * node.text().count("\n")
        elif node.kind() == "import" and node.is_named():
            yield *span(node), "__cell.load"
        else:
            pending += node.children()


def _redeclarable(statement: SgNode) -> Iterator[Change]:
    """V8 lets a `const` follow a `const` but not a `let` or a function. Anything may follow a `var`."""
    if statement.kind() == "export_statement" and (declared := statement.field("declaration")):
        yield span(statement)[0], span(declared)[0], ""
        statement = declared
    if statement.kind() not in ("class_declaration", "lexical_declaration") or faults(statement):
        return
    if statement.kind() == "class_declaration":
        start = span(statement)[0]
        yield start, start, f"var {_field_text(statement, 'name')} = "
        yield after(statement, ";")
    else:
        keyword, *rest = statement.children()
        yield *span(keyword), "var".ljust(len(keyword.text()))
        for each in rest:
            if each.kind() == "variable_declarator" and not each.field("value"):
                yield after(each, " = undefined")


def _keeping_value(last: list[SgNode]) -> Iterator[Change]:
    """The inspector would copy a string several times over, however long it is."""
    for statement in last:
        if statement.kind() in ("expression_statement", "return_statement") and statements(statement):
            value = statements(statement)[0]
            yield span(statement)[0], span(value)[0], "__cell.keep(("
            yield after(value, "))")


def _field_text(node: SgNode, name: str) -> str:
    field = node.field(name)
    return field.text() if field else ""


def _loading(statement: SgNode) -> str:
    parts = {child.kind(): child for child in statement.children()}
    bindings: list[tuple[str, str]] = []
    whole = ""
    if "import_clause" in parts:
        for part in named_children(parts["import_clause"]):
            if part.kind() == "identifier":
                bindings.append(("default", part.text()))
            elif part.kind() == "namespace_import":
                whole = named_children(part)[-1].text()
            for each in named_children(part):
                if each.kind() == "import_specifier":
                    name = _field_text(each, "name").strip("'\"")
                    bindings.append((name, _field_text(each, "alias") or name))
    options = "undefined"
    if attribute := parts.get("import_attribute"):
        options = f"{{with: {' '.join(attribute.children()[-1].text().split())}}}"
    names = json.dumps([name for name, _ in bindings])
    load = f"await __cell.wait(__cell.load({parts['string'].text()}, {options}, {names}))"
    pattern = ", ".join(f"{json.dumps(name)}: {local}" for name, local in bindings)
    if whole:
        return f"var {whole} = {load}, {{{pattern}}} = {whole};"
    return f"var {{{pattern}}} = {load};"
