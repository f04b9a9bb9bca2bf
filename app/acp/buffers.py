"""The text that the editor holds and has not saved.

`read` and the editing tools work on it. Before a write it is saved as the user's own, so that undoing the
write goes back to it, and afterwards the editor is given the result.
"""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import acp
from acp import schema

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.reading import unsaved
from workbench.core.workspace import textfile
from workbench.core.workspace.changes import Change
from workbench.core.workspace.review import reviewed_by

ANSWER_SECONDS = 10
# How long an editor may take to notice that a file changed on disk.
RELOAD_SECONDS = 1.0

_UNANSWERED = (acp.RequestError, TimeoutError, ConnectionError, ValueError)


class Buffers:
    def __init__(
        self, bench: Bench, client: acp.Client, session_id: str, files: schema.FileSystemCapabilities
    ) -> None:
        self._bench, self._client, self._id, self._files = bench, client, session_id, files
        # Hashes of the texts that each file has had on disk in this turn. A buffer with an older one lags.
        self._saved: dict[Path, set[int]] = defaultdict(set)
        self._to_update: set[Path] = set()
        bench.writer.observers.insert(0, self._update_editor)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        if not self._files.read_text_file:
            yield
            return
        self._saved.clear()
        with unsaved.from_editor(self._unsaved_bytes), reviewed_by(self):
            yield

    async def _unsaved_bytes(self, path: Path) -> bytes | None:
        """What the editor would save, if that is not what the disk holds."""
        try:
            disk = await asyncio.to_thread(textfile.load, path)
            self._saved[path].add(hash(textfile.with_lf(disk.text)))
            text = await self._buffer(path)
            age = time.time() - path.stat().st_mtime
            if hash(text) not in self._saved[path] and 0 <= age < RELOAD_SECONDS:
                await asyncio.sleep(RELOAD_SECONDS - age)
                text = await self._buffer(path)
        except TimeoutError:
            raise WorkbenchError(
                f"The user's editor did not say within {ANSWER_SECONDS} s whether "
                f"{self._bench.roots.show(path)} has unsaved changes, so it was left alone. Try again."
            ) from None
        except (WorkbenchError, OSError, *_UNANSWERED):
            return None
        # An editor that guesses another encoding than ours shows other text for the same bytes.
        is_decoded_alike = disk.encoding.startswith("utf") or "\ufffd" not in text
        return disk.rewrite(text) if hash(text) not in self._saved[path] and is_decoded_alike else None

    async def _buffer(self, path: Path) -> str:
        answer = await asyncio.wait_for(self._client.read_text_file(self._id, str(path)), ANSWER_SECONDS)
        return textfile.with_lf(answer.content.removeprefix("\ufeff"))

    def previewed(self, changes: Sequence[Change]) -> None:
        pass

    async def check(self, changes: Sequence[Change]) -> None:
        saves = []
        for change in changes:
            if change.before is None or (held := await self._unsaved_bytes(change.path)) is None:
                continue
            if held != change.before or not self._files.write_text_file:
                raise WorkbenchError(
                    f"{self._bench.roots.show(change.path)} has unsaved changes in the user's editor "
                    "that this would lose, so nothing was written. Read it again, or ask them to save it."
                )
            saves.append(Change(change.path, await asyncio.to_thread(change.path.read_bytes), held))
        if saves:
            await self._bench.writer.apply(saves, by_user=True, checkpoint=False)
            self._to_update |= {change.path for change in saves}

    async def _update_editor(self, changes: Sequence[Change]) -> str:
        """An editor reloads a saved buffer by itself, but would call an unsaved one a conflict."""
        for change in changes:
            if change.path in self._to_update and change.after is not None:
                self._to_update.remove(change.path)
                text = textfile.decode(change.after).text
                with contextlib.suppress(*_UNANSWERED):
                    await asyncio.wait_for(
                        self._client.write_text_file(self._id, str(change.path), text), ANSWER_SECONDS
                    )
        return ""
