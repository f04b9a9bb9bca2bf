"""What the watchers write for a recording. docs/recording.md describes the lines of a stream."""

import base64
import hashlib

from msgspec import Struct

FILE_ID_CHARACTERS = 7


class Site(Struct, array_like=True, frozen=True):
    """A place in the source that reports. A function's names are its own and then its parameters'."""

    kind: str
    line: int
    end: int
    # The index of its function's site.
    function: int
    names: list[str]


class SourceFile(Struct):
    """A file as it was when it ran."""

    path: str
    text: str
    sites: list[Site]


def file_id(identity: str) -> str:
    digest = hashlib.sha256(identity.encode(errors="replace")).digest()
    return base64.urlsafe_b64encode(digest).decode()[:FILE_ID_CHARACTERS]
