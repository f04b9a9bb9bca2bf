"""Finds the secret values in a project's `.env` files and their like."""

import contextlib
import fnmatch
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.core.workspace import textfile
from workbench.core.workspace.ignore_scope import SKIPPED_FOLDERS

MAX_FOLDERS = 2000
MAX_DEPTH = 4
MAX_FILE_BYTES = 256_000

SECRET_FILES = (
    *(".env", ".env[._-]*", "*.env", "*.env.local", ".envrc", ".dev.vars", ".flaskenv", ".npmrc", ".pypirc"),
    *(".my.cnf", "credentials", "*.tfvars", "*.secret", "*.secrets"),
    *(
        f"*{stem}.{kind}"
        for stem in ("credentials", "secret", "secrets")
        for kind in ("json", "y*ml", "toml", "ini")
    ),
)
_FILE_NAME = re.compile("|".join(map(fnmatch.translate, SECRET_FILES)), re.IGNORECASE)
_TEMPLATE = re.compile(r"example|sample|template|\.dist$", re.IGNORECASE)
_SECRET_NAME = re.compile(
    r"secret|passw(?:or)?d|passphrase|credential|authorization|(?:api|private|access)_?key|"
    r"(?:^|_)(?:pass|pwd|auth|salt|dsn|cookie)$|token(?:$|_\d|_(?:prod|dev|test|live))|._key(?:$|_\d|_base)"
)
_PLAIN_NAME = re.compile(
    r"public|publishable|^(?:use|enable|has|is)_|_(?:file|path|dir|name|url|uri|id|length|ttl|timeout|type)$|"
    r"(?:cache|sort|primary|foreign|partition|lookup|dict|row|next|prev|last|first|current)_(?:key|token)"
)
_GIVES_A_VERDICT = re.compile(
    r"_*(?:check|validate|verify|confirm|compare|reset|change|set|update|delete|send|list)(?![a-z])"
)
_ASSIGNMENT = re.compile(
    r"""(?:^[ \t]*(?:\#[ \t]*)?(?:export[ \t]+|-[ \t]+|//\S*/:)? | [{,][ \t]*(?=")) ["']?(?P<key>[\w.-]+)["']?
        [ \t]*[=:][ \t]*
        (?: "(?P<double>(?:[^"\\]|\\.)*)" | '(?P<single>[^']*)' | (?P<bare>[^\n]*?)(?=[ \t]+\#|[ \t]*$) )""",
    re.MULTILINE | re.VERBOSE,
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]*:([^\s/]+)@")
_NOT_A_SECRET = re.compile(
    r"true|false|yes|no|on|off|null|none|\$\{?\w+\}?|\$\(.*|[{\[|>]-?|-----.*-----", re.I
)


class Secret(NamedTuple):
    key: str
    value: str


def is_secret_key(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name).lower().strip("_")
    return bool(_SECRET_NAME.search(words)) and not _PLAIN_NAME.search(words)


def name_of_result(function: str) -> str:
    """`get_token` returns what its name says, and `check_password` a verdict."""
    name = re.split(r"[.:]", function)[-1]
    return "" if _GIVES_A_VERDICT.match(name) else name


def holds_settings(name: str) -> bool:
    return bool(_FILE_NAME.match(name)) and not _TEMPLATE.search(name)


def secrets_in(text: str) -> Iterator[Secret]:
    for found in _ASSIGNMENT.finditer(textfile.with_lf(text)):
        key, value = found["key"], found["double"] or found["single"] or found["bare"] or ""
        # A value of several lines is shown a line at a time.
        parts = re.split(r"\n|\\n", value) if is_secret_key(key) else _URL_PASSWORD.findall(value)
        for part in map(str.strip, parts):
            if part and not _NOT_A_SECRET.fullmatch(part):
                yield Secret(key, part)


class SecretFiles:
    """Looks again only at the folders and files whose modification time has changed."""

    def __init__(self) -> None:
        self._folders: dict[str, tuple[int, list[str], list[str]]] = {}
        self._files: dict[str, tuple[int, int]] = {}

    def new_secrets(self, roots: Iterable[Path], also: Iterable[Path] = ()) -> list[Secret]:
        """Those of the files that changed since the last call, in the roots or among `also`."""
        names = {*self._files, *(str(path) for path in also if holds_settings(path.name))}
        folders = [(str(root), 0) for root in roots]
        for folder, depth in folders:
            inner, files = self._list(folder)
            names.update(files)
            if depth < MAX_DEPTH:
                folders += [(each, depth + 1) for each in inner[: max(0, MAX_FOLDERS - len(folders))]]
        found: list[Secret] = []
        for name in sorted(names):
            with contextlib.suppress(OSError, WorkbenchError):
                status = os.stat(name)
                if self._files.get(name) != (stamp := (status.st_ctime_ns, status.st_size)):
                    found += secrets_in(textfile.load(Path(name), name, MAX_FILE_BYTES).text)
                    self._files[name] = stamp
        return found

    def _list(self, folder: str) -> tuple[list[str], list[str]]:
        try:
            changed = os.stat(folder).st_mtime_ns
            # The clock of file times is coarse, so a change just now may not be the last with this time.
            if self._folders.get(folder, (0,))[0] != changed or time.time_ns() - changed < 50_000_000:
                with os.scandir(folder) as scan:
                    entries = [entry for entry in scan if entry.name not in SKIPPED_FOLDERS]
                inner = [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
                files = [entry.path for entry in entries if holds_settings(entry.name) and entry.is_file()]
                self._folders[folder] = (changed, inner, files)
        except OSError:
            return [], []
        return self._folders[folder][1:]
