"""What a shell line debugs: the compiled program that it ends with, or else all its Python and Node."""

import dataclasses
import glob
import os
import re
import shlex
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.tools.debugger.backend import Target
from workbench.tools.debugger.launching.targets import from_words

_WRAPPERS = (("env",), ("time",), ("exec",), ("nohup",), ("workbench", "run", "--"))
_HARMLESS = ("echo", "printf", "clear", "true", "sleep", "source", ".", "set")
_TOKEN = re.compile(r"""\d?>>?&?|&>|&&|\|\||[;|&\n<()]|(?:[^\s'"\\;|&<>()]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+""")
# With one of these, Node would wait for another debugger before it loads the watcher.
_WAITS_FOR_DEBUGGER = re.compile(r" --inspect-(?:brk|wait)\b\S*")


def from_line(cwd: Path, line: str) -> Target:
    whole = Target("command", cwd, command=_WAITS_FOR_DEBUGGER.sub("", line.strip()))
    env: dict[str, str] = {}
    last: tuple[Path, list[str], list[str], dict[str, str]] | None = None
    for tokens in (each for each in _commands(line) if os.path.basename(each[0]) not in _HARMLESS):
        words, assigned = _unwrap(_words(cwd, tokens))
        if words[:1] == ["cd"]:
            cwd = Path(os.path.normpath(cwd / os.path.expanduser(words[1] if words[1:] else "~")))
        elif not words or words[0] == "export":
            env |= assigned | _unwrap(words[1:])[1]
        else:
            last = cwd, tokens, words, env | assigned
    if last is None:
        raise WorkbenchError(f"There is no program to debug in: {line}")
    cwd, tokens, words, env = last
    target = from_words(cwd, words)
    if target.kind == "command":
        return whole
    if target.kind in ("python", "node"):
        # The rest is for an adapter that dap.json adds.
        alone = cwd == whole.cwd and len(_commands(line)) == 1
        return dataclasses.replace(target, env={}, command=whole.command) if alone else whole
    if any(token in "<()" or re.search(r"[$`]", re.sub(r"'[^']*'|\\.", "", token)) for token in tokens):
        raise WorkbenchError(
            f"This needs a shell, for its input or a substitution. Launch the program itself: {line}"
        )
    assignments = "".join(f"{name}={shlex.quote(value)} " for name, value in env.items())
    return dataclasses.replace(target, env=env, command=assignments + target.command)


def _commands(line: str) -> list[list[str]]:
    """Each command's tokens, without output redirections and what its output is piped into."""
    commands: list[list[str]] = [[]]
    tokens = iter(_TOKEN.findall(line))
    piped = False
    for token in tokens:
        if token in ("&&", "||", ";", "&", "\n"):
            commands.append([])
            piped = False
        elif token == "|":
            piped = commands[-1][:1] not in (["echo"], ["printf"], ["cat"], ["yes"])
            commands[-1] = commands[-1] if piped else ["<"]
        elif re.fullmatch(r"\d?>>?&?|&>", token):
            next(tokens, None)
        elif not piped:
            commands[-1].append(token)
    return [command for command in commands if command]


def _words(cwd: Path, tokens: list[str]) -> list[str]:
    words: list[str] = []
    for token in (each for each in tokens if each not in "<()"):
        if "'" in token or '"' in token or "\\" in token:
            words += shlex.split(token)
        else:
            matches = sorted(glob.glob(token, root_dir=cwd)) if "*" in token else []
            words += matches or [os.path.expanduser(token)]
    return words


def _unwrap(words: list[str]) -> tuple[list[str], dict[str, str]]:
    env = {}
    while words:
        wrapper = next((each for each in _WRAPPERS if tuple(words[: len(each)]) == each), None)
        if assignment := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", words[0], re.DOTALL):
            env[assignment[1]] = assignment[2]
            words = words[1:]
        elif wrapper or words[0] == "timeout":
            words = words[len(wrapper) if wrapper else 2 :]
        else:
            break
    return words, env
