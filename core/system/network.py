"""HTTP clients that follow the environment's proxy and certificate variables, however they are written."""

import contextlib
import ipaddress
import os
import socket
import ssl
import urllib.request
from typing import Any

# httpx2 would import it with the first client, in a race with the thread that imports an SDK.
import httpcore2  # noqa: F401
import httpx2

from workbench.core.errors import WorkbenchError

_SCHEMES = {"socks": "socks5", "": "http"}


def http_client(**options: Any) -> httpx2.AsyncClient:
    """Slow, as it loads the certificates."""
    return httpx2.AsyncClient(transport=_Routing(), **options)


class _Routing(httpx2.AsyncBaseTransport):
    """httpx2 can read the variables, but gives up at one that it cannot parse, even if that is unused."""

    def __init__(self) -> None:
        self._certificates = _certificates()
        self._routes: dict[str, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        variable, proxy = _proxy_for(request.url)
        if proxy not in self._routes:
            try:
                self._routes[proxy] = httpx2.AsyncHTTPTransport(
                    verify=self._certificates,
                    proxy=proxy or None,
                    socket_options=[(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)],
                )
            except (ValueError, httpx2.InvalidURL):
                raise WorkbenchError(
                    f"{variable} names no proxy that can be used. It should look like http://host:3128 or "
                    "socks5://host:1080."
                ) from None
        try:
            return await self._routes[proxy].handle_async_request(request)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            if proxy:
                raise httpx2.ProxyError(f"through the proxy in {variable}: {error}") from error
            raise

    async def aclose(self) -> None:
        for route in self._routes.values():
            await route.aclose()


def _certificates() -> ssl.SSLContext:
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        fault = "holds no certificate in PEM form" if isinstance(error, ssl.SSLError) else "cannot be read"
        variable = "SSL_CERT_FILE" if file else "SSL_CERT_DIR"
        raise WorkbenchError(f"{variable} names {file or folder}, which {fault}.") from None


def _proxy_for(url: httpx2.URL) -> tuple[str, str]:
    """The variable that applies and its address, or two empty strings."""
    proxies = urllib.request.getproxies()
    kind = url.scheme if proxies.get(url.scheme) else "all"
    if not proxies.get(kind) or any(_exempts(each.strip(), url) for each in proxies.get("no", "").split(",")):
        return "", ""
    scheme, _, rest = proxies[kind].rpartition("://")
    return f"{kind.upper()}_PROXY", f"{_SCHEMES.get(scheme, scheme)}://{rest}"


def _exempts(entry: str, url: httpx2.URL) -> bool:
    with contextlib.suppress(ValueError):
        network = ipaddress.ip_network(entry.replace("[", "").replace("]", ""), strict=False)
        return ipaddress.ip_address(url.host) in network
    entry = entry.lower().rpartition("://")[2]
    name, hosts = entry.lstrip("*."), (url.host, url.netloc.decode())
    return entry == "*" or (bool(name) and any(f".{host}".endswith(f".{name}") for host in hosts))
