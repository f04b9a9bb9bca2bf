"""What travels on the relay's socket: a kind, a length, and that many bytes."""

import socket
import struct
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path

from workbench.core.config.locations import socket_path
from workbench.core.processes.sockets import dial

HEADER = struct.Struct("!BI")
FRAME_BYTES = 64 << 20
PATIENCE_SECONDS = 2

# Who listens: the app, or an MCP server that has no app to share.
APP, SERVER = "relay", "relay-mcp"


class Kind(IntEnum):
    # A program starts: JSON with `command`, `cwd` and its Unix `session`. Answered with IN_PANE or nothing.
    BEGIN = 1
    # One byte that numbers the stream, then raw output.
    OUTPUT = 2
    # Events that another bench captured.
    EVENTS = 3
    # JSON with a `query` and its `arguments`.
    QUERY = 4
    ANSWER = 5
    REFUSAL = 6
    # Events that `workbench run` has from the watcher, and the recording that it leaves in the cache.
    WATCHED = 7
    RECORDED = 8


IN_PANE = b"in a pane"


def frame(kind: Kind, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, len(payload)) + payload


def find_relay(folder: Path, listeners: Sequence[str] = (APP, SERVER)) -> socket.socket | None:
    """A connection to whoever has this folder open, or the nearest one above it."""
    paths = (socket_path(listener, place) for listener in listeners for place in (folder, *folder.parents))
    return next(filter(None, (dial(path, PATIENCE_SECONDS) for path in paths)), None)
