"""The known language servers, and what `lsp.json` adds to them."""

import shlex
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from workbench.core.config.locations import config_dir
from workbench.core.config.reading import parse_json, read_config_text
from workbench.core.config.settings import merged
from workbench.core.errors import WorkbenchError
from workbench.core.syntax import languages

REQUEST_SECONDS = 60.0


class Server(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    command: Annotated[tuple[str, ...], Meta(min_length=1)]
    # ".py", or a whole name such as "Dockerfile".
    extensions: tuple[str, ...]
    # The nearest folder with one of these is the package. In a list of lists, earlier lists win.
    markers: tuple[str | tuple[str, ...], ...] = ()
    needs_marker: bool = False
    install: str = ""
    disabled: bool = False
    language_id: str = ""
    env: dict[str, str] = {}
    initialization_options: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    timeout: Annotated[float, Meta(gt=0)] = REQUEST_SECONDS
    # Files of a project that this server would run. "." is for servers that may run anything.
    project_code: tuple[str, ...] = (".",)
    # What to lay over this entry in a folder that is not trusted.
    untrusted: dict[str, Any] = {}
    # Added to its command in such a folder, unless a sandbox keeps it from writing there.
    untrusted_flags: tuple[str, ...] = ()
    # Installed with Workbench, whose copy comes first.
    bundled: bool = False
    # A file beside the real binary that tells it from another program of the same name.
    recognised_by: str = ""
    # It knows every file of its package from the first request, with none opened.
    indexes: bool = False
    # A file joins its index when its diagnostics come, and it notices changed headers only on opening.
    indexes_on_open: bool = False
    # It takes seconds to start, so reading one of its files starts it ahead of the first write.
    starts_on_read: bool = False
    # It sends `experimental/serverStatus`.
    reports_status: bool = False
    # Every name in its language has a definition, so code where it finds none is code that it cannot see.
    resolves_all_code: bool = False
    # Its references stop at `import a as b`.
    follow_aliases: bool = False
    # With "changes" it publishes only what differs from before, but does so when asked for diagnostics.
    diagnostics: Literal["standard", "tsserver", "changes"] = "standard"

    def serves(self, path: Path) -> bool:
        return path.suffix.lower() in self.extensions or path.name in self.extensions

    def language_of(self, path: Path) -> str:
        return self.language_id or languages.lsp_id(path)

    @property
    def marker_ranks(self) -> list[tuple[str, ...]]:
        plain = tuple(marker for marker in self.markers if isinstance(marker, str))
        return [rank for rank in (plain, *self.markers) if isinstance(rank, tuple) and rank]


def project_file(root: Path) -> Path:
    return root / ".workbench" / "lsp.json"


def servers(trusted_root: Path | None) -> tuple[Server, ...]:
    """In order of preference. What an `lsp.json` names comes first, the project's before the user's."""
    files = [config_dir() / "lsp.json", *([project_file(trusted_root)] if trusted_root else [])]
    return _layered(tuple((path, text) for path in files if (text := read_config_text(path)).strip()))


def known_extensions(trusted_roots: Iterable[Path]) -> set[str]:
    return {
        ending for root in (None, *trusted_roots) for server in servers(root) for ending in server.extensions
    }


@cache
def _layered(layers: tuple[tuple[Path, str], ...]) -> tuple[Server, ...]:
    built_in = tomllib.loads(Path(__file__).with_name("servers.toml").read_text(encoding="utf-8"))
    found = {name: msgspec.convert(entry | {"name": name}, Server) for name, entry in built_in.items()}
    for path, text in layers:
        named = {name: _override(found.get(name), name, entry, path) for name, entry in _entries(path, text)}
        found = named | {name: server for name, server in found.items() if name not in named}
    return tuple(server for server in found.values() if not server.disabled)


def _entries(path: Path, text: str) -> list[tuple[str, dict[str, Any]]]:
    document = parse_json(text, path)
    entries = document.get("servers", document) if isinstance(document, dict) else None
    if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
        raise WorkbenchError(f'{path} must look like {{"NAME": {{"command": [...], "extensions": [...]}}}}.')
    return list(entries.items())


def _override(known: Server | None, name: str, entry: dict[str, Any], path: Path) -> Server:
    fields = merged(msgspec.to_builtins(known) if known else {"project_code": []}, entry, {"name": name})
    try:
        if isinstance(fields.get("command"), str):
            fields["command"] = shlex.split(fields["command"])
        if "args" in fields:
            fields["command"] = [*fields.get("command", ())[:1], *fields.pop("args")]
        if "command" in entry:
            fields |= {"recognised_by": "", "bundled": False}
        server = msgspec.convert(fields, Server)
    except (ValueError, TypeError) as error:
        raise WorkbenchError(f"{path}, server {name}: {str(error).replace('$.', '')}.") from None
    dotted = (f".{each}" if each.isalnum() and each.islower() else each for each in server.extensions)
    return msgspec.structs.replace(server, extensions=tuple(dotted))
