"""The adapters: those that ship, then the user's `dap.json`, then that of a trusted project."""

import json
import os
import platform
import re
import shutil
import sys
import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from workbench.core.bench import Bench
from workbench.core.config.locations import config_dir
from workbench.core.config.reading import read_config_text
from workbench.core.errors import WorkbenchError
from workbench.core.system.installing import install_here
from workbench.tools.debugger.backend import Target

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_versions: dict[tuple[str, float], int] = {}


class Adapter(Struct, frozen=True, forbid_unknown_fields=True):
    command: Annotated[tuple[str, ...], Meta(min_length=1)]
    name: str = ""
    kinds: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    protocol: Literal["dap", "debugpy", "inspector"] = "dap"
    other_names: tuple[str, ...] = ()
    least_version: int = 0
    install: str = ""
    in_pane: bool = False
    configure_first: bool = False
    stops_each_thread: bool = False
    evaluate_context: str = "watch"
    exceptions: dict[str, tuple[str, ...]] = {}
    rust_panics: tuple[str, ...] = ()
    options: dict[str, Any] = {}
    launch: dict[str, Any] = msgspec.field(
        default_factory=lambda: {"program": "{program}", "args": "{args}", "cwd": "{cwd}"}
    )
    attach: dict[str, Any] = msgspec.field(default_factory=lambda: {"pid": "{pid}", "port": "{port}"})
    connect: dict[str, Any] | None = None

    def mentions(self, placeholder: str) -> bool:
        return f"{{{placeholder}}}" in json.dumps([self.command, self.options, self.launch])


class Unavailable(WorkbenchError):
    pass


def fill(template: Any, values: dict[str, Any]) -> Any:
    """A lone `{name}` keeps its value's type. An entry that needs a value of None is left out."""
    if isinstance(template, dict):
        return {key: done for key, sub in template.items() if (done := fill(sub, values)) is not None}
    if isinstance(template, list | tuple):
        return [done for sub in template if (done := fill(sub, values)) is not None]
    if not isinstance(template, str):
        return template
    names = [name for name in _PLACEHOLDER.findall(template) if name in values]
    if names and (template == f"{{{names[0]}}}"):
        return values[names[0]]
    if any(values[name] is None for name in names):
        return None
    return _PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), template)


@cache
def _shipped() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("adapters.toml").read_text(encoding="utf-8"))


def project_file(bench: Bench) -> Path:
    return bench.roots.cwd / ".workbench" / "dap.json"


def _read(path: Path) -> dict[str, dict[str, Any]]:
    try:
        found = json.loads(read_config_text(path).strip() or "{}")
        if isinstance(found, dict) and isinstance(found.get("adapters"), dict):
            found = found["adapters"]
        layer = msgspec.convert(found, dict[str, dict[str, Any]])
    except (ValueError, msgspec.ValidationError) as error:
        raise WorkbenchError(f"{path}: {error}. It maps each adapter's name to its fields.") from None
    for entry in layer.values():
        if isinstance(entry.get("command"), str):
            entry["command"] = [entry["command"]]
        if isinstance(entry.get("command"), list) and isinstance(entry.get("args"), list):
            entry["command"] += entry.pop("args")
        if "command" in entry:
            entry.setdefault("other_names", [])
    return layer


def known_adapters(bench: Bench) -> dict[str, Adapter]:
    """By preference: an added adapter comes before those that ship."""
    entries = {name: entry | {"name": name} for name, entry in _shipped().items()}
    adapters = msgspec.convert(entries, dict[str, Adapter])
    if (sys.platform, platform.machine()) == ("darwin", "arm64"):
        # gdb cannot run a program on Apple Silicon.
        adapters["gdb"] = adapters.pop("gdb")
    files = [config_dir() / "dap.json"]
    if bench.is_trusted(bench.roots.cwd):
        files.append(project_file(bench))
    for path in files:
        for name, entry in _read(path).items():
            entries[name] = entries.get(name, {}) | entry | {"name": name}
            try:
                adapter = msgspec.convert(entries[name], Adapter)
            except msgspec.ValidationError as error:
                raise WorkbenchError(f"{path}: adapter {name!r}: {error}.") from None
            adapters = {name: adapter} | adapters | {name: adapter}
    return adapters


async def locate(bench: Bench, adapter: Adapter) -> str:
    """The adapter's program. Raises `Unavailable`, with the reason."""
    first = fill(adapter.command[0], {"workbench_python": sys.executable})
    reason = f"{first} was not found"
    for name in map(os.path.expanduser, (first, *adapter.other_names)):
        # An old copy may come earlier on PATH than one that will do.
        for folder in [str(bench.roots.cwd)] if "/" in name else os.get_exec_path():
            if program := shutil.which(os.path.join(os.path.abspath(folder), name)):
                version = await _version(bench, program) if adapter.least_version else 0
                if version >= adapter.least_version:
                    return program
                reason = f"{program} is version {version}, and {adapter.least_version} or later is needed"
    raise Unavailable(reason)


async def _version(bench: Bench, program: str) -> int:
    key = (program, os.path.getmtime(program))
    if key not in _versions:
        said = (await bench.processes.run([program, "--version"], timeout=10)).stdout
        found = re.search(rb"(\d+)\.\d", re.sub(rb"\(.*?\)", b"", said))
        _versions[key] = int(found[1]) if found else 0
    return _versions[key]


async def choose(bench: Bench, target: Target, name: str | None) -> tuple[Adapter, str]:
    """The adapter for a target, and its program."""
    if project_file(bench).is_file() and not bench.is_trusted(bench.roots.cwd):
        await bench.ask_trust(bench.roots.cwd, "Its .workbench/dap.json names debug adapters to start.")
    adapters = known_adapters(bench)
    if name:
        fitting = [each for each in adapters.values() if name in (each.name, each.command[0])]
        fitting = fitting or [
            each for each in adapters.values() if name in (*each.kinds, each.name.split("-")[0])
        ]
    elif target.kind == "command":
        fitting = [adapters["debugpy"]]
    else:
        suffix = Path(target.program).suffix
        fitting = [
            each for each in adapters.values() if target.kind in each.kinds or suffix in each.extensions
        ]
    if not fitting:
        asked = f"There is no adapter named {name!r}" if name else f"No adapter is known for {target.command}"
        ignored = project_file(bench).is_file() and not bench.is_trusted(bench.roots.cwd)
        more = (
            "The project's dap.json is ignored until the folder is trusted"
            if ignored
            else "dap.json adds more"
        )
        raise WorkbenchError(f"{asked}. The adapters are: {', '.join(adapters)}. {more}.")
    lacks = []
    for adapter in fitting:
        if adapter.protocol == "inspector" and target.attaches:
            return adapter, ""
        if target.port and adapter.connect is not None:
            return adapter, ""
        try:
            return adapter, await locate(bench, adapter)
        except Unavailable as lack:
            remedy = f" Install it: {install_here(adapter.install)}" if adapter.install else ""
            lacks.append(f"{adapter.name}: {lack}.{remedy}")
    raise WorkbenchError("\n".join(["The debug adapter is missing.", *lacks]))
