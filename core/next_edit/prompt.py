"""All that the model is sent, assembled in one place."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from workbench.core.logs import redact
from workbench.core.next_edit.definitions import Definition
from workbench.core.next_edit.history import Step
from workbench.core.next_edit.secrets import holds_private_key, is_secret_name
from workbench.core.next_edit.text import Snapshot
from workbench.core.plaintext import encodable

REGION_CHARACTERS = 3000
PREFIX_CHARACTERS = 3000
SUFFIX_CHARACTERS = 1500
STEP_CHARACTERS = 1500
NOTES_CHARACTERS = 2000

CURSOR = "<|cursor|>"
TAG = re.compile(
    r"<\|/?(?:path|prefix|suffix|cursor|editable_region|edit_history|additional_context|observations)\w*\|>"
)


@cache
def instructions() -> str:
    return Path(__file__).with_name("instructions.md").read_text(encoding="utf-8")


def may_send(snapshot: Snapshot) -> bool:
    """Whether the file holds no secret and the model could repeat its region exactly."""
    region = snapshot.region
    if len(region) > REGION_CHARACTERS or TAG.search(region) or redact(encodable(region)) != region:
        return False
    return not is_secret_name(snapshot.path) and not holds_private_key("\n".join(snapshot.lines))


def _part(name: str, text: str) -> str:
    return f"<|{name}|>\n{text}\n<|/{name}|>"


def _quoted(text: str) -> str:
    """Escape the prompt's own tags in text from a file."""
    return TAG.sub(lambda tag: tag[0].replace("|", "¦"), redact(encodable(text)))


def _cut(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[: characters - 1]}…"


def build_prompt(
    snapshot: Snapshot, steps: Sequence[Step], definitions: Sequence[Definition], show: Callable[[Path], str]
) -> str:
    rows, region, at = snapshot.rows, snapshot.region, snapshot.cursor_offset
    prefix = _quoted("\n".join(snapshot.lines[: rows.start][-PREFIX_CHARACTERS // 10 :]))
    suffix = _quoted("\n".join(snapshot.lines[rows.stop :][: SUFFIX_CHARACTERS // 10]))
    diffs = ("\n".join(islice(step.diff(), STEP_CHARACTERS)) for step in steps)
    history = (_cut(_quoted(diff), STEP_CHARACTERS) for diff in diffs if not holds_private_key(diff))
    context = (f"{show(each.path)}:{each.row + 1}\n{each.text}" for each in definitions)
    notes = "\n".join(f"line {row + 1}: {note}" for row, note in snapshot.notes if row in rows)
    parts = {
        "path": _quoted(f"{show(snapshot.path)}, region at lines {rows.start + 1}-{rows.stop}"),
        "additional_context": _quoted("\n\n".join(context)),
        "edit_history": "\n\n".join(history),
        "observations": _cut(_quoted(notes), NOTES_CHARACTERS),
        "prefix": prefix[-PREFIX_CHARACTERS:],
        "editable_region": region[:at] + CURSOR + region[at:],
        "suffix": suffix[:SUFFIX_CHARACTERS],
    }
    return "\n".join(_part(name, text) for name, text in parts.items())
