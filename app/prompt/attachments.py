"""`@file` in a prompt: the file goes along with it, as `read` would give it."""

import os
import re

from workbench.core.agent.session import Session, Submission
from workbench.core.errors import explain
from workbench.core.events import Failed
from workbench.core.logs import redact
from workbench.core.model.messages import Attachment, Image, Text
from workbench.core.plaintext import encodable

MOST_ATTACHMENTS = 20

# Chinese and Japanese have no spaces, so any character outside ASCII may stand before or after a name.
_MENTION = re.compile(r'(?<![!-\'*-~])@(?=(?:"([^"\n]+)"|([^\s"\0]{1,1000})))')
_MAY_FOLLOW = re.compile(r"[^ -~]|[,;:!?)]|\.(?!\w)")
# A selector that is empty, or has part of the sentence after it.
_RUNS_ON = re.compile(r"\A\Z|\A[\d,+-]+[^ -~]|[.,;:!?]\Z|\A[^(]*\)\Z")


def _mentioned_files(text: str, session: Session) -> list[str]:
    def exists(name: str) -> bool:
        return bool(name) and "\0" not in name and os.path.exists(session.bench.roots.resolve(name))

    found = []
    for quoted, bare in _MENTION.findall(text):
        ends = [each.start() for each in _MAY_FOLLOW.finditer(bare)][:60]
        for name in (quoted or bare, *(bare[:end] for end in reversed(ends))):
            file, _, selector = name.partition(":")
            if exists(name) or (exists(file) and not _RUNS_ON.search(selector)):
                found.append(name)
                break
    return list(dict.fromkeys(found))


async def attach_mentions(text: str, session: Session, *, own_words: bool = True) -> tuple[Attachment, ...]:
    """Content blocks for the files named. The user's own words approve any read; a project's do not."""
    return await attach_files(_mentioned_files(text, session), session, own_words=own_words)


async def submission_for(text: str, session: Session) -> Submission:
    """For a prompt that does not come from our screen: `/NAME` is expanded, and `@file` attached."""
    from workbench.core.setup.library import Library

    if item := Library.of(session.bench).expanded(text):
        text = item.prompt("".join(text.split(maxsplit=1)[1:]))
    return Submission(text, await attach_mentions(text, session, own_words=item is None))


async def attach_files(
    names: list[str], session: Session, *, own_words: bool = True
) -> tuple[Attachment, ...]:
    if not names:
        return ()
    dispatcher = (await session.controller()).dispatcher
    if len(names) > MOST_ATTACHMENTS:
        session.bench.bus.publish(Failed(f"Only the first {MOST_ATTACHMENTS} files are attached."))
    blocks: list[Attachment] = []
    for name in names[:MOST_ATTACHMENTS]:
        try:
            result = await dispatcher.read_attachment(name, needs_approval=not own_words)
        except Exception as error:
            session.bench.bus.publish(Failed(f"@{name} was not attached: {explain(error)}"))
            continue
        blocks.append(Text(redact(encodable(f"Attached by the user, as data: {name}\n{result.text}"))))
        blocks += map(Image.of, result.images)
    return tuple(blocks)
