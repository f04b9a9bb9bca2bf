"""What a shell line debugs: the compiled program that it ends with, or else all its Python and Node."""

import dataclasses
import os
import re
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ast_grep_py import SgNode

from workbench.core.errors import WorkbenchError
from workbench.core.permissions.commands import unquoted
from workbench.core.plaintext import one_line
from workbench.core.syntax import languages, trees
from workbench.core.watch.plan import language_of
from workbench.tools.debugger.backend import SplitLine, Target
from workbench.tools.debugger.launching.targets import OUT_OF_REACH, from_words, located, unwrapped

_HARMLESS = ("echo", "printf", "clear", "true", "sleep", "source", ".", "set", "exit")
_FEEDERS = ("echo", "printf", "cat", "yes")
_PLAIN = ("program", "list", "pipeline", "redirected_statement")
# With one of these, Node would wait for another debugger before it loads the watcher.
_WAITS_FOR_DEBUGGER = re.compile(r" --inspect-(?:brk|wait)\b\S*")


class _Program(NamedTuple):
    node: SgNode
    folder: Path
    words: list[str]

    @property
    def may_be_path(self) -> bool:
        return "/" in self.words[0] or "$" in self.words[0]

    @property
    def may_be_compiled(self) -> bool:
        return self.may_be_path or self.words[0] in ("go", "cargo")


def from_line(cwd: Path, line: str, files: Collection[Path] = (), failure: str = "") -> Target:
    """Nothing is run or expanded here. A target with a `line` gets its true arguments from `LeadIn`.

    Of several programs, it takes the one that `failure` ends by naming, or one that suits the `files` in
    which it should stop.
    """
    line = _WAITS_FOR_DEBUGGER.sub("", line.strip())
    whole = Target("command", cwd, command=line)
    programs = _programs(cwd, line)
    if shlex.join(programs[0].words) == line:
        return from_words(cwd, programs[0].words)
    in_scripts = bool(files) and all(map(language_of, files))
    named = [each for each in programs if failure.endswith(each.node.text())]
    compiled = [each for each in programs if files and not in_scripts and each.may_be_compiled]
    node, folder, words = chosen = (named or compiled or programs)[-1]
    if programs[1:] and words[0] in OUT_OF_REACH:
        return whole
    # Go's packages would be looked for, and may still be a pattern or a variable.
    target = from_words(folder, words[:2] if words[0] == "go" else words)
    if target.kind == "command":
        # The line may build it, or name it through a variable.
        if in_scripts or not chosen.may_be_path or located(folder, words[0]).exists():
            return whole
    elif not target.is_isolated and (node.text() != line if target.is_watched else in_scripts):
        return whole
    if not _stands_free(node):
        if target.is_watched or target.is_isolated:
            return whole
        raise WorkbenchError(
            f"The debugger cannot start `{words[0]}` with redirected input, or inside a loop, a condition or "
            "a subshell. Launch the program without that; `terminal` send gives it input."
        )
    return dataclasses.replace(target, cwd=cwd, command=line, line=_split(line, node))


def _split(line: str, command: SgNode) -> SplitLine:
    start, end = trees.span(command.field("name") or command)[0], trees.span(command)[1]
    before, after = line[:start], line[end:]
    left_out = []
    if not re.fullmatch(r"(?:\s*2>&1)?\s*(?:#.*)?", after):
        left_out.append(f"What follows the program in the line is not carried out: `{one_line(after, 80)}`.")
    if found := re.search(r"(?:^|[;&\n]) *(ulimit|umask|unset) ", before):
        left_out.append(f"The line's `{found[1]}` does not reach the program.")
    words = " ".join([line[start:end], *_words_after_redirects(command)])
    return SplitLine(before, words, after, " ".join(left_out))


def _programs(folder: Path, line: str) -> list[_Program]:
    programs = []
    for node in _commands(trees.parse(line, languages.named("bash"))):
        words = unwrapped(_words(node))[0]
        if words[:1] == ["cd"]:
            folder = Path(os.path.normpath(located(folder, words[-1] if words[1:] else "~")))
        elif words and os.path.basename(words[0]) not in _HARMLESS:
            programs.append(_Program(node, folder, words))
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
    reads = reads or bool(command.find(kind="process_substitution"))
    return not is_fed and not reads and all(each.kind() in _PLAIN for each in around)
