"""`workbench demo`: the real app and tools on a copy of the example shop, with a scripted model."""

import argparse
import os
import shutil
import tempfile
from importlib.resources import files
from pathlib import Path

from workbench.app.cli.demo.script import OPENING, TESTS, DemoModel
from workbench.app.cli.demo.server import ScriptedServer
from workbench.app.cli.launch import require_terminal
from workbench.app.screen.app import WorkbenchApp
from workbench.app.screen.lifetime import leave, run_app
from workbench.core.bench import Bench
from workbench.core.config import settings

MODEL = "scripted-demo"
SECONDS_PER_PIECE = 0.035


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="workbench demo", description=__doc__)
    parser.add_argument("--theme", metavar="NAME", help="dark, light or high-contrast")
    flags = parser.parse_args(argv)
    require_terminal()
    with tempfile.TemporaryDirectory(prefix="workbench-demo-", ignore_cleanup_errors=True) as folder:
        shop = Path(folder, "shop")
        shutil.copytree(
            str(files("workbench.examples") / "shop"), shop, ignore=shutil.ignore_patterns("__pycache__")
        )
        for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
            del os.environ[name]
        os.environ["ANTHROPIC_BASE_URL"] = ScriptedServer(DemoModel(SECONDS_PER_PIECE)).url
        os.environ["ANTHROPIC_API_KEY"] = "none"
        # The demo leaves no conversation behind, and no proxy may come between it and its own server.
        os.environ |= {"XDG_STATE_HOME": str(Path(folder, "state")), "no_proxy": "127.0.0.1"}
        overrides = {
            "provider": "anthropic",
            "model": MODEL,
            "approval": "ask",
            "allow": [TESTS],
            "prices": {MODEL: {"input": 0, "output": 0}},
        }
        bench = Bench(
            shop, overrides | (settings.nested("theme", flags.theme) if flags.theme else {}), trust=True
        )
        app = WorkbenchApp(bench, opening=OPENING)
        app.call_later(
            app.say, "Demo: the model's part is scripted. Every tool really runs, on a temporary copy."
        )
        code = run_app(app)
    leave(code)
