"""One conversation's versions of files: each is `SHA256.gz`, or plain `SHA256` if format 1 stored it."""

import contextlib
import gzip
import os
import re
import zlib
from pathlib import Path

from workbench.core.checkpoints.states import digest_of
from workbench.core.config.locations import state_dir, state_path
from workbench.core.errors import WorkbenchError
from workbench.core.system.atomic import replace_file


class Store:
    def __init__(self, conversation_id: str) -> None:
        self.name = re.sub(r"[^\w-]", "_", conversation_id)
        self.folder = state_path("checkpoints", self.name)

    def make(self) -> None:
        if not self.folder.is_dir():
            state_dir("checkpoints", self.name)

    def keep(self, data: bytes, *, sync: bool = True) -> Path:
        """Store one version of a file, and say where. With `sync`, it also outlasts a power cut."""
        path = self.folder / f"{digest_of(data)}.gz"
        try:
            # The cap drops the versions that were used longest ago.
            os.utime(path)
        except OSError:
            self.make()
            replace_file(path, gzip.compress(data, 4, mtime=0), sync=sync)
        return path

    def has(self, digest: str) -> bool:
        return (self.folder / f"{digest}.gz").exists() or (self.folder / digest).exists()

    def load(self, digest: str, of: object) -> bytes:
        """`of` names the file in an error."""
        for name in (f"{digest}.gz", digest):
            with contextlib.suppress(OSError, EOFError, zlib.error):
                data = (self.folder / name).read_bytes()
                data = data if name == digest else gzip.decompress(data)
                if digest_of(data) == digest:
                    return data
        raise WorkbenchError(f"The checkpoint of {of} is missing or damaged.")
