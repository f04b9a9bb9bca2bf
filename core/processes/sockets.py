"""Reaching another Workbench process on its Unix socket."""

import socket
from pathlib import Path


def dial(path: Path, timeout: float | None = None) -> socket.socket | None:
    """None if nobody listens there."""
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(timeout)
    try:
        connection.connect(str(path))
    except OSError:
        connection.close()
        return None
    return connection
