"""Keeping the providers' keys out of a recording's files."""

import os

from workbench.core.logs import provider_keys
from workbench.core.recording.storage.streams import Store

# A summary may keep only this much of a string.
KEY_START = 16


def remove_provider_keys(store: Store) -> None:
    """A program that reads one from a file has it in a variable."""
    keys = [key.encode() for key in provider_keys().values()]
    for name in os.listdir(store.folder / "steps") if keys else ():
        data = before = (store.folder / "steps" / name).read_bytes()
        for key in keys:
            first, *pieces = data.split(key[:KEY_START])
            rests = (piece[len(os.path.commonprefix([piece[:300], key[KEY_START:]])) :] for piece in pieces)  # noqa: RUF071
            data = b"[provider key]".join([first, *rests])
        if data != before:
            with store.lock:
                store.save(f"steps/{name}", data)
                for part in (part for stream in store.streams for part in stream.parts):
                    part.is_final = part.is_final and part.path.name != name
