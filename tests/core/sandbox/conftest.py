import pytest

from tests.support.programs import need
from workbench.core.bench import Bench


@pytest.fixture
async def bench(project):
    """Nobody is there to ask, so whatever works was asked nothing."""
    need("bwrap")
    bench = Bench(project, {"approval": "auto"}, trust=True)
    yield bench
    await bench.aclose()


@pytest.fixture
def sh(tool):
    async def run(command, **arguments):
        result = await tool("run", command=command, **arguments)
        assert not result.is_error, result.text
        return result.text

    return run
