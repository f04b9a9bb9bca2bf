import pytest

from tests.tools.edit.conftest import tool

__all__ = ["tool"]


@pytest.fixture
def read(tool):
    """The text of a read that must work."""

    async def call(path):
        result = await tool("read", path=str(path))
        assert not result.is_error, result.text
        return result.text

    return call


@pytest.fixture
def refusal(tool):
    """The text of a read that must fail."""

    async def call(path):
        result = await tool("read", path=str(path))
        assert result.is_error, result.text
        return result.text

    return call
