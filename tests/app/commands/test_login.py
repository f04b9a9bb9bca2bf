import stat

from tests.support.model import say
from tests.support.openai_apis import OpenAiModel
from workbench.core.config import settings
from workbench.core.config.keys import keys_file, stored_keys

KEY = "sk-pasted-key-for-tests"


async def test_with_no_key_the_app_offers_login_and_goes_on_without_a_restart(screen, bench, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name)
    service = OpenAiModel("responses")
    monkeypatch.setenv("OPENAI_BASE_URL", service.url)
    service.script(say("Hello from elsewhere."))
    async with screen() as app:
        await app.sees("/login")
        await app.send("/login")
        await app.sees("needs a key")
        await app.send("openai")
        await app.sees("Paste the API key")
        await app.press(*KEY)
        assert KEY not in app.text
        await app.press("enter")
        await app.sees("on openai.")
        await app.send("hi")
        await app.sees("Hello from elsewhere.")
    service.server.close()
    assert stored_keys() == {"openai": KEY} and stat.S_IMODE(keys_file().stat().st_mode) == 0o600
    assert settings.read_layer(settings.user_file())["provider"] == "openai"
    assert KEY not in settings.user_file().read_text()
