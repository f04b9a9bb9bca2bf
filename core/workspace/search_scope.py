"""Where `search` and `find` look: one path if given, else every root."""

from dataclasses import dataclass
from pathlib import Path

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.tool import READ, Access, read_access
from workbench.core.workspace import listing, textfile


@dataclass(frozen=True)
class Place:
    folder: Path
    # What goes before a name in the folder, to spell it as the model should.
    prefix: str
    # Set when the path names one file.
    file: str = ""

    def glob_option(self, glob: str) -> str:
        """ripgrep's option for a glob, which may start with the folder's path as results show it."""
        if "\0" in glob:
            raise WorkbenchError("A glob cannot hold a NUL character.")
        negation = "!" if glob.startswith("!") else ""
        glob = glob.removeprefix("!")
        for start in filter(None, ("./", f"{self.folder}/", self.prefix)):
            if glob.startswith(start):
                return f"--glob={negation}/{glob.removeprefix(start)}"
        return f"--glob={negation}{glob}"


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
