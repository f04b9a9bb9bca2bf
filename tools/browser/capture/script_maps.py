"""The source map of a page's script. The page's own network loads it, so its limits hold."""

import base64
from urllib.parse import urljoin

from playwright.async_api import CDPSession, Error

from workbench.core.syntax.sourcemaps import MAP_BYTES, BadMap, SourceMap, inline_map


async def load_map(session: CDPSession, frame: str, script_url: str, address: str) -> SourceMap:
    if address.startswith("data:"):
        return inline_map(address)
    try:
        options = {"disableCache": True, "includeCredentials": True}
        wanted = {"frameId": frame, "url": urljoin(script_url, address), "options": options}
        resource = (await session.send("Network.loadNetworkResource", wanted))["resource"]
        if not resource.get("stream"):
            cause = resource.get("httpStatusCode") or resource.get("netErrorName")
            raise BadMap(f"its source map did not load ({cause})")
        data, part = bytearray(), {"eof": False}
        while not part["eof"] and len(data) <= MAP_BYTES:
            part = read = await session.send("IO.read", {"handle": resource["stream"], "size": 1 << 22})
            data += base64.b64decode(read["data"]) if read.get("base64Encoded") else read["data"].encode()
        await session.send("IO.close", {"handle": resource["stream"]})
    except (Error, ValueError) as error:
        raise BadMap(f"its source map did not load ({error})") from None
    if len(data) > MAP_BYTES:
        raise BadMap(f"its source map is larger than {MAP_BYTES >> 20} MiB")
    return SourceMap(bytes(data))
