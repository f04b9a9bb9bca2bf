"""The child process in which files are parsed, so that a hostile one cannot freeze or sink the app.

Each message, in either direction, is a length and a pickle.
"""

import contextlib
import logging
import os
import pickle
import resource
import sys
import warnings

from workbench.core.errors import WorkbenchError, explain

MEMORY_BYTES = 1_000_000_000
LENGTH_BYTES = 8


def frame(message: object) -> bytes:
    data = pickle.dumps(message)
    return len(data).to_bytes(LENGTH_BYTES) + data


def main() -> None:
    # macOS refuses this limit, and there the parent's watch on our size stands alone.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    logging.disable()
    warnings.simplefilter("ignore")
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while length := sys.stdin.buffer.read(LENGTH_BYTES):
        function, arguments = pickle.loads(sys.stdin.buffer.read(int.from_bytes(length)))
        try:
            answer = function(*arguments)
        except MemoryError:
            return
        except BaseException as error:  # Rust extensions panic with a BaseException.
            answer = WorkbenchError(explain(error))
        answers.write(frame(answer))
        answers.flush()


if __name__ == "__main__":
    main()
