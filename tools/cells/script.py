"""A JavaScript cell as a script, which can hold no `import` or `export`. Lines keep their numbers."""

import json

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


def as_script(code: str) -> str:
    source = code.encode()
    changes: list[tuple[int, int, str]] = []
    pending = [(Parser(Language(tree_sitter_javascript.language())).parse(source).root_node, True)]
    while pending:
        node, top_level = pending.pop()
        if node.type == "import_statement" and not node.has_error:
            changes.append((node.start_byte, node.end_byte, _loading(node) + "\n" * _text(node).count("\n")))
            continue
        if node.type == "import" and node.is_named:
            changes.append((node.start_byte, node.end_byte, "__cell.load"))
        elif node.type == "export_statement" and (declared := node.child_by_field_name("declaration")):
            changes.append((node.start_byte, declared.start_byte, ""))
        elif node.type == "await_expression" and top_level and not node.has_error:
            keyword = node.children[0].end_byte
            changes += [(keyword, keyword, " __cell.wait("), (node.end_byte, node.end_byte, ")")]
        pending += [(child, top_level and node.type not in FUNCTIONS) for child in node.children]
    parts, at = [], 0
    for start, end, text in sorted(changes):
        parts += [source[at:start].decode(), text]
        at = end
    return "".join(parts) + source[at:].decode()


def _text(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def _loading(statement: Node) -> str:
    parts = {child.type: child for child in statement.children}
    bindings: list[tuple[str, str]] = []
    whole = ""
    for part in parts["import_clause"].named_children if "import_clause" in parts else ():
        if part.type == "identifier":
            bindings.append(("default", _text(part)))
        elif part.type == "namespace_import":
            whole = _text(part.named_children[-1])
        for each in part.named_children:
            if each.type == "import_specifier":
                name = _text(each.child_by_field_name("name")).strip("'\"")
                bindings.append((name, _text(each.child_by_field_name("alias")) or name))
    options = "undefined"
    if attribute := parts.get("import_attribute"):
        options = f"{{with: {' '.join(_text(attribute.children[-1]).split())}}}"
    names = json.dumps([name for name, _ in bindings])
    load = f"await __cell.wait(__cell.load({_text(parts['string'])}, {options}, {names}))"
    pattern = ", ".join(f"{json.dumps(name)}: {local}" for name, local in bindings)
    if whole:
        return f"const {whole} = {load}, {{{pattern}}} = {whole};"
    return f"const {{{pattern}}} = {load};"
