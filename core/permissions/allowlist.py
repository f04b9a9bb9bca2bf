"""Matching shell lines against allowed command prefixes. Whatever is not plainly simple does not match."""

import re
import shlex

_TOKEN = re.compile(
    r"""(?P<space>[ \t]+)
      | (?P<harmless>(?:2>&1|[12]?>[ ]?/dev/null)(?=[ \t;|\n]|&&|\Z))
      | (?P<separator>&&|\|\||[;|\n])
      | (?P<word>(?:[\w@%+=:,./*?\[\]~^-] | '[^']*' | "(?:[^"$`\\]|\\[^\n])*" | \\[^\n])+)""",
    re.VERBOSE,
)


def simple_commands(line: str) -> list[list[str]] | None:
    """The words of each command in a line, or None if it expands, redirects or nests anything."""
    commands = _quoted_words(line)
    return commands and [["".join(shlex.split(word)) for word in words] for words in commands]


def written_commands(line: str) -> list[str] | None:
    """The same commands as they were written, with one space between words."""
    commands = _quoted_words(line)
    return [" ".join(words) for words in commands] if commands else None


def _quoted_words(line: str) -> list[list[str]] | None:
    commands: list[list[str]] = [[]]
    position = 0
    while position < len(line):
        token = _TOKEN.match(line, position)
        if token is None:
            return None
        if token.lastgroup == "separator":
            commands.append([])
        elif token.lastgroup == "word":
            commands[-1].append(token[0])
        position = token.end()
    return [words for words in commands if words] or None


def starts_with(words: list[str], prefix: str) -> bool:
    wanted = simple_commands(prefix)
    return wanted is not None and len(wanted) == 1 and words[: len(wanted[0])] == wanted[0]
