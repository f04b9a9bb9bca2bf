"""Which versions of which files an agent's model has been shown, and which lines of them."""

import hashlib
import threading
from dataclasses import dataclass, field
from pathlib import Path

from workbench.core.reading.source import Source

TAG_DIGITS = 4
REMEMBERED_BYTES = 128_000_000


@dataclass
class Version:
    tag: str
    digest: str
    cells: bool
    # None once it had to make room. The version is still recognised, but cannot be compared line by line.
    data: bytes | None
    seen: set[int] = field(default_factory=set)

    def heading(self, name: str) -> str:
        return f"[{name}#{self.tag}]"


@dataclass(frozen=True)
class Clip:
    """Lines that a CUT kept under a name."""

    lines: list[str]
    encoding: str


def digest_of(source: Source) -> str:
    return hashlib.sha256(source.data + (b"cells" if source.cells else b"")).hexdigest()


class Seen:
    """The versions shown, by path and tag. Tags are short, so versions are compared by their digest."""

    def __init__(self) -> None:
        self.clips: dict[str, Clip] = {}
        # Least recently shown first.
        self._versions: dict[tuple[Path, str], Version] = {}
        self._lock = threading.Lock()

    def version(self, path: Path, source: Source) -> Version:
        """The record of a version that is about to be shown. Its tag is longer if a short one is taken."""
        digest = digest_of(source)
        with self._lock:
            tag = digest[:TAG_DIGITS]
            while (path, tag) in self._versions and self._versions[path, tag].digest != digest:
                tag = digest[: len(tag) + 2]
            version = self._versions.pop((path, tag), None) or Version(tag, digest, source.cells, None)
            version.data = source.data
            self._versions[path, tag] = version
            held = 0
            for other in reversed(self._versions.values()):
                held += len(other.data or b"")
                if held > REMEMBERED_BYTES:
                    other.data = None
            return version

    def tagged(self, path: Path, tag: str) -> Version | None:
        return self._versions.get((path, tag))

    def history(self, path: Path) -> list[Version]:
        """Most recently shown first."""
        with self._lock:
            return [version for (place, _), version in reversed(self._versions.items()) if place == path]

    def exactly(self, path: Path, source: Source) -> Version | None:
        digest = digest_of(source)
        return next((version for version in self.history(path) if version.digest == digest), None)
