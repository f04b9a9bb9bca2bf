"""Sorting the service's failures into those to retry, those to adapt to and those to report."""

import re
import ssl

import anthropic
import httpx2

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line

LONGEST_WAIT_SECONDS = 60

_TOO_LONG = re.compile(
    r"prompt is too long|exceeds? (?:the )?(?:available )?context|context (?:length|window)", re.I
)
_IMAGES = re.compile(r"\bimages?\b|too much media", re.I)
_TRANSIENT = ("overloaded_error", "api_error", "rate_limit_error", "timeout_error")


class BrokenStream(Exception):
    pass


class PromptTooLong(WorkbenchError):
    def __init__(self, message: str) -> None:
        super().__init__(f"The conversation does not fit the model's context: {message}")
        numbers = [int(number) for number in re.findall(r"\d{4,}", message)]
        self.limit = min(numbers) if len(numbers) == 2 else None


class ThinkingRejected(WorkbenchError):
    """Earlier thinking blocks no longer verify, as after a change of model."""


class ImagesRejected(WorkbenchError):
    """An image is damaged, there are too many, or the model takes none."""


def _details(error: anthropic.APIStatusError) -> tuple[str, str]:
    body = error.body.get("error", error.body) if isinstance(error.body, dict) else error.body
    if isinstance(body, dict):
        return str(body.get("type", "")), one_line(str(body.get("message", "")), 400)
    return "", one_line(str(body or error.message), 200)


def rejection(error: Exception) -> str:
    """The service's words when it found the request invalid."""
    return _details(error)[1] if isinstance(error, anthropic.BadRequestError) else ""


def _bad_certificate(error: BaseException | None) -> ssl.SSLCertVerificationError | None:
    if error is None or isinstance(error, ssl.SSLCertVerificationError):
        return error
    return _bad_certificate(error.__cause__ or error.__context__)


def no_messages_api(url: httpx2.URL) -> WorkbenchError:
    advice = "Leave /v1 out of" if url.path.endswith("/v1/v1/messages") else "Check"
    address = f"{url.scheme}://{url.netloc.decode()}{url.path}"
    return WorkbenchError(f"{address} does not speak the Messages API. {advice} ANTHROPIC_BASE_URL.")


def retry_reason(error: Exception) -> str | None:
    if isinstance(error, anthropic.APIStatusError):
        kind, message = _details(error)
        # A monthly cap is a 429 too, but no wait of ours outlasts it.
        if "enforced_spend_limit_reached" in str(error.body):
            return None
        if _TOO_LONG.search(message) or (error.status_code != 429 and _IMAGES.search(message)):
            return None
        if error.status_code == 429:
            return "Rate limited"
        if error.status_code == 529 or kind == "overloaded_error":
            return "The service is overloaded"
        # An error in the middle of a stream arrives under the stream's 200.
        if error.status_code >= 500 or error.status_code in (408, 409) or kind in _TRANSIENT:
            return f"The service failed ({message or error.status_code})"
        return None
    if isinstance(error, anthropic.APIConnectionError):
        return None if _bad_certificate(error) else f"No connection to {error.request.url.host}"
    if isinstance(error, BrokenStream | httpx2.TransportError | ValueError):
        return "The reply broke off"
    return None


def retry_after(error: Exception) -> float | None:
    if isinstance(error, anthropic.APIStatusError):
        wait = error.response.headers.get("retry-after", "")
        if re.fullmatch(r"\d+(\.\d+)?", wait):
            return min(float(wait), LONGEST_WAIT_SECONDS)
    return None


def as_plain_error(error: Exception, model: str) -> Exception:
    if isinstance(error, anthropic.APIConnectionError) and (bad := _bad_certificate(error)):
        return WorkbenchError(
            f"The certificate of {error.request.url.host} was not accepted ({bad.verify_message}). "
            "Behind a proxy, set SSL_CERT_FILE to its certificate."
        )
    if not isinstance(error, anthropic.APIStatusError):
        return (
            WorkbenchError(one_line(str(error), 400))
            if isinstance(error, anthropic.AnthropicError)
            else error
        )
    message = _details(error)[1]
    if error.status_code == 401:
        return WorkbenchError("The API key was rejected: check ANTHROPIC_API_KEY.")
    if error.status_code in (404, 405) and (
        not isinstance(error.body, dict)
        or "error" not in error.body
        or error.request.url.path.endswith("/v1/v1/messages")
    ):
        return no_messages_api(error.request.url)
    if error.status_code == 404:
        host = error.request.url.host
        return WorkbenchError(f"{host} knows no model named {model}: choose another with /model or --model.")
    if error.status_code == 413 or _TOO_LONG.search(message):
        return PromptTooLong(message)
    if _IMAGES.search(message):
        return ImagesRejected(f"The service would not take an image: {message}")
    if error.status_code == 400 and re.search(r"signature|`thinking`.*block", message):
        return ThinkingRejected(message)
    return WorkbenchError(f"The service refused the request ({error.status_code}): {message}")
