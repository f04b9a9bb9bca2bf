"""Turning an SDK's exceptions into ours. The Anthropic and OpenAI SDKs have the same exception classes."""

import asyncio
import contextlib
import re
import ssl
from collections.abc import Awaitable, Callable, Iterator
from types import ModuleType
from typing import Any

import httpx2

from workbench.core.config.providers import Endpoint
from workbench.core.errors import WorkbenchError
from workbench.core.model import errors
from workbench.core.model.access import address_setting
from workbench.core.model.reply import Reply
from workbench.core.plaintext import one_line

LONGEST_WAIT_SECONDS = 60
TIMEOUT = httpx2.Timeout(600, connect=10)
DESCRIBE_SECONDS = 3

_API_NAMES = {"messages": "Messages", "chat": "Chat Completions", "responses": "Responses"}
_TOO_LONG = re.compile(
    r"prompt is too long|exceeds? (?:the )?(?:available )?context|context[ _](?:length|window)"
    r"|input token count.* exceeds",
    re.I,
)
_IMAGES = re.compile(r"\bimages?\b|image_url|input_image|too much media|multimodal", re.I)
_STALE_THINKING = re.compile(
    r"signature|`thinking`.*block|encrypted.content|reasoning_content|'rs_|'reasoning' was"
)
_TEMPORARY = ("api_error", "rate_limit_error", "timeout_error", "server_error", "rate_limit_exceeded")
# These come with a 429 too, but no wait of ours outlasts them.
_OUT_OF_CREDIT = ("enforced_spend_limit_reached", "insufficient_quota")


class Faults:
    def __init__(self, sdk: ModuleType, base_error: type[Exception], endpoint: Endpoint) -> None:
        self._sdk, self._base_error, self._endpoint = sdk, base_error, endpoint

    async def consume(
        self, opening: Awaitable[Any], take: Callable[[Any], None], reply: Reply, model: str
    ) -> None:
        """Hand each event of an SDK's stream to `take`, which must end with a stop reason in `reply`."""
        with self.translated(model):
            async with await opening as events:
                async for event in events:
                    reply.received.append(event)
                    try:
                        take(event)
                    except (AttributeError, TypeError, KeyError) as error:
                        raise errors.TemporaryFailure from error
                    # Events that are already buffered would otherwise keep the screen waiting.
                    await asyncio.sleep(0)
        if not reply.received and "event-stream" not in events.response.headers.get("content-type", ""):
            raise self._wrong_api(events.response.url)
        if reply.stop_reason is None:
            raise errors.TemporaryFailure

    @contextlib.contextmanager
    def translated(self, model: str) -> Iterator[None]:
        try:
            yield
        except self._sdk.APIConnectionError as error:
            host = error.request.url.host
            if bad := _bad_certificate(error):
                raise errors.ModelError(
                    f"The certificate of {host} was not accepted ({bad.verify_message}). "
                    "Behind a proxy, set SSL_CERT_FILE to its certificate."
                ) from error
            if isinstance(cause := error.__cause__, WorkbenchError):
                raise errors.ModelError(str(cause)) from error
            if isinstance(cause, httpx2.ReadTimeout):
                raise errors.TemporaryFailure(f"{host} took too long to answer") from error
            route = f" ({one_line(str(cause))})" if isinstance(cause, httpx2.ProxyError) else ""
            raise errors.TemporaryFailure(f"No connection to {host}{route}") from error
        except self._sdk.APIStatusError as error:
            raise self._refusal(error.response, error.body or error.message, model) from error
        except self._sdk.APIError as error:
            raise stream_failure(error.body or error.message) from error
        except (httpx2.TransportError, ValueError) as error:
            raise errors.TemporaryFailure from error
        except self._base_error as error:
            raise errors.ModelError(one_line(str(error), 400)) from error

    def _refusal(self, response: httpx2.Response, body: object, model: str) -> errors.ModelError:
        status, url = response.status_code, response.url
        message = _details(body)[1]
        if status == 401 or re.search(r"valid API key|API key not valid", message):
            variable = f"check {self._endpoint.key_env}, or " if self._endpoint.key_env else ""
            return errors.ModelError(f"The API key was rejected: {variable}use /login.")
        # OpenRouter answers 404 when no server of a model takes images.
        if status in (404, 405) and not _IMAGES.search(message):
            if not _names_an_error(response) or "/v1/v1/" in url.path or status == 405:
                return self._wrong_api(url)
            return errors.UnknownModel(
                f"{url.host} knows no model named {model}: choose another with /model or --model."
            )
        return _classify(status, body, response.headers)

    def _wrong_api(self, url: httpx2.URL) -> errors.ModelError:
        advice = "Leave /v1 out of" if "/v1/v1/" in url.path else "Check"
        return errors.ModelError(
            f"{url.scheme}://{url.netloc.decode()}{url.path} does not speak the "
            f"{_API_NAMES[self._endpoint.api]} API. {advice} {address_setting(self._endpoint)}."
        )


