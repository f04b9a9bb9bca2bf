"""Working out what to debug from a file, a module or a command's words."""

import dataclasses
import itertools
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from workbench.core.config.reading import read_config_text
from workbench.core.errors import WorkbenchError
from workbench.core.processes.project_environment import project_path, project_python
from workbench.core.sandbox.current import current_sandbox
from workbench.core.syntax.languages import suffixes
from workbench.core.watch.plan import language_of
from workbench.tools.debugger.backend import Target
from workbench.tools.debugger.launching.binaries import is_go_binary

COMPILERS = {
    ".c": ("cc", "-g", "-O0", "{program}", "-o", "{output}", "-lm"),
    **dict.fromkeys((".cc", ".cpp", ".cxx"), ("c++", "-g", "-O0", "{program}", "-o", "{output}")),
    ".rs": ("rustc", "-g", "--edition=2021", "{program}", "-o", "{output}"),
}
PYTHON = re.compile(r"(?:python|pypy)[\d.]*t?", re.IGNORECASE)
_EXECUTABLE_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_JAVA = re.compile(r"java|kotlin|mvnw?|gradlew?|.*\.(?:java|jar|class|kt)")
OUT_OF_REACH = ("docker", "podman", "kubectl", "ssh")
# Words that only start the program after them, with their own options.
_WRAPPER = re.compile(
    r"(?:(?:/usr)?/bin/)?(?:env|time(?: -p)?|exec|nohup|workbench run --|nice(?: -n \S+)?"
    r"|stdbuf(?: -[ioe]\S+)+|timeout(?: -[ks] \S+| -\S+)* \S+)(?= )(?! -)"
)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_GO_TEST_FLAGS = re.compile(r"--?(run|skip|bench|count|timeout|parallel|v|short|failfast)(=.*)?")
_GO_SWITCHES = ("v", "short", "failfast")


def from_request(cwd: Path, program: str | None, module: str | None, args: Sequence[str]) -> Target:
    """A file or a module, which is no command until we have found what runs it."""
    if module:
        starts = {"node:test": ["node", "--test"], "go test": ["go", "test"]}
        python = _pytest_python(cwd) if module == "pytest" else _python_for(cwd)
        return from_words(cwd, [*starts.get(module, [python, "-m", module]), *filter(None, [program]), *args])
    if not program:
        raise WorkbenchError("launch needs a program, a module, or the seq of an event to replay.")
    return from_words(cwd, with_interpreter(cwd, [program, *args]))


def located(cwd: Path, name: str = "") -> Path:
    """The path that a command means, under a name that holds both inside the sandbox and here."""
    path, sandbox = cwd / os.path.expanduser(name), current_sandbox()
    return sandbox.shared_name(path) if sandbox else path


def with_interpreter(cwd: Path, words: list[str]) -> list[str]:
    first, *rest = words
    path = located(cwd, first)
    if first == "pytest" or ".py::" in first:
        return [_pytest_python(cwd), "-m", "pytest", *(rest if first == "pytest" else words)]
    if not path.exists():
        if not shutil.which(first, path=project_path(cwd)) and not _JAVA.fullmatch(first):
            raise WorkbenchError(f"There is no program {first!r} in {cwd} or on PATH.")
        return words
    if path.is_dir() and not (path / "__main__.py").exists():
        # `go test` and `cargo run` are commands, even beside a folder of that name.
        return words if rest[:1] in (["run"], ["test"]) else [os.path.join(".", first), *rest]
    language = "python" if path.is_dir() else language_of(path)
    if language == "python":
        if re.fullmatch(r"test_.*\.py|.*_test\.py", path.name) and "__main__" not in read_config_text(path):
            return [_pytest_python(cwd), "-m", "pytest", *words]
        return [(path.suffix != ".py" and _shebang_python(path)) or _python_for(cwd), *words]
    if language == "node":
        is_typescript = path.suffix in suffixes("typescript", "tsx")
        node = "tsx" if is_typescript and shutil.which("tsx", path=project_path(cwd)) else "node"
        testing = any(word.startswith("--test") for word in rest) and "test" in first
        return [node, "--test", *rest, first] if testing else [node, *words]
    if path.suffix == ".sh" and not os.access(path, os.X_OK):
        return ["bash", *words]
    return [first if "/" in first else f"./{first}", *rest]


def unwrapped(words: list[str]) -> tuple[list[str], dict[str, str]]:
    """The words from the program on, and the variables that those before it set."""
    env = {}
    while words:
        if assignment := _ASSIGNMENT.fullmatch(words[0]):
            env[assignment[1]] = assignment[2]
            words = words[1:]
        elif wrapper := _WRAPPER.match(" ".join(words)):
            words = words[len(wrapper[0].split(" ")) :]
        else:
            break
    return words, env


