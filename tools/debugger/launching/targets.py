"""Working out what to debug from a file, a module or a command's words."""

import dataclasses
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from workbench.core.config.settings import read_config_text
from workbench.core.errors import WorkbenchError
from workbench.core.processes.children import project_python
from workbench.core.syntax.languages import suffixes
from workbench.tools.debugger.backend import Target
from workbench.tools.debugger.launching.binaries import is_go_binary

# Node does not run JSX.
NODE_SUFFIXES = tuple(suffix for suffix in suffixes("javascript", "typescript") if suffix != ".jsx")
COMPILERS = {
    ".c": ("cc", "-g", "-O0", "{program}", "-o", "{output}", "-lm"),
    **dict.fromkeys((".cc", ".cpp", ".cxx"), ("c++", "-g", "-O0", "{program}", "-o", "{output}")),
    ".rs": ("rustc", "-g", "--edition=2021", "{program}", "-o", "{output}"),
}
PYTHON = re.compile(r"(?:python|pypy)[\d.]*t?", re.IGNORECASE)
_PYTHON_TESTS = ("pytest", "unittest")
_EXECUTABLE_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_NODE_FLAGS_WITH_VALUE = re.compile(
    r"-[rC]|--(?:require|import|loader|conditions|env-file|test-(?:name-pattern|skip-pattern|reporter|timeout))"
)
_NODE_TEST_FILE = re.compile(r"(?:^|/)(?:test/.*|test(?:-[^/]*)?|[^/]*[.\-_]test)\.[cm]?js$")
# `node --test` starts a process for each file, out of the debugger's reach. This loads them all into one.
_LOAD_EACH = (
    "(async () => { for (const file of process.argv.splice(1)) "
    "await import(require('url').pathToFileURL(file)) })()"
)
_GO_TEST_FLAGS = re.compile(r"--?(run|skip|bench|count|timeout|parallel|v|short|failfast)(=.*)?")
_GO_SWITCHES = ("v", "short", "failfast")


def from_request(cwd: Path, program: str | None, module: str | None, args: Sequence[str]) -> Target:
    if module in ("node:test", "go test"):
        start = ["node", "--test"] if module == "node:test" else ["go", "test"]
        return from_words(cwd, [*start, *filter(None, [program]), *args])
    if module:
        return from_words(cwd, ["python", "-m", module, *filter(None, [program]), *args])
    if not program:
        raise WorkbenchError("launch needs a program, a module, or the seq of an event to replay.")
    return from_words(cwd, [program, *args])


def from_words(cwd: Path, words: Sequence[str]) -> Target:
    first, rest = words[0], list(words[1:])
    name, path = os.path.basename(first), cwd / os.path.expanduser(first)
    if PYTHON.fullmatch(name) and not path.is_dir():
        return _python(cwd, _interpreter(cwd, first), rest)
    if name in ("node", "nodejs") and not path.is_dir():
        return _node(cwd, [str(path)] if "/" in first else [], rest)
    if name == "go" and rest[:1] in (["run"], ["test"]):
        return _go(cwd, rest[0], rest[1:])
    if first == "pytest" or ".py::" in first:
        return _python(cwd, _pytest_python(cwd), ["-m", "pytest", *(rest if first == "pytest" else words)])
    if path.exists():
        return _file(cwd, first, path, rest)
    beside_python = Path(project_python(cwd)).parent
    if "/" not in first and (found := shutil.which(first, path=beside_python) or shutil.which(first)):
        return _file(cwd, found, Path(found), rest)
    raise WorkbenchError(f"There is no program {first!r} in {cwd} or on PATH.")


def _file(cwd: Path, given: str, path: Path, args: list[str]) -> Target:
    if path.suffix == ".go" or (path.is_dir() and any(path.glob("*.go"))):
        testing = path.name.endswith("_test.go") or any(re.match(r"-(test\.|run\b)", arg) for arg in args)
        folder = path.parent if path.is_file() and (testing or (path.parent / "go.mod").exists()) else path
        return _go(cwd, "test" if testing else "run", [str(folder), *args])
    if path.is_dir() and not (path / "__main__.py").exists():
        raise WorkbenchError(f"{given} is a folder. Name the file to run, or a module such as pytest.")
    start = b""
    if path.is_file():
        with path.open("rb") as file:
            start = file.readline(300)
    shebang = start.decode(errors="replace") if start.startswith(b"#!") else ""
    if path.suffix == ".py" or path.is_dir() or "python" in shebang:
        if re.fullmatch(r"test_.*\.py|.*_test\.py", path.name) and "__main__" not in read_config_text(path):
            return _python(cwd, _pytest_python(cwd), ["-m", "pytest", given, *args])
        own = path.suffix != ".py" and _shebang_python(path)
        return _python(cwd, own or project_python(cwd), [given, *args])
    if path.suffix in NODE_SUFFIXES or re.search(r"\bnode\b", shebang):
        testing = any(arg.startswith("--test") for arg in args) and bool(_NODE_TEST_FILE.search(given))
        return _node(cwd, [], ["--test", *args, given] if testing else [given, *args])
    kind = "native" if path.suffix in COMPILERS else ""
    if start.startswith(_EXECUTABLE_STARTS):
        kind = "go" if is_go_binary(path) else "native"
    command = shlex.join([given if "/" in given else f"./{given}", *args])
    return Target(kind, cwd, os.path.abspath(path), args=tuple(args), command=command)


def _existing(cwd: Path, name: str) -> str:
    path = cwd / os.path.expanduser(name)
    if not path.exists():
        raise WorkbenchError(f"There is no program {name!r} in {cwd}.")
    return os.path.abspath(path)