def stream_failure(body: object) -> errors.ModelError:
    """An error that came in the middle of a stream. Some servers put an HTTP status in its code."""
    code = body.get("code") if isinstance(body, dict) else None
    return _classify(code if isinstance(code, int) else 200, body, httpx2.Headers())


def _classify(status: int, body: object, headers: httpx2.Headers) -> errors.ModelError:
    kinds, message = _details(body)
    error: errors.ModelError
    if status == 413:
        error = errors.RequestTooLarge(message)
    elif _TOO_LONG.search(f"{message} {kinds}"):
        error = errors.PromptTooLong(message)
    elif status != 429 and _IMAGES.search(message):
        error = errors.ImagesRejected(f"The service would not take an image: {message}")
    elif reason := _retry_reason(status, body, headers):
        return errors.TemporaryFailure(reason, _retry_after(headers))
    elif status == 400 and _STALE_THINKING.search(message):
        error = errors.ThinkingRejected(message)
    else:
        error = errors.ModelError(f"The service refused the request ({status}): {message}")
    if status in (400, 422):
        error.complaint = message
    return error


def _details(body: object) -> tuple[list[str], str]:
    """An error's type and code, and its message."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error", body)
    if isinstance(body, dict):
        message = body.get("message") or body.get("detail") or ""
        # OpenRouter passes on what the model's own service said.
        if isinstance(more := body.get("metadata"), dict) and more.get("raw"):
            message = f"{message}: {more['raw']}"
        return [str(body.get("type", "")), str(body.get("code", ""))], one_line(str(message), 400)
    return [], one_line(str(body), 200)


def _names_an_error(response: httpx2.Response) -> bool:
    return "json" in response.headers.get("content-type", "") and '"error"' in response.text


def _retry_reason(status: int, body: object, headers: httpx2.Headers) -> str | None:
    kinds, message = _details(body)
    advice = headers.get("x-should-retry")
    if advice == "false" or any(code in str(body) for code in _OUT_OF_CREDIT):
        return None
    if status == 429:
        return "Rate limited"
    if status == 529 or "overloaded_error" in kinds:
        return "The service is overloaded"
    if advice == "true" or status >= 500 or status in (408, 409) or set(kinds) & set(_TEMPORARY):
        return f"The service failed ({message or status})"
    return None


def _retry_after(headers: httpx2.Headers) -> float | None:
    wait = headers.get("retry-after", "")
    return min(float(wait), LONGEST_WAIT_SECONDS) if re.fullmatch(r"\d+(\.\d+)?", wait) else None


def _bad_certificate(error: BaseException | None) -> ssl.SSLCertVerificationError | None:
    if error is None or isinstance(error, ssl.SSLCertVerificationError):
        return error
    return _bad_certificate(error.__cause__ or error.__context__)


def without_custom_headers(variable_text: str, omit: object, own: dict[str, str]) -> dict[str, Any]:
    """Headers that cancel those which an SDK takes from its variable, as they are for its service alone."""
    names = (line.partition(":")[0].strip() for line in variable_text.split("\n") if ":" in line)
    return {name: own.get(name.lower(), omit) for name in names}
