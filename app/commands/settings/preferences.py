"""/model, /approval, /theme and /settings."""

from __future__ import annotations

import contextlib
import json
import re
import tomllib
import typing
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from msgspec import Struct

from workbench.app.commands.command import Command, CommandUi, Option
from workbench.app.themes import theme_files
from workbench.core.config import settings
from workbench.core.errors import WorkbenchError
from workbench.core.model.prices import listings
from workbench.core.plaintext import one_line

EFFORTS = typing.get_args(typing.get_type_hints(settings.Settings)["effort"])
APPROVALS = {
    "plan": "only reads, until you accept a plan",
    "ask": "asks before writing and before running",
    "edits": "writes freely, asks before running",
    "auto": "writes freely, and runs unasked inside a sandbox",
    "all": "never asks",
}
OTHER = "\0other"

# Completion asks at every key.
_type_hints = cache(typing.get_type_hints)


def _among(names: Callable[[CommandUi], Iterable[str]]) -> Callable[[CommandUi, str], Sequence[str]]:
    return lambda app, typed: [name for name in names(app) if typed in name]


async def model(app: CommandUi, argument: str) -> None:
    now = app.bench.settings
    words = argument.split()
    if not words:
        prices = {
            name: f"${each.input:g} in, ${each.output:g} out per million"
            for name, each in listings(now.provider).items()
        }
        options = [Option(name, name, price) for name, price in ({now.model: ""} | prices).items()]
        name = await app.choose("Model", [*options, Option(OTHER, "Another…")], current=now.model)
        if name == OTHER:
            name = await app.ask_text("The model's id", now.model)
        if not name:
            return
        words = [
            name,
            await app.choose("Effort", [Option(e, e) for e in EFFORTS], current=now.effort) or now.effort,
        ]
    if words[-1] in EFFORTS:
        app.bench.change_setting("effort", words.pop())
    elif len(words) > 1:
        raise WorkbenchError(f"The effort must be one of {', '.join(EFFORTS)}.")
    if words:
        app.bench.change_setting("model", words[0])
    app.say(f"Using {app.bench.settings.model}, effort {app.bench.settings.effort}.")


async def approval(app: CommandUi, mode: str) -> None:
    options = [Option(name, name, meaning) for name, meaning in APPROVALS.items()]
    if chosen := mode or await app.choose("Approval mode", options, current=app.bench.settings.approval):
        app.bench.change_setting("approval", chosen, save=False)
        app.say(f"Until you quit, the agent {APPROVALS[chosen]}.")


async def theme(app: CommandUi, name: str) -> None:
    bench, project = app.bench, app.bench.roots.cwd

    def preview(shown: str) -> None:
        # A broken file is reported if it is chosen.
        with contextlib.suppress(WorkbenchError):
            app.use_theme(shown)

    options = [Option(each, each) for each in theme_files(project)]
    chosen = name or await app.choose("Theme", options, current=bench.settings.theme, preview=preview)
    preview(bench.settings.theme)
    if chosen:
        app.use_theme(chosen)
        bench.change_setting("theme", chosen)


def _flatten(section: Struct, prefix: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each setting that fits on a line, with its value and type."""
    for name, kind in _type_hints(type(section)).items():
        value = getattr(section, name, None)
        if isinstance(value, Struct):
            yield from _flatten(value, f"{prefix}{name}.")
        elif name in section.__struct_fields__ and not isinstance(value, dict):
            yield prefix + name, value, kind


def _shown(value: Any) -> str:
    if value is None:
        return "false"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _parsed(text: str, present: Any) -> Any:
    text = {"on": "true", "off": "false"}.get(text, text) if not isinstance(present, str) else text
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    if isinstance(present, tuple) and isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return text if isinstance(present, str) and not isinstance(value, str) else value


async def _ask_value(app: CommandUi, key: str, present: Any, kind: Any) -> str | None:
    if present is None or isinstance(present, bool):
        return _shown(not present)
    if typing.get_origin(kind) is typing.Literal:
        return await app.choose(key, [Option(each, each) for each in typing.get_args(kind)], current=present)
    if isinstance(present, tuple):
        # Lists add up across files and flags, and only the user's own part belongs in their file.
        own: Any = settings.read_layer(settings.user_file())
        for part in key.split("."):
            own = own.get(part, {})
        present = own or []
    return await app.ask_text(key, _shown(present))


async def change_settings(app: CommandUi, argument: str) -> None:
    known = {key: (value, kind) for key, value, kind in _flatten(app.bench.settings)}
    key, *given = re.split(r"\s*=\s*|\s+", argument, maxsplit=1)
    if not key:
        options = [Option(name, name, one_line(_shown(value))) for name, (value, _) in known.items()]
        key = await app.choose("Settings", options) or ""
    if not key:
        return
    if key not in known:
        raise WorkbenchError(
            f"There is no setting `{key}` here. Tables are edited in {settings.user_file()}."
        )
    if key == "theme":
        await theme(app, "".join(given))
    elif (text := given[0] if given else await _ask_value(app, key, *known[key])) is not None:
        if not app.bench.change_setting(key, value := _parsed(text, known[key][0])):
            return
        needs_restart = key.startswith(("workspace.", "probes.buffer", "max_sub"))
        later = " It counts from the next start." if needs_restart else ""
        app.say(f"{key} = {_shown(value)}, saved in {settings.user_file()}.{later}")


COMMANDS = (
    Command(
        "model",
        "Choose the model and its effort",
        model,
        "[ID] [EFFORT]",
        _among(lambda app: listings(app.bench.settings.provider)),
    ),
    Command(
        "approval", "Choose what may run without asking", approval, "[MODE]", _among(lambda app: APPROVALS)
    ),
    Command(
        "theme", "Choose the colours", theme, "[NAME]", _among(lambda app: theme_files(app.bench.roots.cwd))
    ),
    Command(
        "settings",
        "See and change the settings",
        change_settings,
        "[KEY [VALUE]]",
        _among(lambda app: (key for key, _, _ in _flatten(app.bench.settings))),
    ),
)
