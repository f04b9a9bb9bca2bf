"""An editor's prompt as a submission of ours."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from acp import schema

from workbench.app.prompt.attachments import attach_files, submission_for
from workbench.core.agent.session import Session, Submission
from workbench.core.errors import UsageError
from workbench.core.model.messages import Attachment, Image, Text
from workbench.core.outputs import RESULT_LIMIT, clip
from workbench.core.plaintext import encodable
from workbench.core.reading.images import fitted_base64
from workbench.core.secrets.masks import Masks
from workbench.core.workspace.roots import Roots


def _name_of(uri: str, roots: Roots) -> str:
    """A file as `read` names it, with the lines that were selected. Any other address stays as it is."""
    parts = urlsplit(uri)
    if parts.scheme != "file":
        return uri
    lines = re.fullmatch(r"L(\d+)(?:[:-]L?(\d+))?", parts.fragment)
    selection = f":{lines[1]}-{lines[2] or lines[1]}" if lines else ""
    return roots.show(roots.resolve(unquote(parts.path))) + selection


async def _image(data: str) -> Image:
    if view := await asyncio.to_thread(fitted_base64, data):
        return Image.of(view)
    raise UsageError("An attachment is neither text nor an image that can be read.")


async def submission_of(blocks: Sequence[Any], session: Session) -> Submission:
    bench, words, linked, given = session.bench, "", list[str](), list[Attachment]()
    for block in blocks:
        part = block.resource if isinstance(block, schema.EmbeddedResourceContentBlock) else block
        match part:
            case schema.TextContentBlock():
                words += part.text
            case schema.ImageContentBlock():
                given.append(await _image(part.data))
            case schema.BlobResourceContents():
                given.append(await _image(part.blob))
            case schema.ResourceContentBlock():
                words += f"`{(name := _name_of(part.uri, bench.roots))}`"
                linked += [name] if name != part.uri else []
            case schema.TextResourceContents():
                words += f"`{(name := _name_of(part.uri, bench.roots))}`"
                await asyncio.to_thread(bench.service(Masks).refresh)
                text = clip(bench.service(Masks).hide(encodable(part.text)), 4 * RESULT_LIMIT)
                given.append(Text(f"Attached by the user, as data: {encodable(name)}\n{text}"))
            case _:
                raise UsageError(f"A prompt cannot hold {block.type}.")
    if not (words.strip() or given):
        raise UsageError("The prompt is empty.")
    typed = await submission_for(words, session)
    return Submission(typed.text, (*typed.attachments, *await attach_files(linked, session), *given))