def from_words(cwd: Path, words: Sequence[str]) -> Target:
    first, *rest = words
    name, path = os.path.basename(first), located(cwd, first)
    command = Target("command", cwd, command=shlex.join(words))
    if _JAVA.fullmatch(name):
        raise WorkbenchError(
            "The debugger has no adapter for Java. Use debug_probe for its values, "
            "and terminal stacks to see where it is."
        )
    if name in OUT_OF_REACH:
        raise WorkbenchError(
            f"The debugger cannot follow a program through {name}. "
            "Use debug_probe there, or start it with a debug server and attach by port."
        )
    if PYTHON.fullmatch(name) or name in ("node", "nodejs"):
        return _script(command, "python" if PYTHON.fullmatch(name) else "node", words)
    if name == "go" and rest[:1] in (["run"], ["test"]):
        return _go(cwd, rest[0], rest[1:])
    if name == "cargo" and rest[:1] in (["run"], ["r"], ["test"], ["t"]):
        return dataclasses.replace(command, kind="cargo", args=tuple(rest[1:]), is_test=rest[0][0] == "t")
    is_file = "/" in first or (path.exists() and not shutil.which(first, path=project_path(cwd)))
    return _file(command, path, rest) if is_file and path.exists() else command


def _file(command: Target, path: Path, args: list[str]) -> Target:
    if path.suffix == ".go" or (path.is_dir() and any(path.glob("*.go"))):
        testing = path.name.endswith("_test.go") or any(re.match(r"-(test\.|run\b)", arg) for arg in args)
        folder = path.parent if path.is_file() and (testing or (path.parent / "go.mod").exists()) else path
        return _go(command.cwd, "test" if testing else "run", [str(folder), *args])
    if path.is_dir():
        raise WorkbenchError(f"{path} is a folder. Name the file to run, or a module such as pytest.")
    with path.open("rb") as file:
        start = file.read(4)
    if start.startswith(b"#!") and os.access(path, os.X_OK):
        return command
    kind = "native" if path.suffix in COMPILERS else ""
    if start.startswith(_EXECUTABLE_STARTS):
        kind = "go" if is_go_binary(path) else "native"
    return dataclasses.replace(command, kind=kind, program=os.path.abspath(path), args=tuple(args))


def _script(command: Target, kind: str, words: Sequence[str]) -> Target:
    """The parts that an adapter's own launch needs, where the words are that simple."""
    interpreter, *rest = words
    flags = list(itertools.takewhile(lambda word: word.startswith("-") and word != "-m", rest))
    first, *args = rest[len(flags) :] or [""]
    runtime = (shutil.which(interpreter, path=project_path(command.cwd)) or interpreter, *flags)
    target = dataclasses.replace(command, kind=kind, runtime=runtime)
    if first == "-m" and args:
        return dataclasses.replace(target, module=args[0], args=tuple(args[1:]))
    if first and os.path.exists(command.cwd / first):
        return dataclasses.replace(target, program=os.path.abspath(command.cwd / first), args=tuple(args))
    return target


def _existing(cwd: Path, name: str) -> str:
    path = located(cwd, name)
    if not path.exists():
        raise WorkbenchError(f"There is no program {name!r} in {cwd}.")
    return os.path.abspath(path)


def _shebang_python(script: Path) -> str:
    with script.open("rb") as file:
        found = re.match(rb"#!\s*(/\S*/python[\d.]*)\s", file.readline(300))
    return os.fsdecode(found[1]) if found else ""


def _python_for(cwd: Path) -> str:
    return "python3" if shutil.which("python3", path=project_path(cwd)) else project_python(cwd)


def _pytest_python(cwd: Path) -> str:
    """The interpreter of the `pytest` that a command would find."""
    script = shutil.which("pytest", path=project_path(cwd))
    python = shutil.which("python3", path=project_path(cwd))
    if not script or (python and os.path.dirname(python) == os.path.dirname(script)):
        return _python_for(cwd)
    return _shebang_python(Path(script)) or _python_for(cwd)


def _go(cwd: Path, verb: str, words: list[str]) -> Target:
    command = shlex.join(["go", verb, *words])
    build: list[str] = []
    args: list[str] = []
    packages: list[str] = []
    while words and (verb == "test" or not packages):
        word = words.pop(0)
        if verb == "test" and (flag := _GO_TEST_FLAGS.fullmatch(word.replace("-test.", "-", 1))):
            value = flag[2] or ("" if flag[1] in _GO_SWITCHES or not words else f"={words.pop(0)}")
            args.append(f"-test.{flag[1]}{value}")
        elif word.startswith("-"):
            build += [word, *([words.pop(0)] if word in ("-tags", "-ldflags", "-mod") and words else [])]
        else:
            packages.append(word)
    program = _one_package(cwd, packages)
    if verb == "test":
        # Tests run in their package's folder.
        cwd = Path(program) if os.path.isdir(program) else Path(program).parent
        program, command = str(cwd), shlex.join(["go", "test", *build, ".", *args])
    return Target(
        "go", cwd, program, "", (*args, *words), tuple(build), is_test=verb == "test", command=command
    )


def _one_package(cwd: Path, words: list[str]) -> str:
    """Several words may name the files of one."""
    paths: list[Path] = []
    for word in words or ["."]:
        if word.endswith("..."):
            paths += [file.parent for file in (cwd / word[:-3]).rglob("*_test.go")]
        else:
            paths.append(Path(_existing(cwd, word)))
    folders = sorted({each if each.is_dir() else each.parent for each in paths})
    if len(folders) != 1:
        listed = ", ".join(f"./{os.path.relpath(each, cwd)}" for each in folders[:20]) or "none has tests"
        raise WorkbenchError(f"Delve debugs one package at a time. Name one: {listed}.")
    return os.path.abspath(paths[-1])
