"""Which addresses the browser may open, and `browser.allowed_domains`."""

import contextlib
import ipaddress
import re
from collections.abc import Sequence
from urllib.parse import unquote, urljoin, urlsplit

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError

_LOCAL = re.compile(
    r"(localhost|[\w.-]+\.localhost|[\d.]+|\[[\da-f:]+\]|[\w.-]+(?=:\d))(:\d+)?([/?#]|$)", re.I
)


class Domains:
    """`a.com` covers its subdomains too, and `*.a.com` only those. An empty list allows all."""

    def __init__(self, entries: Sequence[str]) -> None:
        self._patterns = [pattern for entry in entries for pattern in _patterns(entry)]

    def allows(self, url: str) -> bool:
        host = urlsplit(url).hostname
        if not self._patterns or host is None:
            return True
        with contextlib.suppress(UnicodeError):
            host = host.encode("idna").decode()
        return any(host.endswith(each[1:]) if each[0] == "*" else host == each for each in self._patterns)

    def flags(self) -> list[str]:
        """Chromium's resolver sees every connection, where request hooks miss redirects and WebSockets."""
        if not self._patterns:
            return []
        rules = ", ".join(["MAP * ~NOTFOUND", *(f"EXCLUDE {pattern}" for pattern in self._patterns)])
        # A proxy would look the names up in Chromium's place.
        return [f"--host-resolver-rules={rules}", "--no-proxy-server"]


def _patterns(entry: str) -> list[str]:
    name = entry.strip().lower().rstrip(".")
    with contextlib.suppress(ValueError):
        return [str(ipaddress.ip_address(name.strip("[]")))]
    with contextlib.suppress(UnicodeError):
        host = name.removeprefix("*.").encode("idna").decode()
        if re.fullmatch(r"[\w-]+(\.[\w-]+)*", host):
            return [f"*.{host}"] if name.startswith("*.") else [host, f"*.{host}"]
    raise WorkbenchError(
        f"browser.allowed_domains holds {entry!r}. Write a host with no scheme, port or path: "
        "example.com, *.example.com or 127.0.0.1."
    )


def refusal(url: str) -> str:
    return f"{urlsplit(url).hostname} is not in browser.allowed_domains"


def address(bench: Bench, given: str, current: str = "") -> str:
    """The URL for what was typed: a URL, a host, a file of the project, or a path on the `current` site.

    Raises for one that is not allowed.
    """
    url = given.strip()
    if _LOCAL.match(url):
        url = f"http://{url}"
    elif not re.match(r"[a-z][a-z\d+.-]*:", url, re.I):
        path = bench.roots.resolve(url)
        is_own_file = bench.roots.root_of(path) and path.is_file()
        if current.startswith("http") and url.startswith(("/", "?", "#")) and not is_own_file:
            url = urljoin(current, url)
        else:
            url = path.as_uri() if path.is_file() or url.startswith(("/", ".", "~")) else f"https://{url}"
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise WorkbenchError(f"{given!r} is not a URL: {error}.") from None
    if parts.scheme not in ("http", "https", "file", "data") and url != "about:blank":
        raise WorkbenchError(f"The browser opens http, https, file and data URLs, not {parts.scheme}.")
    if parts.scheme == "file" and not bench.roots.root_of(bench.roots.resolve(unquote(parts.path))):
        raise WorkbenchError(
            f"{unquote(parts.path)} is outside the workspace. The user can /add-dir its folder."
        )
    if not Domains(bench.settings.browser.allowed_domains).allows(url):
        raise WorkbenchError(f"Refused: {refusal(url)}.")
    return url