def _interpreter(cwd: Path, name: str) -> str:
    if name in ("python", "python3"):
        return project_python(cwd)
    return _existing(cwd, name if "/" in name else shutil.which(name) or name)


def _shebang_python(script: Path) -> str:
    with script.open("rb") as file:
        found = re.match(rb"#!\s*(/\S*/python[\d.]*)\s", file.readline(300))
    return os.fsdecode(found[1]) if found else ""


def _pytest_python(cwd: Path) -> str:
    """The project's interpreter, unless it is no virtual environment and `pytest` on PATH has its own."""
    python, script = project_python(cwd), shutil.which("pytest")
    if (Path(python).parents[1] / "pyvenv.cfg").exists() or not script:
        return python
    return _shebang_python(Path(script)) or python


def _as_typed(python: str, cwd: Path) -> str:
    """The shortest name by which a replay would find the same interpreter."""
    path = Path(python)
    if path.parent.is_relative_to(cwd) and path.parent != cwd:
        return str(path.relative_to(cwd))
    return "python3" if python == shutil.which("python3") == project_python(cwd) else python


def _python(cwd: Path, python: str, words: list[str]) -> Target:
    target = Target("python", cwd, command=shlex.join([_as_typed(python, cwd), *words]))
    flags: list[str] = []
    while words and words[0].startswith("-") and not words[0].startswith(("-m", "-c")):
        taken = 2 if words[0] in ("-X", "-W") else 1
        flags, words = flags + words[:taken], words[taken:]
    if words and words[0].startswith("-m") and words[0] != "-m":
        words = ["-m", words[0][2:], *words[1:]]
    if not words or words[0].startswith("-c") or words == ["-m"]:
        raise WorkbenchError("Python can be debugged with a file or with -m MODULE. Put the code in a file.")
    target = dataclasses.replace(target, runtime=(python, *flags))
    if words[0] == "-m":
        return dataclasses.replace(
            target, module=words[1], args=tuple(words[2:]), is_test=words[1] in _PYTHON_TESTS
        )
    program = _existing(cwd, words[0])
    return dataclasses.replace(
        target, program=program, args=tuple(words[1:]), is_test=Path(program).name in _PYTHON_TESTS
    )


def _node(cwd: Path, node: list[str], words: list[str]) -> Target:
    command = shlex.join([*(node or ["node"]), *words])
    flags: list[str] = []
    names: list[str] = []
    while words and (not names or "--test" in flags):
        taken = 2 if _NODE_FLAGS_WITH_VALUE.fullmatch(words[0]) else 1
        (flags if words[0].startswith("-") else names).extend(words[:taken])
        words = words[taken:]
    if {"-e", "-p", "--eval", "--print"} & set(flags) or not (names or "--test" in flags):
        raise WorkbenchError("Node can be debugged with a file or with --test. Put the code in a file.")
    testing = "--test" in flags
    flags = [flag for flag in flags if flag != "--test" and not flag.startswith(("--inspect", "--watch"))]
    if testing:
        names = _node_test_files(cwd, names)
        if len(names) > 1:
            flags += ["-e", _LOAD_EACH]
    else:
        lacks_extension = "." not in names[0] and not (cwd / names[0]).exists()
        names = [_existing(cwd, f"{names[0]}.js" if lacks_extension else names[0])]
    runtime = (*(node or [shutil.which("node") or "node"]), *flags)
    testing = testing or bool(_NODE_TEST_FILE.search(os.path.relpath(names[0], cwd)))
    return Target("node", cwd, names[0], "", (*names[1:], *words), runtime, is_test=testing, command=command)


def _node_test_files(cwd: Path, names: list[str]) -> list[str]:
    files: list[str] = []
    for name in names or ["."]:
        if "*" in name:
            files += sorted(map(str, cwd.glob(os.path.relpath(cwd / name, cwd))))
        elif os.path.isfile(start := _existing(cwd, name)):
            files.append(start)
        else:
            for folder, folders, found in os.walk(start):
                folders[:] = sorted(each for each in folders if each != "node_modules" and each[0] != ".")
                paths = (os.path.join(folder, each) for each in sorted(found))
                files += [path for path in paths if _NODE_TEST_FILE.search(os.path.relpath(path, cwd))]
    if not files:
        raise WorkbenchError(f"node --test finds no test file in {cwd}.")
    return files


def _go(cwd: Path, verb: str, words: list[str]) -> Target:
    command = shlex.join(["go", verb, *words])
    build: list[str] = []
    args: list[str] = []
    package = ""
    while words and (verb == "test" or not package):
        word = words.pop(0)
        if verb == "test" and (flag := _GO_TEST_FLAGS.fullmatch(word.replace("-test.", "-", 1))):
            value = flag[2] or ("" if flag[1] in _GO_SWITCHES or not words else f"={words.pop(0)}")
            args.append(f"-test.{flag[1]}{value}")
        elif word.startswith("-"):
            build += [word, *([words.pop(0)] if word in ("-tags", "-ldflags", "-mod") and words else [])]
        else:
            package = word
    if package.endswith("..."):
        tested = sorted({file.parent for file in (cwd / package[:-3]).rglob("*_test.go")})
        if len(tested) != 1:
            listed = ", ".join(f"./{os.path.relpath(each, cwd)}" for each in tested[:20]) or "none has tests"
            raise WorkbenchError(f"Delve debugs one package at a time. Name one: {listed}.")
        package = str(tested[0])
    program = _existing(cwd, package or ".")
    if verb == "test":
        # Tests run in their package's folder.
        cwd = Path(program) if os.path.isdir(program) else Path(program).parent
        program, command = str(cwd), shlex.join(["go", "test", *build, ".", *args])
    return Target(
        "go", cwd, program, "", (*args, *words), tuple(build), is_test=verb == "test", command=command
    )
