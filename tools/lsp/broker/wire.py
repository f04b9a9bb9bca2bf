"""What a workbench and the broker say to each other."""

from typing import Any

from msgspec import Struct

from workbench.tools.lsp.servers.catalog import Server


class ServerLaunch(Struct, frozen=True):
    """One server for one package. Workbenches that arrive at the same `key` share it."""

    key: str
    server: Server
    root: str
    env: dict[str, str]
    # A change in one of these folders means that libraries were installed or removed.
    libraries: tuple[str, ...] = ()
    sandboxed: bool = False


class _Order(Struct, frozen=True, tag=True, omit_defaults=True, kw_only=True):
    id: int = 0


class Register(_Order, frozen=True):
    launch: ServerLaunch


class Ask(_Order, frozen=True):
    """An LSP request, made once `opened` are open and `texts` stand in for what is on disk."""

    key: str
    method: str
    params: Any
    opened: tuple[str, ...] = ()
    texts: dict[str, str] = {}
    # Also open every file that holds this word, for servers that only know open files.
    word: str = ""


class Diagnose(_Order, frozen=True):
    key: str
    paths: tuple[str, ...]
    texts: dict[str, str] = {}


class Capabilities(_Order, frozen=True):
    key: str


class Status(_Order, frozen=True):
    pass


class Restart(_Order, frozen=True):
    pass


class Release(_Order, frozen=True):
    """This workbench no longer uses the servers that it registered."""


class Cancel(_Order, frozen=True):
    pass


class Leave(_Order, frozen=True):
    pass


Order = Register | Ask | Diagnose | Capabilities | Status | Restart | Release | Cancel | Leave


class Reply(Struct, frozen=True, omit_defaults=True):
    id: int
    result: Any = None
    error: str = ""
    # The server refused the request, and is still usable.
    declined: bool = False


class Running(Struct, frozen=True):
    name: str
    root: str
    state: str
    pid: int
    users: int
    starts: int
    detail: str
