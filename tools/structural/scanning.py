"""Visiting every file in which some pattern could match."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count
from workbench.core.processes.workers import Workers
from workbench.core.syntax import languages
from workbench.core.syntax.languages import Language
from workbench.core.workspace import listing, search_scope
from workbench.tools.structural.batch_matching import CandidateFile, Job, match_batch
from workbench.tools.structural.pattern import BadPattern, Pattern, compile_pattern

MAX_FILE_BYTES = 4_000_000
MAX_WORKERS = 8
# Up to this many are parsed sooner than a worker starts.
FILES_WITHOUT_WORKERS = 16
SCAN_SECONDS = 60
SHOWN_SKIPS = 5
_BATCH_FILES = 100

T = TypeVar("T")


class Parsers(Workers):
    """The library holds the GIL while it parses, so threads would use one core and stall the screen."""

    size = min(os.cpu_count() or 1, MAX_WORKERS)


@dataclass
class Scan(Generic[T]):
    found: list[T] = field(default_factory=list)
    searched: Counter[str] = field(default_factory=Counter)
    # Languages in which no pattern parses, with their number of files.
    passed_over: Counter[str] = field(default_factory=Counter)
    unread: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        more = len(self.unread) - SHOWN_SKIPS
        notes = [f"Skipped: {fault}" for fault in sorted(self.unread)[:SHOWN_SKIPS]]
        return [*notes, f"… and {count(more, 'more file')} skipped."] if more > 0 else notes

    def nothing_found(self) -> str:
        lines = [f"No matches in {_files(self.searched)}."]
        if self.passed_over:
            lines.append(f"Not searched, as the pattern does not parse there: {_files(self.passed_over)}.")
        return "\n".join([*lines, *self.notes])


def _files(numbers: Counter[str]) -> str:
    return ", ".join(count(number, f"{name} file") for name, number in numbers.most_common())


async def scan(
    bench: Bench,
    texts: Sequence[str],
    path: str | None,
    lang: str | None,
    visit: Callable[[CandidateFile], T | None],
    finding: type[T],
) -> Scan[T]:
    """`visit` must pickle, to run in a worker. Its findings come in the order of their paths."""
    wanted = languages.named(lang) if lang else None
    files = await _source_files(bench, path, wanted)
    result: Scan[T] = Scan()
    compiled = await asyncio.to_thread(_compile, texts, Counter(files.values()), result)
    job = Job(visit, compiled, bench.roots.all[0].path, MAX_FILE_BYTES)
    searched = [(name, files[name]) for name in sorted(files) if compiled[files[name]]]
    try:
        async with asyncio.timeout(SCAN_SECONDS):
            for found, unread in await _match_all(bench, job, searched, finding):
                result.found += found
                result.unread += unread
    except TimeoutError:
        raise WorkbenchError(f"Stopped after {SCAN_SECONDS} s. Give a narrower path, or a lang.") from None
    return result


async def _match_all(
    bench: Bench, job: Job[T], files: list[tuple[str, Language]], finding: type[T]
) -> list[tuple[list[T], list[str]]]:
    if len(files) <= FILES_WITHOUT_WORKERS:
        return [await asyncio.to_thread(match_batch, job, files)]
    # Many small batches, so that no worker is left alone with the large files.
    parsers, size = bench.service(Parsers), min(len(files) // (16 * Parsers.size) + 1, _BATCH_FILES)
    batches = (files[at : at + size] for at in range(0, len(files), size))
    returns = tuple[list[finding], list[str]]  # type: ignore[valid-type]
    tasks = [
        asyncio.create_task(
            parsers.call(f"{batch[0][0]} or a file near it", match_batch, job, batch, returns=returns)
        )
        for batch in batches
    ]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _source_files(bench: Bench, path: str | None, wanted: Language | None) -> dict[str, Language]:
    by_extension = languages.by_extension(wanted)
    files = {}
    for place in search_scope.places(path, bench):
        for name in [place.file] if place.file else await listing.files_under(bench, place.folder):
            language = by_extension.get(os.path.splitext(name)[1][1:].lower(), wanted if place.file else None)
            if language:
                files[os.path.join(place.folder, name)] = language
            elif place.file:
                raise WorkbenchError(
                    f"The language of {path} is unknown. Use search, or give lang: {languages.names()}."
                )
    if not files:
        kind = f"no {wanted.name} files" if wanted else "no files in a language that ast-grep parses"
        raise WorkbenchError(f"There are {kind} in {path or 'the project'} (ignored files are skipped).")
    return files


def _compile(
    texts: Sequence[str], present: Counter[Language], result: Scan[T]
) -> dict[Language, dict[int, Pattern]]:
    """Raises for a pattern that parses in none of the languages that could tell."""
    compiled: dict[Language, dict[int, Pattern]] = {language: {} for language in present}
    judges = [language for language, _ in present.most_common() if not language.lenient] or list(present)
    for index, text in enumerate(texts):
        faults = {}
        for language in present:
            try:
                compiled[language][index] = compile_pattern(text, language)
            except BadPattern as error:
                faults[language] = error
        if all(language in faults for language in judges):
            judge = next((language for language in judges if language.name != "json"), judges[0])
            hint = " If it is in another language, give lang." if len(present) > 1 else ""
            raise BadPattern(f"{faults[judge]}{hint}")
    for language, number in present.items():
        (result.searched if compiled[language] else result.passed_over)[language.name] = number
    return compiled
