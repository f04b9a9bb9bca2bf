import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.agent import AgentDriver, ToolRunner
from tests.support.model import StrictModel
from workbench.core.bench import Bench

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Where .ci/tools.sh puts the programs that it installs.
TOOLS = Path(os.environ.get("WORKBENCH_CI_TOOLS", Path.home() / ".cache/workbench-ci"))
os.environ["PATH"] = f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(autouse=True)
def private_environment(tmp_path_factory, monkeypatch):
    """No test sees the user's key, settings or state."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "BLYCK_", "WORKBENCH_")) or name == "NO_COLOR":
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("xdg")
    for kind in ("config", "state", "cache"):
        monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(home / kind))
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.setenv(variable, str(home / variable))


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder, in which other agents' files are looked for too."""
    folder = tmp_path.resolve() / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(variable)
    return folder


@pytest.fixture
def project(tmp_path):
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    return folder


@pytest.fixture
async def bench(project):
    bench = Bench(project, {"approval": "all"}, trust=True)
    yield bench
    await bench.aclose()


@pytest.fixture
def tool(bench):
    """`await tool("read", path="a.py")` runs a tool as the model would, and gives its Result."""
    return ToolRunner(bench)


@pytest.fixture
def model(monkeypatch, private_environment):
    """The scripted service, which the SDK finds as usual. An invalid request fails the test."""
    model = StrictModel()
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-dummy-key-for-tests")
    yield model
    model.server.close()
    assert model.faults == []


@pytest.fixture
async def agent(bench, model):
    """`await agent.ask("...")` runs one turn of the real session against `model`."""
    driver = AgentDriver(bench)
    yield driver
    await driver.session.aclose()
