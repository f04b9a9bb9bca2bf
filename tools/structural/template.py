"""Filling in a rewrite's metavariables from one match, as a person would write it."""

import re
from dataclasses import dataclass

from ast_grep_py import SgNode

from workbench.core.syntax import trees
from workbench.core.syntax.languages import Language
from workbench.tools.structural import indentation, parentheses
from workbench.tools.structural.extent import captured
from workbench.tools.structural.pattern import METAVARIABLE, fragments

# Between these, an expression stands alone, and parentheses around it add nothing.
_OPENS = re.compile(r"(^|[(\[,:]|[^=!<>]=|\breturn|\$\{)\s*$")
_CLOSES = re.compile(r"\s*($|[)\]},;])|[ \t]*\n")


@dataclass
class _Slot:
    """One captured node in the filled text."""

    start: int
    end: int
    kind: str


@dataclass(frozen=True)
class Filled:
    text: str
    # That of the one node which the text is, if it is one.
    kind: str


def fill(
    template: str, match: SgNode, names: set[str], source: str, start: int, language: Language
) -> Filled:
    """`start` is where in `source` the result will go."""
    margin = indentation.indent_at(source, start)
    template = re.sub(r"\n(?=[^\n])", "\n" + margin, template)
    # The margin is there while filling, so that the first line has its indentation like any other.
    text, slots, rest = margin, [], template
    while found := next(
        (each for each in METAVARIABLE.finditer(rest) if (each[1] or each[2]) in names), None
    ):
        text, rest = text + rest[: found.start()], rest[found.end() :]
        nodes = captured(match, found[1] or found[2])
        if not nodes:
            text, rest = _without_separator(text, rest)
        elif found[1]:
            text, rest = _with_list(text, rest, nodes, source)
            if len(nodes) == 1 and text.endswith(code := nodes[0].text()):
                end = len(text) - len(margin)
                slots.append(_Slot(end - len(code), end, nodes[0].kind()))
        else:
            node = (
                parentheses.ungrouped(nodes[0]) if _OPENS.search(text) and _CLOSES.match(rest) else nodes[0]
            )
            code = _moved([node], source, text, hanging=True)
            slots.append(_Slot(len(text) - len(margin), len(text) - len(margin) + len(code), node.kind()))
            text += code
    return _grouped((text + rest)[len(margin) :], slots, language)


def _moved(nodes: list[SgNode], source: str, text: str, hanging: bool = False) -> str:
    start, end = trees.span(nodes[0])[0], trees.span(nodes[-1])[1]
    old = indentation.indent_at(source, start)
    if hanging and "\n" in source[start:end] and not re.search(r"\n[ \t]*\Z", text):
        before = source[: start - len(old)]
        last_line = source[start:end].rpartition("\n")[2].lstrip()
        if (
            before.endswith("\n")
            and nodes[0].kind().startswith(("binary", "boolean"))
            and last_line[0] not in ")]}"
        ):
            # An operation that had lines of its own now continues another, and stays a step deeper than it.
            old = indentation.indent_at(source, len(before.rstrip()))
    return indentation.shifted(source, start, end, nodes, old, indentation.indent_at(text, len(text)))


def _without_separator(text: str, rest: str) -> tuple[str, str]:
    """An empty `$$$XS` takes its comma or its line with it."""
    if rest.lstrip().startswith(","):
        return text, rest.lstrip()[1:].lstrip()
    if text.rstrip().endswith(","):
        return text.rstrip()[:-1], rest
    return (text.rstrip() if "\n" in text and rest.startswith("\n") else text), rest


def _with_list(text: str, rest: str, nodes: list[SgNode], source: str) -> tuple[str, str]:
    """A list that stood on lines of its own stays on them."""
    start, end = trees.span(nodes[0])[0], trees.span(nodes[-1])[1]
    own = indentation.indent_at(source, start)
    before = source[: start - len(own)]
    if before.endswith("\n") and text.rstrip(" ").endswith(("(", "[", "{", ",", ":")):
        margin = indentation.indent_at(text, len(text))
        step = own.removeprefix(indentation.indent_at(source, len(before.rstrip())))
        text = f"{text.rstrip(' ')}\n{margin}{step}"
        if re.match(r" *[)\]}]", rest) and re.match(r"[ \t,]*\n", source[end : end + 200]):
            rest = f"\n{margin}{rest.lstrip(' ')}"
    if len(nodes) > 1 and nodes[-1].text() == "," and rest.lstrip().startswith(","):
        nodes = nodes[:-1]
    if _runs_to_the_line_end(nodes[-1]) and rest.partition("\n")[0].strip():
        if rest.lstrip().startswith(",") and nodes[-2:-1] and nodes[-2].text() == ",":
            rest = rest.lstrip()[1:]
        closes = re.match(r" *[)\]}]", rest)
        indent = indentation.indent_at(source, end + 1 if closes else end)
        rest = f"\n{indent}{rest.lstrip(' ')}"
    return text + _moved(nodes, source, text), rest


def _runs_to_the_line_end(node: SgNode) -> bool:
    return "comment" in node.kind() and not node.text().startswith("/*")


def _grouped(text: str, slots: list[_Slot], language: Language) -> Filled:
    """Puts parentheses around each capture that comes apart, then drops those that others made idle."""
    loose = _loose(text, slots, [], language)
    needed = [slot for slot in loose if _can_be_grouped(text, slot, loose, language)]
    if len(needed) > 1:
        for slot in list(needed):
            others = [each for each in needed if each is not slot]
            if not _loose(text, [slot], others, language):
                needed = others
    text = _wrapped(text, needed)
    nodes = (each.node for each in fragments(text, language) if each.node) if text else iter(())
    kinds = (node.kind() for node in nodes if node.kind() != "statement_block")
    return Filled(text, next(kinds, ""))


def _wrapped(text: str, slots: list[_Slot]) -> str:
    for slot in reversed(slots):
        text = f"{text[: slot.start]}({text[slot.start : slot.end]}){text[slot.end :]}"
    return text


def _span_among(slot: _Slot, wrapped: list[_Slot], offset: int) -> trees.Span:
    shift = offset + 2 * sum(each.start < slot.start for each in wrapped)
    return slot.start + shift, slot.end + shift + (2 if slot in wrapped else 0)


def _loose(text: str, slots: list[_Slot], wrapped: list[_Slot], language: Language) -> list[_Slot]:
    loose = [slot for slot in slots if not text[slot.start : slot.end].isidentifier()]
    if loose and (parsed := next(fragments(_wrapped(text, wrapped), language), None)):
        return [
            slot
            for slot in loose
            if not parentheses.holds_together(
                parsed.root, *_span_among(slot, wrapped, parsed.offset), language, slot.kind
            )
        ]
    return loose


def _can_be_grouped(text: str, slot: _Slot, loose: list[_Slot], language: Language) -> bool:
    for wrapped in (loose, [slot]):
        if parsed := next(fragments(_wrapped(text, wrapped), language), None):
            return parentheses.is_grouped(parsed.root, *_span_among(slot, wrapped, parsed.offset))
    return False
