"""Matching shell lines against allowed command prefixes. Whatever is not plainly simple does not match."""

import re
import shlex
from collections.abc import Iterable

_TOKEN = re.compile(
    r"""(?P<space>[ \t]+)
      | (?P<harmless>(?:2>&1|[12]?>[ ]?/dev/null)(?=[ \t;|\n]|&&|\Z))
      | (?P<separator>&&|\|\||[;|\n])
      | (?P<word>(?:[\w@%+=:,./*?\[\]~^-] | '[^']*' | "(?:[^"$`\\]|\\[^\n])*" | \\[^\n])+)""",
    re.VERBOSE,
)
# After one of these, the next word is the real command, so "always" must cover that word too.
_LAUNCHERS = frozenset({"-m", "run", "exec", "npx", "uvx", "sudo", "env", "time", "xargs", "nohup"})
_INTERPRETER = re.compile(r"(python[\d.]*|node|deno|bun|ruby|perl|php|bash|sh|zsh|fish)$")


def simple_commands(line: str) -> list[list[str]] | None:
    """The words of each command in a line, or None if it expands, redirects or nests anything."""
    commands: list[list[str]] = [[]]
    position = 0
    while position < len(line):
        token = _TOKEN.match(line, position)
        if token is None:
            return None
        if token.lastgroup == "separator":
            commands.append([])
        elif token.lastgroup == "word":
            commands[-1].append("".join(shlex.split(token[0])))
        position = token.end()
    return [words for words in commands if words] or None


def _starts_with(words: list[str], prefix: str) -> bool:
    wanted = simple_commands(prefix)
    return wanted is not None and len(wanted) == 1 and words[: len(wanted[0])] == wanted[0]


def is_allowed(line: str, prefixes: Iterable[str]) -> bool:
    commands, prefixes = simple_commands(line), list(prefixes)
    return commands is not None and all(any(_starts_with(c, p) for p in prefixes) for c in commands)


def suggest_prefixes(line: str) -> list[str]:
    """What "always" would cover for this line: each program, with its subcommand or script."""
    prefixes = []
    for words in simple_commands(line) or ():
        length = 1
        while length < len(words) and (
            words[length - 1] in _LAUNCHERS
            or "=" in words[length - 1]
            or words[length] == "-m"
            or _INTERPRETER.search(words[length - 1])
            or (length == 1 and re.fullmatch("[a-z][a-z-]*", words[1]))
        ):
            length += 1
        # `python -c` or `git -C` alone would cover anything at all.
        ends_open = words[length - 1].startswith("-") or (length == 1 and words[0] in ("git", "rm", "find"))
        prefixes.append(shlex.join(words if ends_open else words[:length]))
    return list(dict.fromkeys(prefixes))
