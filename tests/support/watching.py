"""Projects and interpreters for the watcher's tests. .ci/tools/watch.sh installs the outside ones."""

import os
import socket
import sys
from pathlib import Path
from textwrap import dedent

from tests.support.programs import need


def write(project, files):
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(dedent(text).lstrip("\n"))


def use_python(monkeypatch, name):
    """Put that interpreter and its scripts first on PATH. `own` is the one that runs the tests."""
    program = Path(sys.executable) if name == "own" else Path(need(f"python-{name}")).resolve()
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    for variable in [each for each in os.environ if each.startswith(("PYTEST_", "VIRTUAL_ENV"))]:
        monkeypatch.delenv(variable)


def use_node(monkeypatch, project, name="own"):
    """Also gives the project the test runners, as its node_modules."""
    program = Path(need("node" if name == "own" else f"node-{name}")).resolve()
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    modules = next(each for each in Path(need("vitest3")).resolve().parents if each.name == "node_modules")
    (project / "node_modules").mkdir()
    for package in modules.iterdir():
        if package.name not in (".vite", ".vite-temp", ".cache"):
            (project / "node_modules" / package.name).symlink_to(package)


def probe(path, line, expr, **more):
    return {"path": path, "line": line, "label": "p", "expr": expr, **more}


def seen(bench, label="p"):
    """The first value of each event with this label."""
    return [next(iter(event.vals.values())) for event in bench.probes.read(label=label).events]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
