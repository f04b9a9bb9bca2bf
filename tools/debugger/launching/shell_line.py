"""What a shell line debugs: the compiled program that it ends with, or else all its Python and Node."""

import dataclasses
import os
import re
import shlex
from pathlib import Path

from ast_grep_py import SgNode

from workbench.core.errors import WorkbenchError
from workbench.core.permissions.commands import unquoted
from workbench.core.syntax import languages, trees
from workbench.tools.debugger.backend import Target
from workbench.tools.debugger.launching.lead_in import REPORT
from workbench.tools.debugger.launching.targets import OUT_OF_REACH, from_words, unwrapped

_HARMLESS = ("echo", "printf", "clear", "true", "sleep", "source", ".", "set", "exit")
_FEEDERS = ("echo", "printf", "cat", "yes")
_PLAIN = ("program", "list", "pipeline", "redirected_statement")
# With one of these, Node would wait for another debugger before it loads the watcher.
_WAITS_FOR_DEBUGGER = re.compile(r" --inspect-(?:brk|wait)\b\S*")


def from_line(cwd: Path, line: str) -> Target:
    """Nothing is run or expanded here. A target with a `lead_in` gets its true arguments from that."""
    line = _WAITS_FOR_DEBUGGER.sub("", line.strip())
    whole = Target("command", cwd, command=line)
    *earlier, (node, folder, words) = _programs(cwd, line)
    if shlex.join(words) == line:
        return from_words(cwd, words)
    if earlier and words[0] in OUT_OF_REACH:
        return whole
    # Go's packages would be looked for, and may still be a pattern or a variable.
    target = from_words(folder, words[:2] if words[0] == "go" else words)
    if target.kind == "command":
        is_yet_to_be_built = earlier and words[0].startswith("./") and not (folder / words[0]).exists()
        if not is_yet_to_be_built:
            return whole
    elif target.is_watched and node.text() != line:
        return whole
    if not _stands_free(node):
        if target.is_watched or target.is_isolated:
            return whole
        raise WorkbenchError(
            "A compiled program cannot be debugged with redirected input, or inside a loop, a condition or "
            f"a subshell. Launch the program itself: {line}"
        )
    start, end = trees.span(node.field("name") or node)[0], trees.span(node)[1]
    lead_in = " ".join([f"{line[:start]}{REPORT} {line[start:end]}", *_words_after_redirects(node)])
    return dataclasses.replace(target, cwd=cwd, command=line, lead_in=lead_in)


def _programs(folder: Path, line: str) -> list[tuple[SgNode, Path, list[str]]]:
    programs = []
    for node in _commands(trees.parse(line, languages.named("bash"))):
        words = unwrapped(_words(node))[0]
        if words[:1] == ["cd"]:
            folder = Path(os.path.normpath(folder / os.path.expanduser(words[-1] if words[1:] else "~")))
        elif words and os.path.basename(words[0]) not in _HARMLESS:
            programs.append((node, folder, words))
    if not programs:
        raise WorkbenchError(f"There is no program to debug in: {line}")
    return programs


def _commands(node: SgNode) -> list[SgNode]:
    """In order, without those in a substitution and those that only filter another's output."""
    if node.kind() == "command":
        return [node]
    if node.kind().endswith(("substitution", "function_definition", "_redirect")):
        return []
    parts = [_commands(child) for child in trees.named_children(node)]
    if node.kind() == "pipeline":
        while parts[1:] and parts[0] and _words(parts[0][-1])[0] in _FEEDERS:
            parts[:2] = [parts[0] + parts[1]]
        del parts[1:]
    return [command for part in parts for command in part]


def _words(command: SgNode) -> list[str]:
    parts = [*command.field_children("name"), *command.field_children("argument")]
    return [unquoted(part.text()) for part in parts] or [""]


def _redirects(command: SgNode) -> list[SgNode]:
    """The grammar hangs the redirects of a list's last command on the whole list."""
    found, node = [], command
    while True:
        found += node.field_children("redirect")
        parent = node.parent()
        if parent is None or (node.next() and parent.kind() != "redirected_statement"):
            return found
        node = parent


def _words_after_redirects(command: SgNode) -> list[str]:
    later = (each for each in _redirects(command) if trees.span(each)[0] >= trees.span(command)[1])
    return [word.text() for each in later for word in each.field_children("destination")[1:]]


def _stands_free(command: SgNode) -> bool:
    """Whether it runs once, and reads the terminal."""
    around = command.ancestors()
    is_fed = any(
        each.prev() and (parent := each.parent()) and parent.kind() == "pipeline"
        for each in (command, *around)
    )
    reads = any(re.match(r"\d*<", each.text()) for each in _redirects(command))
    return not is_fed and not reads and all(each.kind() in _PLAIN for each in around)
