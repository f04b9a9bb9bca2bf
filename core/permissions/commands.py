"""The commands inside a shell line, as deny and ask rules see them: nested ones and wrapped ones too."""

import os
import re
import shlex
from collections.abc import Iterator

from workbench.core.errors import WorkbenchError
from workbench.core.syntax import languages, trees

# Each runs a command that starts at one of its later words.
_WRAPPERS = frozenset(
    {"timeout", "time", "nice", "ionice", "nohup", "stdbuf", "env", "command", "builtin", "exec"}
    | {"sudo", "doas", "xargs", "setsid", "watch", "npx", "uv", "uvx", "poetry"}
)
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "eval"})
_VIEWERS = frozenset(
    {"cat", "head", "tail", "less", "more", "nl", "tac", "bat", "sed", "awk", "cut", "sort", "diff", "grep"}
    | {"rg", "xxd", "od", "strings", "base64", "cp", "source", "."}
)
_DEEPEST_SHELL = 4


def every_command(line: str, depth: int = 0) -> Iterator[list[str]]:
    """The words of each command that the line could run, without quotes or leading assignments."""
    for node in trees.parse(line, languages.named("bash")).find_all(kind="command"):
        parts = [part for part in node.children() if not part.kind().endswith(("assignment", "redirect"))]
        words = [unquoted(part.text()) for part in parts]
        wrapped = words and os.path.basename(words[0]) in _WRAPPERS
        for start in range(len(words)) if wrapped else range(len(words[:1])):
            program, arguments = os.path.basename(words[start]), words[start + 1 :]
            yield [words[start], *arguments]
            if program != words[start]:
                yield [program, *arguments]
            if program == "git":
                yield ["git", *_without_git_options(arguments)]
            if program in _SHELLS:
                if depth == _DEEPEST_SHELL:
                    raise WorkbenchError(
                        f"The user's rules cannot be checked through more than {_DEEPEST_SHELL} shells "
                        "inside each other, so nothing was run. Write the command more plainly."
                    )
                script = " ".join(word for word in arguments if not word.startswith("-"))
                yield from every_command(script, depth + 1)


def named_files(line: str) -> Iterator[tuple[str, bool]]:
    """The words that plainly name a file to show or to write, and whether it is written."""
    for words in every_command(line):
        if words[0] in _VIEWERS:
            yield from ((word, False) for word in words[1:] if not word.startswith("-"))
    for node in trees.parse(line, languages.named("bash")).find_all(kind="file_redirect"):
        if target := node.field("destination"):
            yield unquoted(target.text()), ">" in node.text()


def unquoted(word: str) -> str:
    try:
        return "".join(shlex.split(word))
    except ValueError:
        return word


def _without_git_options(arguments: list[str]) -> list[str]:
    """`git -C app push` is a `git push`."""
    while arguments and arguments[0].startswith("-"):
        takes_value = re.fullmatch("-[Cc]|--git-dir|--work-tree", arguments[0])
        arguments = arguments[2:] if takes_value else arguments[1:]
    return arguments
