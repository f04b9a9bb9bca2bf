"""The ways in which a request to a model fails, whichever provider it went to."""

import re

from workbench.core.errors import WorkbenchError


class ModelError(WorkbenchError):
    # The service's own words, if it found the request invalid.
    complaint = ""


class TemporaryFailure(ModelError):
    def __init__(self, reason: str = "The reply broke off", wait: float | None = None) -> None:
        super().__init__(reason)
        # How long the service asked us to wait, in seconds.
        self.wait = wait


class PromptTooLong(ModelError):
    def __init__(self, message: str) -> None:
        super().__init__(f"The conversation does not fit the model's context: {message}")
        named = re.search(r"(?:maximum context length is|context size \() ?(\d+)", message)
        numbers = [int(number) for number in re.findall(r"\d{4,}", message)]
        self.limit = int(named[1]) if named else min(numbers) if len(numbers) == 2 else None


class RequestTooLarge(PromptTooLong):
    """The request has too many bytes, which images usually cause."""


class ThinkingRejected(ModelError):
    """Earlier thinking blocks no longer verify, as after a change of model."""


class ImagesRejected(ModelError):
    """An image is damaged, there are too many, or the model takes none."""


class UnknownModel(ModelError):
    pass
