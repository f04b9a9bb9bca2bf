"""The shapes of code that decide where, and whether, the rewriting may insert its own."""

import re
from itertools import takewhile

from ast_grep_py import SgNode

from workbench.core.syntax.javascript import FUNCTIONS
from workbench.core.syntax.trees import of_kinds, span
from workbench.core.watch.javascript import outline
from workbench.core.watch.javascript.outline import code_end, named, part, unwrapped

# These run a generator in place of an async function, for an older target.
_ASYNC_HELPERS = re.compile(r"(?:__awaiter|__async|_asyncToGenerator\w*)(?:\.default)?\)?$")


def past_directives(block: SgNode) -> list[SgNode]:
    statements = [each for each in named(block) if each.kind() != "hash_bang_line"]
    while statements and [each.kind() for each in named(statements[0])] == ["string"]:
        if statements[0].kind() != "expression_statement":
            break
        del statements[0]
    return statements


def gap_before(statement: SgNode) -> int:
    """The end of the code before it. That is mostly on another line, so the statement keeps its column."""
    before = statement.prev()
    while before is not None and before.kind() == "comment":
        before = before.prev()
    return span(statement)[0] if before is None or before.kind() == "hash_bang_line" else code_end(before)


def is_counter(write: SgNode) -> bool:
    """Each round of a `for` shows the variables that it declares."""
    loop = write.parent()
    if loop is None or loop.kind() != "for_statement":
        return False
    return outline.written(write).text() in [
        each.text() for each in outline.bound_names(loop.field("initializer"))
    ]


def is_in_callee(node: SgNode) -> bool:
    """V8 quotes a callee when it is not a function, and would quote our code with it."""
    for outer in takewhile(lambda each: each.kind() not in FUNCTIONS, node.ancestors()):
        callee = outer.field("function") or outer.field("constructor")
        if callee and span(node)[1] <= span(callee)[1]:
            return True
        # The arguments of an earlier call in a chain are not quoted.
        if outer.kind() == "arguments":
            break
    return False


def is_inside_expression(write: SgNode) -> bool:
    parent = write.parent()
    return parent is None or parent.kind() != "expression_statement"


def is_definition(value: SgNode) -> bool:
    """Code and imports, whose values would only be noise."""
    return unwrapped(value).kind() in (*FUNCTIONS, "class") or bool(
        re.match(
            r"(?:/\*.*?\*/\s*)?(?:require\([^()]*\)[.\w$]*$|(?:__name|__import\w+)\()|void 0$", value.text()
        )
    )


def async_runner(function: SgNode) -> SgNode | None:
    """The generator that holds the body of an async function which was compiled for an older target."""
    body = part(function, "body")
    statements = named(body) if body.kind() == "statement_block" else []
    returned = named(statements[-1]) if statements and statements[-1].kind() == "return_statement" else [body]
    call = unwrapped(returned[0]) if returned else body
    if call.kind() == "call_expression" and _ASYNC_HELPERS.search(part(call, "function").text()):
        return next(
            (each for each in named(part(call, "arguments")) if each.kind() == "generator_function"), None
        )
    return None


def hoists_twice(body: SgNode) -> bool:
    """Inside our `try`, a function's name may not be declared a second time."""
    declared = [
        part(each, "name").text() for each in named(body) if each.kind().endswith("function_declaration")
    ]
    if not declared or body.kind() != "statement_block":
        return False
    start = span(body)[0]
    own = (
        each
        for each in of_kinds(body, "variable_declaration")
        if span(next(above for above in each.ancestors() if above.kind() in FUNCTIONS))[0] < start
    )
    variables = {name.text() for each in own for name in outline.bound_names(each)}
    return len(set(declared)) < len(declared) or not variables.isdisjoint(declared)


def returns_through_finally(block: SgNode) -> bool:
    return bool(block.find(kind="finally_clause") and block.find(kind="return_statement"))
