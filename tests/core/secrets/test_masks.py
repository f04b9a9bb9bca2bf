import json
import re
import subprocess

import pytest

from tests.support.model import say, use
from tests.support.programs import WORKBENCH
from workbench.core.config.locations import cache_dir
from workbench.core.secrets.finding import secrets_in
from workbench.core.secrets.masks import MASK, Masks

KEY = "sk-dummy-key-for-tests"
STRIPE = "made_up_51Habc123DEF456ghi789JKL"
ENV = f'PORT=8000\nSTRIPE_KEY="{STRIPE}"\nDB_PASSWORD=postgres\nANTHROPIC_API_KEY={KEY}\n'


@pytest.fixture
def env(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    (project / ".env").write_text(ENV)
    return project / ".env"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("export API_TOKEN='a b' # why\r\nDEBUG=1\r\n", ["a b"]),
        ("JWT_SECRET=a#b # why\n# OLD_SECRET=c\n", ["a#b", "c"]),
        ("DATABASE_URL=postgres://app:p%40ss@db/app", ["p%40ss"]),
        ('PRIVATE_KEY="-----BEGIN X-----\nabc\ndef\n-----END X-----"', ["abc", "def"]),
        ('{"client_id": "a", "clientSecret": "b"}', ["b"]),
        ("//registry.example/:_authToken=abc", ["abc"]),
        ("PUBLIC_KEY=a\nMAX_TOKENS=9\nSECRET_FILE=/a\nPASSWORD=\nSECRET=${OTHER}\nUSE_AUTH=1", []),
    ],
)
def test_which_values_are_secrets(text, values):
    assert [secret.value for secret in secrets_in(text)] == values


async def test_no_tool_shows_a_secret(env, tool):
    results = [
        await tool("read", path=".env"),
        await tool("search", pattern="KEY|PASS"),
        await tool("run", command=". ./.env; cat .env; echo $STRIPE_KEY ${STRIPE_KEY:0:24}"),
        await tool("eval", language="python", code="open('.env').read()"),
    ]
    for result in results:
        assert MASK.search(result.text) and not re.search("51Habc|=postgres|sk-dummy", result.text), result
    assert "PORT=8000" in results[0].text
    assert (await tool("run", command="echo postgres")).text.startswith("postgres\n")


async def test_a_file_made_by_the_same_command_is_masked_and_masks_tell_values_apart(tool):
    lines = "A_SECRET=x$((6*7))\nB_SECRET=x$((6*7))\nC_SECRET=x$((6*8))"
    text = (await tool("run", command=f'mkdir app; echo "{lines}" | tee app/.env.local')).text
    first, second, third = MASK.findall(text)
    assert first == second != third


async def test_the_setting_turns_it_off_but_not_for_the_providers_key(env, bench, tool):
    bench.change_setting("mask_secrets", False, save=False)
    text = (await tool("read", path=".env")).text
    assert STRIPE in text and KEY not in text


async def test_a_masked_line_keeps_its_value_through_each_writing_tool(env, tool):
    header, *rows = (await tool("read", path=".env")).text.splitlines()
    seen = [row.partition(":")[2] for row in rows]
    patch = "\n".join([header, "PUT 1-4", *(f"+{line}" for line in seen), "+A=1"])
    results = [
        await tool("edit", patch=patch),
        await tool("write", path=".env", content="\n".join([*seen, "A=1", "B=2", ""])),
        await tool("replace", path=".env", old=seen[3], new=f"{seen[3]}\nC=3"),
    ]
    assert not any(each.is_error or STRIPE in each.text for each in results), results
    assert env.read_text() == f"{ENV}C=3\nA=1\nB=2\n"


async def test_a_mask_is_written_nowhere_else(env, tool, project):
    mask = MASK.search((await tool("read", path=".env")).text)[0]
    for line in (f"STRIPE_KEY={mask}", "ANTHROPIC_API_KEY=[ANTHROPIC_API_KEY]"):
        assert "stands for a secret" in (await tool("write", path="copy", content=line)).text
        assert "stands for a secret" in (await tool("run", command=f"echo '{line}' > copy")).text
    assert not (project / "copy").exists()
    await tool("write", path="a.py", content="key = environ[ANTHROPIC_API_KEY]")
    assert (project / "a.py").read_text() == "key = environ[ANTHROPIC_API_KEY]"


async def test_captured_values_are_masked_by_their_names(bench):
    captured = {"user": "sam", "token": "(", "config": {"password": "hunter2", "api_key": STRIPE}}
    hidden = bench.service(Masks).hide_captured(captured)
    assert (hidden["user"], hidden["token"]) == ("sam", "(")
    assert all(map(MASK.fullmatch, hidden["config"].values()))


def test_the_key_is_in_no_stream_or_saved_output(env, model, project):
    command = (
        """cat .env; seq 9000; cat .env; echo '@BLYCK@ {"label":"a","vals":{"k":"'$(tail -1 .env)'"}}'"""
    )
    model.script(say(use("run", command=command), use("read", path=".env")), say("Done."))
    flags = ["-p", "go", "--approval", "all", "--output-format", "stream-json"]
    printed = subprocess.run(
        [WORKBENCH, *flags], cwd=project, capture_output=True, text=True, input=""
    ).stdout
    [saved] = (path.read_text() for path in cache_dir("outputs").iterdir())
    for text in (printed, saved, json.dumps(model.requests)):
        assert "[ANTHROPIC_API_KEY]" in text and KEY not in text
    assert STRIPE not in json.dumps(model.requests)
