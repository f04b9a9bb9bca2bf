"""Which function a variable belongs to, and which places write it."""

import re
from functools import lru_cache

from workbench.core.recording.analysis.statements import lines_of, root_of
from workbench.core.recording.calls import File, Place
from workbench.core.syntax.javascript import FUNCTIONS
from workbench.core.syntax.trees import of_kinds

_JS_DECLARATIONS = {"variable_declarator": "name", "catch_clause": "parameter", "for_in_statement": "left"}
_FUNCTIONS = (*FUNCTIONS, "function_definition")
_WORD = re.compile(r"[\w$]+")

Lines = tuple[int, int]


def writers(function: Place, name: str) -> tuple[Place | None, list[Place]]:
    """For the variable that `function` means by this name: its function, and each place that sets it."""
    file = function.file
    setting = [place for place in file.places if name in place.site.names[place.site.kind == "function" :]]
    # Outermost first, as a function's site comes before those of the functions in it.
    functions = [place for place in file.places if place.site.kind == "function"]
    # Python declares what is not a function's own, and JavaScript what is.
    lines = {line for line, words in _declarations(file) if name in words}
    declared = {each for each in functions if _lines_of(each) in lines}
    with_parameter = {place for place in setting if place.site.kind == "function"}
    owners = {place.function for place in setting} - declared if file.is_python else declared | with_parameter
    in_order = [each for each in functions if each in owners]

    def owner_for(user: Place) -> Place | None:
        around = (each for each in reversed(in_order) if _spans(each, user.site.line, user.site.end))
        return user if user in owners else next(around, None)

    owner = owner_for(function)
    return owner, [place for place in setting if owner_for(place.function) is owner]


@lru_cache(maxsize=256)
def shadowing_blocks(file: File, name: str) -> list[range]:
    """The lines of each JavaScript block or loop, inside a function's body, with its own `name`."""
    if file.is_python:
        return []
    found = []
    for node in of_kinds(root_of(file), *_JS_DECLARATIONS):
        names, statement = node.field(_JS_DECLARATIONS[node.kind()]), node.parent()
        if names is None or statement is None or name not in _WORD.findall(names.text()):
            continue
        if node.kind() == "variable_declarator":
            block = statement.parent() if statement.kind() == "lexical_declaration" else None
        else:
            keyword = node.field("kind")
            block = node if node.kind() == "catch_clause" or (keyword and keyword.text() != "var") else None
        if (
            block
            and (outer := block.parent())
            and outer.kind() not in _FUNCTIONS
            and block.kind() != "export_statement"
        ):
            found.append(lines_of(block))
    return found


def _spans(function: Place, first: int, last: int) -> bool:
    return function.site.line <= first and last <= function.site.end


def _lines_of(function: Place) -> Lines:
    """In JavaScript several may start on one line. In Python the parsers differ on where one ends."""
    if function.is_module:
        return 0, 0
    return function.site.line, 0 if function.file.is_python else function.site.end


@lru_cache(maxsize=16)
def _declarations(file: File) -> list[tuple[Lines, set[str]]]:
    """Each one's function, and the words in it."""
    kinds = ("global_statement", "nonlocal_statement") if file.is_python else _JS_DECLARATIONS
    found = []
    for node in of_kinds(root_of(file), *kinds):
        names = node if file.is_python else node.field(_JS_DECLARATIONS[node.kind()])
        if names and (node.kind() != "for_in_statement" or node.field("kind")):
            holder = next((each.range() for each in node.ancestors() if each.kind() in _FUNCTIONS), None)
            lines = (
                (holder.start.line + 1, 0 if file.is_python else holder.end.line + 1) if holder else (0, 0)
            )
            found.append((lines, set(_WORD.findall(names.text()))))
    return found
