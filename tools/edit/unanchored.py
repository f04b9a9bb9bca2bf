"""Planning the changes that name no tag: `replace` and `write`."""

import os

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count
from workbench.core.reading.notebook import MARKER, Notebook
from workbench.core.reading.seen import Seen
from workbench.core.reading.selectors import merge, spell
from workbench.core.reading.source import display_name, is_notebook, source_from, source_of
from workbench.core.workspace.roots import Roots
from workbench.tools.edit import matching
from workbench.tools.edit.revision import Plan, Revision, revised, show

_SHOWN_CHARACTERS = 6000
_SHOWN_PLACES = 10


def plan_replace(given: str, old: str, new: str, everywhere: bool, roots: Roots, seen: Seen) -> Plan:
    path, name = roots.resolve(given), display_name(roots, given)
    if old == new:
        raise WorkbenchError("old and new are the same, so there is nothing to change.")
    history = seen.history(path)
    source = source_of(path, name, raw=bool(history) and not history[0].cells)
    found = matching.find(source.view, old, new)

    def refusal(reason: str, spans: list[tuple[int, int]]) -> WorkbenchError:
        return WorkbenchError(
            f"{reason}\n{show(seen, path, source, spans[:_SHOWN_PLACES], _SHOWN_CHARACTERS)}"
        )

    if not found.places:
        if misses := matching.near_misses(source.view, old):
            raise refusal(f"old was not found in {name}. The closest lines:", misses)
        raise WorkbenchError(f"old was not found in {name}, nor anything like it. Read the file again.")
    if len(found.places) > 1 and not everywhere:
        reason = f"old matches {len(found.places):,} places in {name}. Add lines around it, or set all."
        raise refusal(reason, found.places)
    if found.text is None:
        raise refusal(f"old matches in {name} only with other indentation. Copy it exactly:", found.places)
    notes = [
        f"[Matched ignoring {found.ignoring}]" if found.ignoring else "",
        f"[{count(len(found.places), 'match', 'matches')}]" if everywhere else "",
    ]
    version = seen.exactly(path, source)
    after = revised(source, found.text)
    return Plan(
        [Revision(path, source, after, version.seen if version else set(), note=" ".join(notes).strip())]
    )


def plan_write(given: str, content: str, roots: Roots, seen: Seen) -> Plan:
    path, name = roots.resolve(given), display_name(roots, given)
    if given.endswith("/"):
        raise WorkbenchError(f"{given} names a folder. Name a file; its folders are made as needed.")
    as_cells = bool(MARKER.match(content.lstrip()))
    if not os.path.lexists(path):
        as_cells = as_cells and is_notebook(name)
        if as_cells:
            after = source_from(Notebook.empty(name).from_text(content), name)
        else:
            after = revised(source_from(b"", name, raw=True), content)
        return Plan([Revision(path, None, after, None)])
    history = seen.history(path)
    read = source_of(path, name, raw=bool(history) and not history[0].cells)
    version = seen.exactly(path, read)
    if version is None and read.data:
        state = "changed since you read it" if history else "already exists, and you have not read it"
        raise WorkbenchError(f"{name} {state}. Read it before you overwrite it.")
    if version and (
        unseen := merge((at, at) for at in range(1, len(read.lines) + 1) if at not in version.seen)
    ):
        raise WorkbenchError(
            f"You have not read all of {name}, and write would replace all of it. "
            f"Read {name}:{spell(unseen[:40])}:raw first, or use edit."
        )
    source = source_from(read.data, name, raw=not as_cells)
    if read.cells and not source.cells and not source_from(content.encode(), name).cells:
        raise WorkbenchError(
            f"{name} is a notebook. Give its JSON, or cells that each start with `# %% [code]`."
        )
    if source.cells or not source.data:
        after = revised(source, content)
    else:
        content = content.removeprefix("\ufeff") if source.view.bom else content
        after = revised(source, source.view.with_own_ends(content))
    return Plan([Revision(path, source, after, None)])
