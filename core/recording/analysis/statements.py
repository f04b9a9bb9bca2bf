"""What a recorded statement reads, from the source as it ran."""

import re
from functools import lru_cache
from pathlib import Path

from ast_grep_py import SgNode

from workbench.core.recording.calls import File, Place, Step
from workbench.core.syntax import languages, trees
from workbench.core.syntax.javascript import FUNCTIONS

CALLS = ("call", "call_expression", "new_expression")
MEMBERS = ("attribute", "member_expression")
SUBSCRIPTS = ("subscript", "subscript_expression")
_WRAPPERS = (
    "parenthesized_expression",
    "await",
    "await_expression",
    "as_expression",
    "non_null_expression",
    "satisfies_expression",
)
_FUNCTIONS = (
    "lambda",
    "arrow_function",
    "function_expression",
    "function_definition",
    "function_declaration",
)
# Each kind of node that gives a value, with the field that holds it.
_GIVERS = {
    "assignment": "right",
    "named_expression": "value",
    "variable_declarator": "value",
    "assignment_expression": "right",
    "for_statement": "right",
    "for_in_statement": "right",
}
_UPDATES = ("augmented_assignment", "augmented_assignment_expression", "update_expression")
_LEAVERS = ("return_statement", "yield", "yield_expression")
_CHAIN = re.compile(r"[\w$]+(?:\.#?[\w$]+)*")


@lru_cache(maxsize=16)
def root_of(file: File) -> SgNode:
    language = languages.named("python") if file.is_python else languages.of_path(Path(file.source.path))
    return trees.parse(
        file.source.text, language if language and language.has_grammar else languages.named("javascript")
    )


@lru_cache(maxsize=16)
def _nodes_by_line(file: File) -> dict[int, list[SgNode]]:
    found: dict[int, list[SgNode]] = {}
    for node in root_of(file).find_all(
        {"rule": {"pattern": "$A", "regex": "(?s)[=(]|^(return|yield|for)|\\+\\+|--"}}
    ):
        if node.kind() in (*_GIVERS, *_UPDATES, *_LEAVERS, *CALLS, "arrow_function"):
            found.setdefault(node.range().start.line + 1, []).append(node)
    return found


def _on(file: File, first: int, last: int) -> list[SgNode]:
    by_line = _nodes_by_line(file)
    return [node for line in range(first, last + 1) for node in by_line.get(line, ())]


def bare(node: SgNode) -> SgNode:
    while node.kind() in _WRAPPERS and (inner := _parts(node)):
        node = inner[0]
    return node


def _parts(node: SgNode) -> list[SgNode]:
    return [child for child in node.children() if child.is_named() and child.kind() != "comment"]


def given_to(file: File, first: int, last: int, name: str) -> SgNode | None:
    """The expression whose value these lines give to `name`. For `x += 1`, the whole update."""
    for node in _on(file, first, last):
        target = node.field("left") or node.field("name") or node.field("argument")
        if target is None or not (
            re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", " ".join(target.text().split()))
            or spelling(target.text()) == spelling(name)
        ):
            continue
        if node.kind() in _UPDATES:
            return node
        if node.kind() in _GIVERS and (value := node.field(_GIVERS[node.kind()])):
            while value.kind() in ("assignment", "assignment_expression") and (inner := value.field("right")):
                value = inner
            pairs = (
                zip(_parts(target), _parts(value), strict=False) if value.kind() == "expression_list" else ()
            )
            return next((bare(each) for left, each in pairs if left.text() == name), bare(value))
    return None


def spelling(code: str) -> str:
    """Python's watcher spells a target anew, with its own quotes and spaces."""
    return "".join(code.split()).replace('"', "'")


def is_taken_apart(given: SgNode) -> bool:
    """Whether its value goes to a pattern, as in `const { page } = options`."""
    giver = next((each for each in given.ancestors() if each.kind() not in _WRAPPERS), None)
    target = giver and (giver.field("left") or giver.field("name"))
    return target is not None and "pattern" in target.kind()


def called_name(call: SgNode) -> str:
    """The last name of what it calls: `get` for `rates.get(key)`."""
    return _callee(call).text().rpartition(".")[2]


def called_within(call: SgNode) -> set[str]:
    """The last names of what a call's own arguments call, outside any callback."""
    pending, names = list(filter(None, [call.field("arguments")])), set()
    while pending:
        node = pending.pop()
        if node.kind() in CALLS:
            names.add(called_name(node))
        pending += _parts(node) if node.kind() not in _FUNCTIONS else []
    return names


def is_stored_before(given: SgNode, use: SgNode) -> bool:
    """An unpacking reads all of its values before it stores any."""
    parent = given.parent()
    is_unpacked = parent is not None and parent.kind() in ("expression_list", "tuple")
    return not is_unpacked and given.range().end.index <= use.range().start.index


