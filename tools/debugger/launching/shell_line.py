"""Finding the one program to debug in a shell line. Nothing in the line is given to a shell."""

import dataclasses
import glob
import json
import os
import re
import shlex
from pathlib import Path

from workbench.core.config.settings import read_config_text
from workbench.core.errors import WorkbenchError
from workbench.tools.debugger.backend import Target
from workbench.tools.debugger.launching.targets import from_words

_WRAPPERS = (
    ("env",),
    ("time",),
    ("exec",),
    ("nohup",),
    ("uv", "run"),
    ("poetry", "run"),
    ("workbench", "run", "--"),
)
_HARMLESS = ("echo", "printf", "clear", "true", "sleep", "source", ".", "set")
_NO_ADAPTER = ("make", "cargo", "bash", "sh", "zsh", "docker", "ssh", "java", "ruby", "perl")
_TOKEN = re.compile(r"""\d?>>?&?|&>|&&|\|\||[;|&\n<()]|(?:[^\s'"\\;|&<>()]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+""")
_SCRIPT_DEPTH = 4


def from_line(cwd: Path, line: str, depth: int = 0) -> Target:
    """The line's last program. Earlier ones, such as a build, are not run again."""
    env: dict[str, str] = {}
    chosen: tuple[Path, list[str], dict[str, str]] | None = None
    for tokens in _commands(line):
        if os.path.basename(tokens[0]) in _HARMLESS:
            continue
        words, assigned = _unwrap(_words(cwd, tokens, line))
        if words[:1] == ["cd"]:
            cwd = Path(os.path.normpath(cwd / os.path.expanduser(words[1] if words[1:] else "~")))
        elif not words or words[0] == "export":
            env |= assigned | _unwrap(words[1:])[1]
        else:
            chosen = cwd, words, env | assigned
    if chosen is None:
        raise WorkbenchError(f"There is no program to debug in: {line}")
    cwd, words, env = chosen
    if words[0] in ("npm", "pnpm", "yarn") and depth < _SCRIPT_DEPTH:
        target = from_line(cwd, _package_script(cwd, words), depth + 1)
    elif words[0] in _NO_ADAPTER:
        raise WorkbenchError(f"The debugger cannot see through {words[0]}. Launch the program that it runs.")
    else:
        target = from_words(cwd, words)
    assignments = "".join(f"{name}={shlex.quote(value)} " for name, value in env.items())
    return dataclasses.replace(target, env=env | target.env, command=assignments + target.command)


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
            if commands[-1][:1] in (["echo"], ["printf"], ["cat"], ["yes"]):
                commands[-1] = ["<"]
            piped = True
        elif re.fullmatch(r"\d?>>?&?|&>", token):
            next(tokens, None)
        elif not piped:
            commands[-1].append(token)
    return [command for command in commands if command]


def _words(cwd: Path, tokens: list[str], line: str) -> list[str]:
    words: list[str] = []
    for token in tokens:
        if token in ("<", "(", ")") or re.search(r"[$`]", re.sub(r"'[^']*'|\\.", "", token)):
            raise WorkbenchError(
                f"This needs a shell, for its input or a substitution. Launch the program itself: {line}"
            )
        if "'" in token or '"' in token or "\\" in token:
            words += shlex.split(token)
        else:
            words += sorted(glob.glob(token, root_dir=cwd) if "*" in token else []) or [
                os.path.expanduser(token)
            ]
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


def _package_script(cwd: Path, words: list[str]) -> str:
    rest = [word for word in words[1:] if word not in ("run", "--", "-s", "--silent")]
    try:
        script = json.loads(read_config_text(cwd / "package.json"))["scripts"][rest[0]]
    except (ValueError, LookupError, TypeError):
        raise WorkbenchError(f"package.json in {cwd} has no script for: {shlex.join(words)}") from None
    return f"{script} {shlex.join(rest[1:])}"
