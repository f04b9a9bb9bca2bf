"""Puts masks in the place of secrets, and secrets back in the place of masks: `bench.service(Masks)`."""

import contextlib
import hashlib
import os
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.core.config.locations import state_dir
from workbench.core.errors import WorkbenchError
from workbench.core.logs import provider_keys, redact
from workbench.core.secrets.finding import Secret, SecretFiles, is_secret_key, name_of_result
from workbench.core.workspace import closed_paths, textfile

if TYPE_CHECKING:
    from workbench.core.bench import Bench

MASK = re.compile(r"\[masked:[0-9a-f]{8}\]")
# How a provider's key is masked. After a name, as in `os.environ[OPENAI_API_KEY]`, it is code.
_KEY_MASK = re.compile(r"(?<![\w\])])\[(\w+|the key for [^\]\n]+)\]")
# This much of a secret is masked even where the rest was cut off.
PREFIX_CHARACTERS = 20


class Masks:
    """A secret stays masked until Workbench quits, even once it has left its file."""

    scope = "workspace"

    def __init__(self, bench: "Bench") -> None:
        self._bench = bench
        self._files = SecretFiles()
        self._secrets: tuple[Secret, ...] = ()
        self._values: dict[str, str] = {}
        self._refreshing = threading.Lock()

    @property
    def enabled(self) -> bool:
        return self._bench.settings.mask_secrets

    def refresh(self, also: Iterable[Path] = ()) -> None:
        """Learn the secrets that are in the project now. It blocks for some milliseconds."""
        if not self.enabled:
            return
        with self._refreshing, closed_paths.closing(None):
            if found := self._files.new_secrets(self._bench.roots.paths, also):
                for secret in found:
                    self.mask_of(secret.value)
                known = {*self._secrets, *found}
                self._secrets = tuple(sorted(known, key=lambda secret: (-len(secret.value), secret)))

    @cached_property
    def _salt(self) -> bytes:
        """Kept, so that a resumed conversation sees the same masks. Without it no guess can be checked."""
        salt = os.urandom(32)
        with contextlib.suppress(OSError):
            path = state_dir() / "mask-salt"
            with contextlib.suppress(FileExistsError), path.open("xb") as file:
                file.write(salt)
            return path.read_bytes()[:32]
        return salt

    def mask_of(self, value: str) -> str:
        """Equal values get equal masks."""
        digest = hashlib.blake2s(value.encode(errors="replace"), key=self._salt, digest_size=4)
        mask = f"[masked:{digest.hexdigest()}]"
        self._values[mask] = value
        return mask

    def hide(self, text: str) -> str:
        """`text` as the model may see it."""
        text = redact(text)
        if self.enabled:
            for secret in self._secrets:
                if secret.value[:PREFIX_CHARACTERS] in text:
                    text = self._hide_one(secret, text)
        return text

    def _hide_one(self, secret: Secret, text: str) -> str:
        key, value = secret
        if not _is_distinctive(value):
            # `postgres` or `1234` is an ordinary word anywhere but after its key, or in a URL.
            before = (
                rf"""{re.escape(key)}["']?\]?[ \t]*[=:][ \t]*["']?|://[^\s:/@]*:(?={re.escape(value)}@)"""
            )
            return re.sub(
                rf"({before}){re.escape(value)}(?!\w)", lambda found: found[1] + self.mask_of(value), text
            )
        text = text.replace(value, self.mask_of(value))
        return self._hide_cut(value, text) if len(value) > PREFIX_CHARACTERS else text

    def _hide_cut(self, value: str, text: str) -> str:
        """Masks the start of a value where a long line or a capture was cut short."""
        start, rest = value[:PREFIX_CHARACTERS], value[PREFIX_CHARACTERS:]
        hidden, *pieces = text.split(start)
        for piece in pieces:
            shown = os.path.commonprefix([piece, rest])  # noqa: RUF071
            if re.match(r"[\w+/=-]", piece[len(shown) :]):
                # It goes on differently, so it is another value with the same start.
                hidden += start + piece
            else:
                hidden += self.mask_of(start + shown) + piece[len(shown) :]
        return hidden

    def hide_captured(self, value: Any, name: str = "") -> Any:
        """For plain data that was captured unasked: also masks each string under a secret-looking name."""
        if isinstance(value, dict):
            return {key: self.hide_captured(each, str(key)) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.hide_captured(each, name) for each in value]
        if not isinstance(value, str):
            return value
        hidden = self.hide(value)
        # Lexers and parsers call their words tokens, and those are short.
        is_word = name.lower().endswith(("token", "key")) and not _is_distinctive(value)
        is_absent = value in ("", "undefined", "[Promise]")
        if self.enabled and hidden == value and is_secret_key(name) and not (is_word or is_absent):
            return value if MASK.fullmatch(value) else self.mask_of(value)
        return hidden

    def hide_traced(self, label: str, values: dict[str, Any]) -> Any:
        """For an event's values. A trace's result goes by its function's name."""
        if label.endswith(":return"):
            function = name_of_result(label.removesuffix(":return"))
            return {key: self.hide_captured(each, function) for key, each in values.items()}
        return self.hide_captured(values)

    def restored(self, arguments: Any, paths: Sequence[Path]) -> Any:
        """The arguments of a write, with each mask turned back into the value that the file holds."""
        if not any(map(self._has_mask, _strings(arguments))):
            return arguments
        held = []
        for path in paths:
            with contextlib.suppress(WorkbenchError):
                held.append(textfile.load(path).text)
        return _with_strings(arguments, lambda text: self._restored(text, "\n".join(held)))

    def _has_mask(self, text: str) -> bool:
        return bool(MASK.search(text)) or any(f"[{name}]" in text for name in provider_keys())

    def _restored(self, text: str, held: str) -> str:
        def value_of(mask: str, value: str | None) -> str:
            if value is not None and value in held:
                return value
            if mask in held:
                return mask
            raise _refusal(mask)

        def key_of(found: re.Match[str]) -> str:
            key = provider_keys().get(found[1])
            is_assigned = re.search(r"=[\"']?$", found.string[max(0, found.start() - 2) : found.start()])
            return value_of(found[0], key) if key and (key in held or is_assigned) else found[0]

        text = MASK.sub(lambda found: value_of(found[0], self._values.get(found[0])), text)
        return _KEY_MASK.sub(key_of, text)

    def refuse_masks(self, arguments: Any) -> None:
        """For a command or a cell, which would take a mask for the value."""
        for text in _strings(arguments):
            for mask in MASK.findall(text):
                if mask in self._values:
                    raise _refusal(mask)
            for name in provider_keys():
                if re.search(rf"=\W?\[{re.escape(name)}\]", text):
                    raise _refusal(f"[{name}]")


def _refusal(mask: str) -> WorkbenchError:
    return WorkbenchError(
        f"Nothing was done: {mask} stands for a secret that you cannot see. An edit may keep it in the file "
        "that holds it. To use it elsewhere, have the program read that file, or ask the user."
    )


def _is_distinctive(value: str) -> bool:
    """Whether the value is unlikely to turn up in other text by chance."""
    is_word = value.isdigit() or re.fullmatch(r"[A-Za-z][a-z_-]*|[A-Z_]+", value)
    return len(value) >= (20 if is_word else 8)


def _strings(value: Any) -> list[str]:
    found: list[str] = []
    _with_strings(value, found.append)
    return found


def _with_strings(value: Any, change: Callable[[str], object]) -> Any:
    if isinstance(value, dict):
        return {key: _with_strings(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_strings(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
