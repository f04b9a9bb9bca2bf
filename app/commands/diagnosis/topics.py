"""The topics of /debug. Whatever they show or write has been through `redact`."""

import asyncio
import cProfile
import io
import json
import os
import platform
import pstats
import shutil
import time
import zipfile
from importlib.metadata import version

import msgspec
import psutil

from workbench.app.commands.command import CommandUi
from workbench.core.config.locations import cache_dir, config_dir, state_dir
from workbench.core.errors import WorkbenchError
from workbench.core.logs import log_file, redact
from workbench.core.terminal.emulation.emulator import emulator_class
from workbench.core.views import CodeView, TableView, TextView

LOG_LINES = 300
PROFILE_SECONDS = 3
TERMINAL_VARIABLES = ("TERM", "TERM_PROGRAM", "COLORTERM", "NO_COLOR", "LANG", "SHELL", "TMUX", "SSH_TTY")


def _recent_log() -> str:
    text = log_file().read_text(encoding="utf-8", errors="replace") if log_file().exists() else ""
    return redact("\n".join(text.splitlines()[-LOG_LINES:])) or "Nothing has been logged."


def _facts(app: CommandUi) -> tuple[tuple[str, str], ...]:
    process = psutil.Process()
    facts = {name: version(name) for name in ("workbench", "textual", "anthropic")}
    facts |= {
        "python": platform.python_version(),
        "system": platform.platform(),
        "window": app.describe_window(),
        "emulator": emulator_class().__name__,
        "memory": f"{process.memory_info().rss >> 20} MiB",
        "open files": str(process.num_fds()),
        "children": str(len(process.children(recursive=True))),
        "settings": str(config_dir()),
        "state": str(state_dir()),
        "conversation": app.session.conversation.id,
    }
    facts |= {name: os.environ[name] for name in TERMINAL_VARIABLES if name in os.environ}
    return tuple((name, redact(value)) for name, value in facts.items())


async def _exchanges(app: CommandUi) -> list[str]:
    await app.session.dispatcher()
    from workbench.core.model.connections import Connections

    def plain(event: object) -> object:
        return event.to_dict(mode="json") if hasattr(event, "to_dict") else str(event)

    return [
        redact(
            json.dumps(
                {"request": reply.sent, "response": reply.received},
                indent=1,
                ensure_ascii=False,
                default=plain,
            )
        )
        for reply in app.bench.service(Connections).exchanges
    ]


def _settings_without_secrets(app: CommandUi) -> str:
    plain = msgspec.to_builtins(app.bench.settings)
    # Tokens hide in the arguments, variables, headers and addresses of servers.
    plain["mcp"]["servers"] = list(plain["mcp"]["servers"])
    plain["providers"] = list(plain["providers"])
    plain["next_edit"]["base_url"] = bool(plain["next_edit"]["base_url"])
    return redact(json.dumps(plain, indent=1))


async def logs(app: CommandUi) -> None:
    await app.view("Recent log, newest last", TextView(f"{log_file()}\n\n{_recent_log()}"))


async def system(app: CommandUi) -> None:
    app.show("System and terminal", TableView(("Fact", "Value"), _facts(app)))


async def profile(app: CommandUi) -> None:
    app.say(f"Profiling for {PROFILE_SECONDS} s. Do what feels slow.")
    profiler, text, used = cProfile.Profile(), io.StringIO(), time.process_time()
    with profiler:
        await asyncio.sleep(PROFILE_SECONDS)
    load = (time.process_time() - used) / PROFILE_SECONDS
    pstats.Stats(profiler, stream=text).strip_dirs().sort_stats("tottime").print_stats(25)
    profiler.dump_stats(path := state_dir("logs") / "workbench.prof")
    app.show(f"Profile: {load:.0%} of a core", TextView(f"{text.getvalue().strip()}\n\nSaved as {path}"))


async def requests(app: CommandUi) -> None:
    if not (exchanges := await _exchanges(app)):
        raise WorkbenchError("No request has been made yet.")
    await app.view("Requests and responses, newest first", *(CodeView(text) for text in reversed(exchanges)))


async def bundle(app: CommandUi) -> None:
    files = {
        "system.txt": ("\n".join(map(": ".join, _facts(app))), "versions, terminal and folders"),
        "workbench.log": (_recent_log(), "the recent log"),
        "settings.json": (_settings_without_secrets(app), "your settings; of MCP servers, only the names"),
    }
    for number, text in enumerate((await _exchanges(app))[-1:], 1):
        files[f"request-{number}.json"] = (text, "the last request: this conversation, with the code in it")
    rows = tuple(
        (name, f"{len(text.encode(errors='replace')):,} B", what) for name, (text, what) in files.items()
    )
    if not await app.confirm(
        "Write this bundle? It stays on this machine.", TableView(("File", "Size", "Holds"), rows)
    ):
        return
    path = state_dir("reports") / time.strftime("workbench-%Y%m%d-%H%M%S.zip")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, (text, _) in files.items():
            archive.writestr(name, text.encode(errors="replace"))
    app.say(f"Wrote {path}")


async def clean(app: CommandUi) -> None:
    folder = cache_dir()
    size = await asyncio.to_thread(lambda: sum(path.lstat().st_size for path in folder.rglob("*")))
    if await app.confirm(f"Delete {size / 1e6:.1f} MB in {folder}? Conversations and checkpoints stay."):
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
        app.say("The cache is empty.")
