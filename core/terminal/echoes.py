"""Drops the echo of a typed probe marker, in shells with no integration that marks typed input."""

import time

from workbench.core.probes.event import MARKER

ECHO_WITHIN_SECONDS = 2

_MARKER = MARKER.encode()
# Keys are typed, and echoed, one at a time.
_OVERLAP = len(_MARKER) - 1


class Echoes:
    def __init__(self) -> None:
        self._typed_tail = self._output_tail = b""
        self._expected = 0
        self._deadline = 0.0

    def typed(self, data: bytes) -> None:
        text = self._typed_tail + data
        self._typed_tail = text[-_OVERLAP:]
        if markers := text.count(_MARKER):
            self._expected += markers
            self._deadline = time.monotonic() + ECHO_WITHIN_SECONDS

    def without(self, output: bytes) -> bytes:
        """`output`, with the last character of each echoed marker spoilt."""
        tail, self._output_tail = self._output_tail, (self._output_tail + output[-_OVERLAP:])[-_OVERLAP:]
        if self._expected and time.monotonic() > self._deadline:
            self._expected = 0
        if not self._expected:
            return output
        text = tail + output
        echoed = min(self._expected, text.count(_MARKER))
        self._expected -= echoed
        return text.replace(_MARKER, _MARKER[:-1] + b"_", echoed)[len(tail) :]
