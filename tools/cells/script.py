"""A JavaScript cell as a script, which can hold no `import` or `export`. Lines keep their numbers."""

import json
from collections.abc import Iterable, Iterator

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

FUNCTIONS = frozenset(
    {
        "arrow_function",
        "function_declaration",
        "function_expression",
        "generator_function",
        "generator_function_declaration",
        "method_definition",
    }
)


# The bytes to replace, and their replacement. Changes at one place apply in the order they were made.
Change = tuple[int, int, str]


def parsed(code: str) -> Node:
    return Parser(Language(tree_sitter_javascript.language())).parse(code.encode()).root_node


def statements(program: Node) -> list[Node]:
    return [each for each in program.named_children if each.type not in ("comment", "empty_statement")]


def outside_functions(program: Node) -> Iterator[Node]:
    pending = [program]
    while pending:
        yield (node := pending.pop())
        if node.type not in FUNCTIONS:
            pending += node.children


def as_script(code: str) -> str:
    program = parsed(code)
    changes = list(_imports(program))
    for node in outside_functions(program):
        if node.type == "await_expression" and not node.has_error:
            keyword = node.children[0].end_byte
            changes += [(keyword, keyword, " __cell.wait("), (node.end_byte, node.end_byte, ")")]
    for statement in statements(program):
        changes += _redeclarable(statement)
    if not program.has_error:
        changes += _keeping_value(statements(program)[-1:])
    return changed(code, changes)


def changed(code: str, changes: Iterable[Change]) -> str:
    source, parts, at = code.encode(), [], 0
    for start, end, text in sorted(changes, key=lambda change: change[:2]):
        parts += [source[at:start].decode(), text]
        at = end
    return "".join(parts) + source[at:].decode()


def _imports(program: Node) -> Iterator[Change]:
    pending = [program] if "import" in text_of(program) else []
    while pending:
        node = pending.pop()
        if node.type == "import_statement" and not node.has_error:
            yield node.start_byte, node.end_byte, _loading(node) + "\n" * text_of(node).count("\n")
        elif node.type == "import" and node.is_named:
            yield node.start_byte, node.end_byte, "__cell.load"
        else:
            pending += node.children


def _redeclarable(statement: Node) -> Iterator[Change]:
    """V8 lets a `const` follow a `const` but not a `let` or a function. Anything may follow a `var`."""
    if statement.type == "export_statement" and (declared := statement.child_by_field_name("declaration")):
        yield statement.start_byte, declared.start_byte, ""
        statement = declared
    if statement.has_error:
        return
    if statement.type == "class_declaration":
        name = text_of(statement.child_by_field_name("name"))
        yield statement.start_byte, statement.start_byte, f"var {name} = "
        yield statement.end_byte, statement.end_byte, ";"
    elif statement.type == "lexical_declaration":
        keyword, *rest = statement.children
        declarators = [each for each in rest if each.type == "variable_declarator"]
        yield keyword.start_byte, keyword.end_byte, "var".ljust(len(text_of(keyword)))
        for each in declarators:
            if not each.child_by_field_name("value"):
                yield each.end_byte, each.end_byte, " = undefined"


def _keeping_value(last: list[Node]) -> Iterator[Change]:
    """The inspector would copy a string several times over, however long it is."""
    for statement in last:
        if statement.type in ("expression_statement", "return_statement") and statements(statement):
            value = statements(statement)[0]
            yield statement.start_byte, value.start_byte, "__cell.keep(("
            yield value.end_byte, value.end_byte, "))"


def text_of(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def _loading(statement: Node) -> str:
    parts = {child.type: child for child in statement.children}
    bindings: list[tuple[str, str]] = []
    whole = ""
    for part in parts["import_clause"].named_children if "import_clause" in parts else ():
        if part.type == "identifier":
            bindings.append(("default", text_of(part)))
        elif part.type == "namespace_import":
            whole = text_of(part.named_children[-1])
        for each in part.named_children:
            if each.type == "import_specifier":
                name = text_of(each.child_by_field_name("name")).strip("'\"")
                bindings.append((name, text_of(each.child_by_field_name("alias")) or name))
    options = "undefined"
    if attribute := parts.get("import_attribute"):
        options = f"{{with: {' '.join(text_of(attribute.children[-1]).split())}}}"
    names = json.dumps([name for name, _ in bindings])
    load = f"await __cell.wait(__cell.load({text_of(parts['string'])}, {options}, {names}))"
    pattern = ", ".join(f"{json.dumps(name)}: {local}" for name, local in bindings)
    if whole:
        return f"var {whole} = {load}, {{{pattern}}} = {whole};"
    return f"var {{{pattern}}} = {load};"
