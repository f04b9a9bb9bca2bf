"""What a shell line debugs: the compiled program that it ends with, or else all its Python and Node."""

import dataclasses
import glob
import os
import re
import shlex
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.watch.plan import is_glob
from workbench.tools.debugger.backend import Target
from workbench.tools.debugger.launching.targets import from_words

_WRAPPERS = (("env",), ("time",), ("exec",), ("nohup",), ("workbench", "run", "--"))
_HARMLESS = ("echo", "printf", "clear", "true", "sleep", "source", ".", "set")
_TOKEN = re.compile(
    r"""#[^\n]*|\d?>>?&?|&>|&&|\|[|&]|[;|&\n<()]|(?:[^\s'"\\;|&<>()]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+"""
)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
# Only these are filled in: the values are shown with the command, and any other could be a secret.
_FOLDER_VARIABLE = re.compile(r"\$(\{)?(\w*PATH|HOME|PWD)\b(?(1)\})")
# With one of these, Node would wait for another debugger before it loads the watcher.
_WAITS_FOR_DEBUGGER = re.compile(r" --inspect-(?:brk|wait)\b\S*")


def from_line(cwd: Path, line: str) -> Target:
    whole = Target("command", cwd, command=_WAITS_FOR_DEBUGGER.sub("", line.strip()))
    env: dict[str, str] = {}
    # The tokens of the commands that only set variables.
    settings: list[str] = []
    last: tuple[Path, list[str], list[str], dict[str, str]] | None = None
    for tokens in (each for each in _commands(line) if os.path.basename(each[0]) not in _HARMLESS):
        tokens = [_with_folders(each, {**os.environ, **env, "PWD": str(cwd)}) for each in tokens]
        words, assigned = _unwrap(_words(cwd, tokens))
        if words[:1] == ["cd"]:
            cwd = Path(os.path.normpath(cwd / os.path.expanduser(words[1] if words[1:] else "~")))
        elif not words or words[0] == "export":
            env |= assigned | _unwrap(words[1:])[1]
            settings += tokens
        else:
            last = cwd, settings + tokens, words, env | assigned
    if last is None:
        raise WorkbenchError(f"There is no program to debug in: {line}")
    cwd, tokens, words, env = last
    target = from_words(cwd, words)
    if target.kind == "command":
        return whole
    needs_shell = any(map(_needs_shell, tokens))
    if target.kind in ("python", "node"):
        # Its parts are for an isolated Python, and for an adapter that dap.json adds.
        if needs_shell or cwd != whole.cwd or len(_commands(line)) > 1:
            return whole
        return dataclasses.replace(target, env=env if target.is_isolated else {}, command=whole.command)
    if needs_shell:
        raise WorkbenchError(
            f"This needs a shell, for its input or a substitution. Launch the program itself: {line}"
        )
    assignments = "".join(f"{name}={shlex.quote(value)} " for name, value in env.items())
    return dataclasses.replace(target, env=env, command=assignments + target.command)


def _with_folders(token: str, variables: dict[str, str]) -> str:
    """An assignment such as `PATH=$PATH:bin`, with its variables filled in."""
    assignment = _ASSIGNMENT.fullmatch(token)
    if not assignment or "$" not in token or re.search(r"['\\$`]", _FOLDER_VARIABLE.sub("", token)):
        return token
    text = os.path.expanduser(assignment[2])
    value = _FOLDER_VARIABLE.sub(lambda found: variables.get(found[2], ""), text).replace('"', "")
    return f"{assignment[1]}={shlex.quote(value)}"


def _needs_shell(token: str) -> bool:
    """Whether it is redirected input, a subshell, a substitution or a brace expansion."""
    substitutes = re.search(r"[$`]", re.sub(r"'[^']*'|\\.", "", token))
    return token in "<()" or bool(substitutes or re.match(r"""[^'"\\]*\{.*(?:,|\.\.).*\}""", token))


def _commands(line: str) -> list[list[str]]:
    """Each command's tokens, without output redirections and what its output is piped into."""
    commands: list[list[str]] = [[]]
    tokens = (each for each in _TOKEN.findall(line.replace("\\\n", "")) if not each.startswith("#"))
    piped = False
    for token in tokens:
        if token in ("&&", "||", ";", "&", "\n"):
            commands.append([])
            piped = False
        elif token in ("|", "|&"):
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
        elif assignment := _ASSIGNMENT.fullmatch(token):
            words.append(f"{assignment[1]}={os.path.expanduser(assignment[2])}")
        else:
            matches = sorted(glob.glob(token, root_dir=cwd)) if is_glob(token) else []
            words += matches or [os.path.expanduser(token)]
    return words


def _unwrap(words: list[str]) -> tuple[list[str], dict[str, str]]:
    env = {}
    while words:
        named = (re.sub(r"^(?:/usr)?/bin/", "", words[0]), *words[1:])
        wrapper = next((each for each in _WRAPPERS if named[: len(each)] == each), None)
        if assignment := _ASSIGNMENT.fullmatch(words[0]):
            env[assignment[1]] = assignment[2]
            words = words[1:]
        elif wrapper or named[0] == "timeout":
            words = words[len(wrapper) if wrapper else 2 :]
        else:
            break
    return words, env
