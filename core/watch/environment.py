"""The variables that bring the watcher into a command's processes, and keeping them there."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from workbench.core.syntax import languages, trees

INSIDE = Path(__file__).resolve().with_name("inside")
FOLDER_VARIABLE = "WORKBENCH_WATCH"
# Each variable, what we put first in it, and what separates that from the rest.
VARIABLES = (
    ("PYTHONPATH", str(INSIDE / "python"), ":"),
    ("NODE_OPTIONS", f"--require {json.dumps(str(INSIDE / 'node/watcher.cjs'), ensure_ascii=False)}", " "),
)
_PROGRAMS = {"PYTHONPATH": ("python", "python3", "pytest"), "NODE_OPTIONS": ("node",)}
_RECIPES = ("Makefile", "makefile", "GNUmakefile", "justfile", "Justfile", "package.json", "Taskfile.yml")
# The shell's grammar takes their assignments for plain words.
_SETTERS = re.compile(r"(?:\w+=\S* +)*(?:time|(?:npx |timeout \S+ |nice )?(?:cross-)?env)\b")
_RECIPE_BYTES = 1 << 20

# It takes itself off PATH and runs the real program, so a version manager's own shims still work.
_SHIM = """#!/bin/sh
case "${name}" in *{ours}*) ;; *) export {name}={ours}"${{{name}:+{separator}${name}}}" ;; esac
rest=":$PATH:"
while case "$rest" in *:{folder}:*) ;; *) false ;; esac; do
    rest="${{rest%%:{folder}:*}}:${{rest#*:{folder}:}}"
done
rest="${{rest#:}}"
program=$(PATH="${{rest%:}}" command -v {program}) || {{ echo "{program}: command not found" >&2; exit 127; }}
case "$program" in */shims/*) PATH="${{rest%:}}" ;; esac
exec "$program" "$@"
"""


def variables(folder: Path, command: str, cwd: Path, inherited: Mapping[str, str]) -> dict[str, str]:
    """What to add to the environment. The program's own values follow ours, and keep working."""
    added = {FOLDER_VARIABLE: str(folder)}
    for name, ours, separator in VARIABLES:
        theirs = inherited.get(name, "")
        added[name] = theirs if ours in theirs else separator.join(filter(None, (ours, theirs)))
    path = inherited.get("PATH", os.defpath)
    if _write_shims(folder / "bin", _recipes(command, cwd), path):
        added["PATH"] = f"{folder / 'bin'}:{path}"
    return added


def _recipes(command: str, cwd: Path) -> str:
    """The text of the scripts that the command may run."""
    folders = [cwd, *(cwd / name for name in re.findall(r"(?:\bcd|-C|--prefix)\s+([\w./-]+)", command))]
    names = [*_RECIPES, *re.findall(r"[\w./-]+", command)[:50]]
    texts = []
    for path in (folder / name for folder in folders for name in names):
        try:
            if path.is_file() and path.stat().st_size < _RECIPE_BYTES:
                text = path.read_text(encoding="latin-1")
                if path.name in _RECIPES or path.suffix == ".sh" or re.match(r"#!.*sh\b", text):
                    texts.append(text)
        except OSError:
            continue
    return "\n".join(texts)


def _write_shims(folder: Path, recipes: str, path: str) -> bool:
    """A recipe that sets one of our variables would drop the watcher. A stand-in on PATH puts it back."""
    for name, ours, separator in VARIABLES:
        if re.search(rf"\b{name}\s*:?=", recipes):
            for program in (each for each in _PROGRAMS[name] if shutil.which(each, path=path)):
                folder.mkdir(exist_ok=True)
                words = {"ours": shlex.quote(ours), "folder": '"${0%/*}"', "separator": separator}
                (folder / program).write_text(_SHIM.format(name=name, program=program, **words))
                (folder / program).chmod(0o700)
    return folder.is_dir()


def keeping_watcher(command: str) -> str:
    """A shell line in which `PYTHONPATH=src pytest` adds to our value instead of replacing it."""
    if not any(f"{name}=" in command for name, _, _ in VARIABLES):
        return command
    root = trees.parse(command, languages.named("bash"))
    edits = []
    for name, ours, separator in VARIABLES:
        for node in trees.of_kinds(root, "variable_assignment", "word"):
            owner = next((each for each in node.ancestors() if each.kind() == "command"), None)
            to_env = node.kind() == "word" and owner is not None and _SETTERS.match(owner.text())
            if node.text().startswith(f"{name}=") and (node.kind() != "word" or to_env):
                rest = node.text()[len(name) + 1 :]
                after = trees.span(node)[1]
                has_value = rest or command[after : after + 1].strip()
                edits.append(
                    (
                        trees.span(node)[0] + len(name) + 1,
                        shlex.quote(ours + separator if has_value else ours),
                    )
                )
    for offset, text in sorted(edits, reverse=True):
        command = command[:offset] + text + command[offset:]
    return command
