import json

import pytest

from workbench.core.config import settings


def group(command, matcher="", **more):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}


def answer(**specific):
    """A command that prints a hook's JSON answer."""
    return f"echo '{json.dumps({'hookSpecificOutput': specific})}'"


@pytest.fixture
def hook(home):
    """`hook("PreToolUse", "exit 2", "Bash")` adds one to the user's own settings."""
    given = {}

    def add(event, command, matcher="", **more):
        given.setdefault(event, []).append(group(command, matcher, **more))
        settings.save("hooks", given)

    return add


@pytest.fixture
def heard(hook, tmp_path):
    """`inputs = heard("PreToolUse")` adds a hook, and `inputs()` gives what it was sent."""

    def listen(event, matcher=""):
        (file := tmp_path / f"{event}.jsonl").touch()
        hook(event, f"cat >> {file}", matcher)
        return lambda: [json.loads(line) for line in file.read_text().splitlines()]

    return listen
