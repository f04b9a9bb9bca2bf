import pytest

from tests.support.openai_apis import OpenAiModel
from workbench.core.config import settings


@pytest.fixture
def api():
    return "messages"


@pytest.fixture
def model(model, api, bench):
    """The scripted service, speaking whichever API the test is parametrised with."""
    if api == "messages":
        yield model
        return
    other = OpenAiModel(api)
    settings.save("providers.own", {"api": api, "base_url": other.url})
    settings.save("provider", "own")
    bench.reload_settings()
    yield other
    other.server.close()
    assert other.faults == [] and model.requests == []
