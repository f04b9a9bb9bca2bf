import pytest


@pytest.fixture
def tool(tool, bench):
    """Language servers have their own tests, and would only add their waits to each write here."""
    bench.writer.observers.clear()
    return tool
