import re

from workbench.core.config.locations import cache_dir


async def test_captured_secrets_are_masked_and_still_tell_values_apart(record, ask):
    await record(
        "def login(password, options):\n    pass\n"
        "for word in ('hunter2', 'hunter2', 'swordfish'):\n"
        "    login(word + '!', {'api_key': 'k-' + word, 'user': 'ann'})",
        "function login(password, options) {}\n"
        "for (const word of ['hunter2', 'hunter2', 'swordfish'])\n"
        "  login(word + '!', { apiKey: 'k-' + word, user: 'ann' });",
    )
    calls = await ask("find", name="login")
    first, second, third = re.findall(r"password=.(\[masked:\w+\])", calls)
    assert first == second != third
    assert "hunter2" not in calls
    assert "ann" in calls


async def test_a_trace_masks_what_a_recording_masks(record, ask):
    traced = await record(
        "def get_password(secret=None):\n    return 'hunter' + '2'\nget_password()",
        "function get_password(secret) { return 'hunter' + '2'; }\nget_password();",
        trace=["get_password"],
    )
    (mask,) = set(re.findall(r"\[masked:\w+\]", traced))
    assert "get_password:return" in traced and "hunter2" not in traced
    assert mask in await ask("find", name="get_password")


async def test_a_list_of_secrets_is_masked_and_a_verdict_is_not(record, ask):
    traced = await record(
        "def check_password(secrets):\n    return 'too ' + 'short'\ncheck_password(['x' * 9, 'y' * 9])",
        "function check_password(secrets) { return 'too ' + 'short'; }\n"
        "check_password(['x'.repeat(9), 'y'.repeat(9)]);",
        trace=["check_password"],
    )
    for text in (traced, await ask("find", name="check_password")):
        assert "too short" in text and "xxx" not in text and "yyy" not in text
        assert len(set(re.findall(r"\[masked:\w+\]", text))) == 2


async def test_a_providers_key_is_not_kept_in_a_recording(record, ask, project, monkeypatch):
    key = "sk-dummy-" + "0123456789abcdef" * 8
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    (project / "note.txt").write_text(key)
    await record(
        "note = [open('note.txt').read()]", "const note = [require('fs').readFileSync('note.txt', 'utf8')];"
    )
    assert "[provider key]" in await ask("call", call=1)
    assert not any(b"sk-dummy-0123" in path.read_bytes() for path in cache_dir("watched").glob("*/*/*"))
