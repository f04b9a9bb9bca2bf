"""`read`: opens files, documents, databases, archives, pages and saved output."""

import asyncio
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from pydantic import Field

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.outputs import saved_output
from workbench.core.plaintext import encodable
from workbench.core.reading.target import FileTarget, ResourceTarget, WebTarget, host_of, locate
from workbench.core.tool import READ, Access, Arguments, Call, Result, Tier, Tool, read_access

if TYPE_CHECKING:
    from workbench.core.reading.page import Page

DESCRIPTION = """\
Read a text file, folder, PDF, Office file, ePub, image, notebook, SQLite database, archive or URL. \
Text comes as [path#TAG] then NUMBER:text lines; long source comes with bodies folded. Selectors:
a.py:50-80 a.py:50+30 a.py:-20 (last 20) a.py:1-9,40-60 a.py:raw (unfolded)
a.pdf:3-5 a.xlsx:Sheet a.zip:src/x.py:1-20
a.db a.db:orders a.db:orders?where=total>40&limit=5 a.db?q=SELECT …
pr://12 pr://12/diff output://ID agent://ID history://ID"""


class ReadArguments(Arguments):
    path: str = Field(min_length=1)


def access(arguments: ReadArguments, bench: Bench) -> Access:
    match locate(arguments.path, bench.roots):
        case FileTarget(path):
            return read_access(bench, path)
        case WebTarget(url):
            return Access(Tier.EXEC, scope=host_of(url), host=urlsplit(url).hostname or "")
        case ResourceTarget("pr"):
            return Access(Tier.EXEC, scope="pr://")
    return READ


async def read(arguments: ReadArguments, call: Call) -> Result:
    from workbench.tools.read import local

    match locate(arguments.path, call.bench.roots):
        case FileTarget() as file:
            page = await local.read(file, call)
        case WebTarget() as address:
            from workbench.tools.read import web

            page = await web.read(address, call)
        case ResourceTarget() as resource:
            page = await _resource(resource, call.bench)
    return Result(encodable(page.text), page.summary, page.views, page.images)


async def _resource(target: ResourceTarget, bench: Bench) -> "Page":
    from workbench.core.reading import lines
    from workbench.tools.read import local, pull_requests

    name = f"{target.scheme}://{target.id}"
    if target.scheme == "output":
        return await local.stream(saved_output(target.id), name, target.suffix)
    if target.scheme == "pr":
        return await pull_requests.read(target, bench)
    if target.scheme == "skill":
        from workbench.core.setup.library import Library

        text = await asyncio.to_thread(lambda: Library.of(bench).skill_text(target.id))
        return await asyncio.to_thread(lines.prose, name, text, target.suffix)
    if target.scheme not in bench.resources:
        known = ", ".join(f"{scheme}://" for scheme in ("https", "pr", "output", "skill", *bench.resources))
        raise WorkbenchError(f"read cannot open {target.scheme}:// here. It takes a path, or {known}.")
    return await asyncio.to_thread(
        lines.prose, name, bench.resources[target.scheme](target.id), target.suffix
    )


TOOLS = (
    Tool(
        "read",
        DESCRIPTION,
        ReadArguments,
        read,
        access,
        subject=lambda arguments: arguments.path,
        tiers=(Tier.READ, Tier.EXEC),
        runs_code=False,
        served=True,
    ),
)
