"""Where `search` and `find` look: one path if given, else every root."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.tool import READ, Access, read_access
from workbench.core.workspace import listing, textfile
from workbench.core.workspace.closed_paths import is_closed
from workbench.core.workspace.names import stored_name


@dataclass(frozen=True)
class Place:
    folder: Path
    # What goes before a name in the folder, to spell it as the model should.
    prefix: str
    # Set when the path names one file.
    file: str = ""
    # ripgrep's options for the glob, if one was given.
    globs: tuple[str, ...] = ()


def access(path: str | None, bench: Bench) -> Access:
    return read_access(bench, bench.roots.resolve(path)) if path else READ


def places(path: str | None, bench: Bench) -> list[Place]:
    if not path:
        return [Place(root, listing.prefix_of(bench, root)) for root in bench.roots.paths if root.is_dir()]
    found = bench.roots.resolve(path)
    if found.is_dir():
        return [Place(found, listing.prefix_of(bench, found))]
    textfile.open_regular(found, path).close()
    return [Place(found.parent, listing.prefix_of(bench, found.parent), found.name)]


def places_for(glob: str | None, path: str | None, bench: Bench) -> list[Place]:
    """What a glob spells out is looked at directly: with brackets, behind a link, or ignored."""
    if glob and "\0" in glob:
        raise WorkbenchError("A glob cannot hold a NUL character.")
    return [
        each
        for place in places(path, bench)
        for each in (_narrowed(place, glob, bench) if glob and not place.file else [place])
    ]


def _narrowed(place: Place, glob: str, bench: Bench) -> list[Place]:
    negation, glob = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
    # It may start with the folder's path, as results show that.
    for start in filter(None, ("./", f"{place.folder}/", place.prefix)):
        if glob.startswith(start):
            glob = f"/{glob.removeprefix(start)}"
            break
    whole = replace(place, globs=_options(negation, glob))
    parts, folder, prefix = [] if negation else glob.removeprefix("/").split("/"), place.folder, place.prefix

    def entry(name: str) -> Path | None:
        found = bench.roots.resolve(folder / name) if name not in ("", ".", "..") else None
        return found if found and (bench.roots.root_of(found) or found.is_relative_to(place.folder)) else None

    while len(parts) > 1 and (inner := entry(parts[0])) and os.path.isdir(inner):
        folder, prefix = inner, f"{prefix}{stored_name(folder, parts.pop(0))}/"
    if len(parts) == 1 and (file := entry(parts[0])) and os.path.isfile(file) and not is_closed(file):
        named = Place(folder, prefix, stored_name(folder, parts[0]))
        # A bare name matches at any depth too.
        return [named] if "/" in glob else [named, whole]
    if prefix == place.prefix:
        return [whole]
    return [Place(folder, prefix, globs=_options("", f"/{'/'.join(parts) or '**'}"))]


def _options(negation: str, glob: str) -> tuple[str, ...]:
    """Brackets are a class of characters, or part of a name, as in the routes of web frameworks."""
    literal = re.sub(r"(?<!\\)[][]", r"\\\g<0>", glob) if "]" in glob else glob
    ranges = (
        found for inside in re.findall(r"\[(.*?)\]", glob) for found in re.findall("(?=(.)-(.))", inside)
    )
    forms = [glob, literal] if all(first <= last for first, last in ranges) else [literal]
    return tuple(f"--glob={negation}{form}" for form in dict.fromkeys(forms))
