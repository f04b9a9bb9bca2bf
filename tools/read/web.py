"""Fetching a URL within limits on size, time and redirects. Each host is approved before it is contacted."""

import asyncio
import re
import time
import zlib
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urljoin, urlsplit

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.core.processes.workers import Workers
from workbench.core.reading import selectors
from workbench.core.reading.page import Page
from workbench.core.reading.target import WebTarget, host_of
from workbench.core.tool import Access, Call, Tier
from workbench.core.workspace.textfile import show_size
from workbench.tools.read import content

if TYPE_CHECKING:
    import httpx2

MAX_BYTES = 20_000_000
FETCH_SECONDS = 20.0
MAX_REDIRECTS = 5

_HEADERS = {
    "User-Agent": "Workbench (a coding agent)",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
    "Accept-Encoding": "gzip",
}
_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)", re.IGNORECASE)


class Download(NamedTuple):
    url: str
    data: bytes
    media_type: str
    encoding: str | None


async def read(target: WebTarget, call: Call) -> Page:
    download = await _follow(target.url, call)
    return await call.bench.service(Workers).call(target.url, convert, download, target.suffix)


def convert(download: Download, suffix: str) -> Page:
    """This runs in a worker."""
    url, data, media_type, encoding = download
    # Hints for reading on come out as URL#:SELECTOR.
    name = f"{url.partition('#')[0]}#"
    is_html = "html" in media_type or (not media_type and _HTML_START.match(data))
    try:
        if is_html and not content.is_document(data) and not selectors.parse(suffix, url).raw:
            from workbench.tools.read.documents.html import read_page

            return read_page(data, encoding, url, name, suffix)
        return content.read_data(data, name, suffix, encoding=encoding)
    except WorkbenchError as error:
        raise WorkbenchError(str(error).replace(f"{name} ", f"{url} ")) from None


def _client() -> "httpx2.AsyncClient":
    """Slow, as it imports the library and loads the certificates."""
    from workbench.core.system.network import http_client

    return http_client(headers=_HEADERS, timeout=None)


async def _follow(url: str, call: Call) -> Download:
    first, approved, seconds = url, {host_of(url)}, FETCH_SECONDS
    async with await asyncio.to_thread(_client) as client:
        for _ in range(MAX_REDIRECTS + 1):
            if (host := host_of(url)) not in approved:
                await call.caller.require(
                    "read",
                    one_line(f"{url} (a redirect)"),
                    Access(Tier.EXEC, scope=host, host=urlsplit(url).hostname or ""),
                )
                approved.add(host)
            # The time that the user takes to answer does not count.
            since = time.monotonic()
            found = await _fetch(client, url, seconds)
            if isinstance(found, Download):
                return found
            url, seconds = found, seconds - (time.monotonic() - since)
    raise WorkbenchError(f"{first} redirects more than {MAX_REDIRECTS} times.")


async def _fetch(client: "httpx2.AsyncClient", url: str, seconds: float) -> Download | str:
    """The content, or the URL that it redirects to."""
    import httpx2

    try:
        async with asyncio.timeout(seconds), client.stream("GET", url) as response:
            if response.has_redirect_location:
                return urljoin(url, response.headers["location"])
            if not response.is_success:
                raise WorkbenchError(f"{url} answered {response.status_code} {response.reason_phrase}.")
            media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
            return Download(url, await _body(response, url), media_type, response.charset_encoding)
    except TimeoutError:
        raise WorkbenchError(f"{url} did not finish loading in {FETCH_SECONDS:g} s.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, zlib.error, ValueError) as error:
        raise WorkbenchError(f"Cannot load {url}: {one_line(str(error)) or type(error).__name__}") from None


async def _body(response: "httpx2.Response", url: str) -> bytes:
    too_large = WorkbenchError(f"{url} is over the limit of {show_size(MAX_BYTES)}.")
    declared = response.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > MAX_BYTES:
        raise too_large
    # Inflated here, a bounded piece at a time, since a small reply can hold gigabytes.
    packed = response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    data = bytearray()
    async for chunk in response.aiter_raw():
        data += inflater.decompress(chunk, MAX_BYTES + 1 - len(data)) if packed else chunk
        if max(len(data), response.num_bytes_downloaded) > MAX_BYTES:
            raise too_large
    return bytes(data)