def returned(step: Place) -> SgNode | None:
    """The expression that a return or a yield gives. A callback may give its own on the same line."""
    site, function = step.site, step.function.site
    nodes = _on(step.file, site.line, site.end)
    given = [_parts(node)[0] for node in nodes if node.kind() in _LEAVERS and _parts(node)]
    if step.file.is_python:
        return bare(given[0]) if given else None
    arrows = (
        each for each in _on(step.file, function.line, function.line) if each.kind() == "arrow_function"
    )
    given += (body for each in arrows if (body := each.field("body")) and body.kind() != "statement_block")
    fitting = []
    for node in given:
        owner = next((each for each in node.ancestors() if each.kind() in FUNCTIONS), None)
        listed = owner and (owner.field("parameters") or owner.field("parameter"))
        words = set(re.findall(r"[\w$]+", listed.text() if listed else ""))
        if (
            owner
            and lines_of(owner) == range(function.line, function.end + 1)
            and words | {"this"} >= {*function.names[1:]}
        ):
            fitting.append((len(words), node))
    return bare(min(fitting, key=lambda each: each[0])[1]) if fitting else None


def lines_of(node: SgNode) -> range:
    return range(node.range().start.line + 1, node.range().end.line + 2)


@lru_cache(maxsize=256)
def handler_lines(file: File, line: int) -> range:
    """Those of the `except` or `catch` that starts on this one."""
    handlers = root_of(file).find_all(kind="except_clause" if file.is_python else "catch_clause")
    return next((lines for lines in map(lines_of, handlers) if lines.start == line), range(0))


def cancels(caught: Step, result: Step | None) -> bool:
    """Whether an exception was caught around a return that was under way, as when its `with` fails."""
    return result is not None and result.kind == "r" and result.line in _returns_inside(caught.place)


@lru_cache(maxsize=256)
def _returns_inside(handler: Place) -> set[int]:
    """The lines of the returns in what an `except`, `catch`, `finally` or `with` guards."""
    if handler.site.kind == "except":
        kinds = ["except_clause" if handler.file.is_python else "catch_clause"]
    else:
        kinds = ["try_statement", "with_statement"] if handler.file.is_python else ["finally_clause"]
    owners = (
        each.parent() if each.kind().endswith("clause") else each
        for each in trees.of_kinds(root_of(handler.file), *kinds)
        if lines_of(each).start == handler.site.line
    )
    bodies = filter(None, (owner and owner.field("body") for owner in owners))
    return {lines_of(each).start for body in bodies for each in body.find_all(kind="return_statement")}


def argument(file: File, line: int, function: str, parameters: list[str], name: str) -> SgNode | None:
    """What the call of `function` at a line passes for a parameter. None if library code made the call."""
    *owners, last = function.split(".")
    spelled = {last, *(owners[-1:] if last in ("__init__", "__new__", "constructor") else ())}
    calls = [
        node
        for node in _on(file, line - 30, line + 30)
        if node.kind() in CALLS and _statement_holds(node, line) and called_name(node) in spelled
    ]
    if len(calls) != 1 or (given := calls[0].field("arguments")) is None:
        return None
    if parameters[:1] in (["self"], ["cls"], ["this"]):
        if name == parameters[0]:
            return _callee(calls[0]).field("object")
        parameters = parameters[1:]
    positional = []
    for each in _parts(given):
        if each.kind() == "keyword_argument":
            if (key := each.field("name")) and key.text() == name and (value := each.field("value")):
                return bare(value)
        elif "splat" in each.kind() or each.kind() == "spread_element":
            return None
        else:
            positional.append(bare(each))
    index = parameters.index(name)
    return positional[index] if index < len(positional) else None


def _callee(call: SgNode) -> SgNode:
    return call.field("function") or call.field("constructor") or call


def _statement_holds(node: SgNode, line: int) -> bool:
    statement = next(
        (each for each in node.ancestors() if each.kind().endswith(("statement", "declaration"))), node
    )
    first, last = statement.range().start.line + 1, node.range().end.line + 1
    return first <= line <= last


def chain(node: SgNode) -> str:
    """`a` or `a.b.c`, or "" for any other expression."""
    text = node.text().replace("?.", ".").replace("!.", ".")
    named = node.kind() in ("identifier", "this", "shorthand_property_identifier", *MEMBERS)
    return text if named and _CHAIN.fullmatch(text) else ""


def inputs(node: SgNode) -> list[str]:
    """The variables and attributes that an expression reads."""
    if name := chain(node):
        return [name]
    if node.kind() in _FUNCTIONS:
        return []
    parts = _parts(node)
    if node.kind() in CALLS:
        receiver = _callee(node).field("object")
        parts = [*filter(None, [receiver]), *parts[1:]]
    elif node.kind() in (*MEMBERS, "keyword_argument"):
        parts = parts[:1] if node.kind() in MEMBERS else parts[1:]
    return list(dict.fromkeys(name for each in parts for name in inputs(each)))


def alternatives(node: SgNode) -> list[SgNode]:
    """The operands of `a or b` or `a if c else b`, one of which is the value. Else just the node."""
    operator = node.field("operator")
    parts = _parts(node)
    if node.kind() == "conditional_expression":
        parts = [parts[0], parts[-1]]
    elif node.kind() == "ternary_expression":
        parts = parts[1:]
    elif not (operator and operator.text() in ("or", "and", "||", "&&", "??")):
        return [node]
    return [each for part in parts for each in alternatives(bare(part))]
