import os
import shutil
import sys

import psutil
import pytest

from tests.support.programs import REPOSITORY, until


class Debug:
    """`await debug("launch", program="a.py")` gives the result's text, and fails the test on an error."""

    def __init__(self, tool, bench, project):
        self.tool, self.bench, self.project = tool, bench, project

    async def __call__(self, action, **arguments):
        result = await self.tool("debug", action=action, **arguments)
        assert not result.is_error, result.text
        return result.text

    async def refused(self, action, **arguments):
        result = await self.tool("debug", action=action, **arguments)
        assert result.is_error, result.text
        return result.text

    def write(self, name, text):
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        (self.project / name).write_text(text)
        return name

    def copy_example(self, name):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(REPOSITORY / "examples" / name, self.project, dirs_exist_ok=True, ignore=ignore)

    def files(self):
        return {path: path.read_bytes() for path in self.project.rglob("*") if path.is_file()}

    def events(self, label=None):
        return [
            (each.label, each.vals) for each in self.bench.probes.read(source="debugger", label=label).events
        ]

    async def leaves_no_process(self):
        def remaining():
            found = psutil.process_iter(["cwd", "status"])
            ours = (str(self.project), os.environ["XDG_CACHE_HOME"])
            return [each for each in found if (each.info["cwd"] or "").startswith(ours)]

        await until(lambda: not remaining())


@pytest.fixture
def debug(tool, bench, project, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    # Go would otherwise rebuild its library in each test's own cache.
    monkeypatch.setenv("GOCACHE", os.path.expanduser("~/.cache/go-build"))
    return Debug(tool, bench, project)


def at(path, line, **more):
    return {"path": path, "line": line, **more}


def probe(path, line, expr, label="seen"):
    return at(path, line, label=label, expr=expr)
