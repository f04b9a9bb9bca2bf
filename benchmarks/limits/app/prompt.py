"""What a person can pile up at the prompt."""

import json
import re

from benchmarks.limits.app.driver import command, line_with, opened
from benchmarks.limits.inputs import files
from benchmarks.limits.scene import Scene
from tests.support.programs import until


async def many_logs() -> str:
    async with opened() as (screen, _):
        for number in range(17):
            await command(screen, f"/tail many/f{number}.log")
        return await line_with(screen, "followed already")


async def loud_command() -> str:
    async with opened() as (screen, model):
        await command(screen, "!seq 5000000")
        await until(lambda: "exit 0" in screen.text, 120)
        await command(screen, "Explain")
        sent = json.dumps((await until(lambda: model.requests))[0]["messages"]).replace("\\n", " ")
    return f"{len(re.findall(r'(?s) 1 2 3 .*cut.* 5000000', sent)[0]) / 1000:.0f},000 characters were sent."


CASES = (
    Scene("prompt: 17 logs", many_logs, "16 logs are followed already", files(17, ".log", "")),
    Scene("prompt: a command that prints 39 MB", loud_command, re.compile("^16,000 characters")),
)
