"""A conversation as Markdown: for /export, `history://` and the summariser."""

import json
import re
from collections.abc import Iterator, Sequence

from workbench.core.agent.entries import Entry, Note, Outcome, Prompt, Said, Summary
from workbench.core.model.messages import Text, Thinking, text_of
from workbench.core.views import DiffView


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def sections(entries: Sequence[Entry], longest_result: int | None = None) -> Iterator[str]:
    def cut(text: str) -> str:
        if longest_result is None or len(text) <= longest_result:
            return text
        return f"{text[: longest_result // 2]}\n[…]\n{text[-longest_result // 2 :]}"

    for entry in entries:
        match entry:
            case Prompt(_, text, attachments, automatic):
                given = (
                    fenced(cut(each.text)) if isinstance(each, Text) else "[image]" for each in attachments
                )
                yield "\n\n".join([f"## {'Automatic investigation' if automatic else 'User'}", text, *given])
            case Said(content):
                # Some models send their notes between calls as thinking.
                notes = [part.thinking.strip() for part in content if isinstance(part, Thinking)]
                quoted = ["> " + cut(note).replace("\n", "\n> ") for note in notes if note]
                if parts := [*quoted, *filter(None, [text_of(content)])]:
                    yield "\n\n".join(["## Agent", *parts])
            case Outcome(started, finished) if not started.parent:
                parts = [f"### {'✗' if finished.is_error or finished.failed else '✓'} {started.name}"]
                parts.append(fenced(cut(json.dumps(started.input, ensure_ascii=False)), "json"))
                parts.append(fenced(cut(finished.output)))
                if longest_result is None:
                    diffs = [f for view in finished.views if isinstance(view, DiffView) for f in view.files]
                    parts += [fenced(f"--- {d.path}\n+++ {d.path}\n{d.hunks}", "diff") for d in diffs]
                yield "\n\n".join(parts)
            case Note(text):
                yield f"> {text}"
            case Summary(text):
                yield f"## Summary of the above\n\n{text}"


def as_markdown(entries: Sequence[Entry]) -> str:
    return "\n\n".join(sections(entries)) + "\n"
