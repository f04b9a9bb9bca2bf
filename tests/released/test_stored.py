"""stored.json holds every file that commit 66182ed wrote in two turns, with its settings and its trust."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.model import say
from tests.support.programs import WORKBENCH
from tests.support.window import Window
from workbench.core.bench import Bench

STORED = json.loads(Path(__file__).with_name("stored.json").read_text())
BEFORE = "def total(items):\n    return sum(items)\n"


@pytest.fixture(autouse=True)
def stored(project, private_environment):
    places = {"project": project} | {
        kind: Path(os.environ[f"XDG_{kind.upper()}_HOME"]) for kind in ("config", "state")
    }
    for name, text in STORED.items():
        place, _, rest = name.partition("/")
        path = places[place] / rest
        if path.parent.name == "trust":
            path = path.with_name(hashlib.sha256(bytes(project)).hexdigest()[:24])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("<PROJECT>", str(project)))


async def test_the_settings_and_the_trust_hold(project):
    bench = Bench(project, {})
    settings = bench.settings
    await bench.aclose()
    assert (settings.max_steps, settings.theme, settings.probes.auto_investigate) == (7, "light", True)
    assert list(settings.allow) == ["echo"]


def test_the_conversation_resumes_and_both_turns_are_undone(project, model):
    with Window([WORKBENCH, "--continue"], project) as window:
        window.sees("It rounds now.", "The probe is in.")
        model.script(say("Still here."))
        window.send("go on\r")
        window.sees("Still here.")
        assert '"signature": "signed-3"' in json.dumps(model.requests[0]["messages"])
        for prompt, undone in (("probe it", "BLYCK"), ("round the total", "round")):
            window.send("/undo\r")
            window.sees(f"Undo “{prompt}”?")
            window.send("\r")
            window.until(lambda undone=undone: undone not in (project / "cart.py").read_text())
            window.sees("Ask anything")
        window.until(lambda: not (project / "notes.md").exists())
    assert (project / "cart.py").read_text() == BEFORE


def test_an_inserted_probe_is_stripped(project):
    subprocess.run([WORKBENCH, "strip"], cwd=project, check=True)
    assert (project / "cart.py").read_text() == BEFORE.replace("sum(items)", "round(sum(items), 2)")
