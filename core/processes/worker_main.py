"""The child process in which files are parsed, so that a hostile one cannot freeze or crash the app.

A request is a pickled call. The reply is plain JSON, because a parser may have been taken over by its input.
"""

import base64
import contextlib
import logging
import pickle
import resource
import warnings
from typing import Any

from msgspec import Struct

from workbench.core.errors import explain
from workbench.core.processes import channel

MEMORY_BYTES = 1_000_000_000


class Answer(Struct):
    value: Any = None
    error: str | None = None


def _answer(request: str) -> Answer:
    function, arguments = pickle.loads(base64.b64decode(request))
    try:
        return Answer(function(*arguments))
    except MemoryError:
        raise
    except BaseException as error:  # Rust extensions panic with a BaseException.
        return Answer(error=explain(error))


def main() -> None:
    # macOS refuses this limit. There, only the parent's check of our size applies.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    logging.disable()
    warnings.simplefilter("ignore")
    channel.serve(_answer)


if __name__ == "__main__":
    main()
