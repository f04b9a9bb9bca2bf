"""`workbench probes [FILE]`: the probe events in a file or standard input."""

import argparse
import codecs
import itertools
import os
import select
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.core.bus import Bus
from workbench.core.errors import UsageError
from workbench.core.plaintext import one_line
from workbench.core.probes.buffer import ProbeBuffer
from workbench.core.probes.capture.log_follower import CHUNK_BYTES, POLL_SECONDS, Follower
from workbench.core.probes.event import MARKER, ProbeEvent
from workbench.core.probes.wording import describe_values, json_line
from workbench.core.workspace.roots import Roots

QUIET_SECONDS = 0.3
LINE_CHARACTERS = 2000


def _stream(descriptor: int) -> Iterator[bytes]:
    """Yield the input in chunks, and an empty one when it goes quiet."""
    while True:
        if not select.select([descriptor], [], [], QUIET_SECONDS)[0]:
            yield b""
        elif data := os.read(descriptor, CHUNK_BYTES):
            yield data
        else:
            return


def _follow(follower: Follower) -> Iterator[bytes]:
    while True:
        yield (data := follower.read())
        if not data:
            time.sleep(POLL_SECONDS)


def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Convert UTF-16 input, which PowerShell's `>` saves."""
    first = next(filter(None, chunks), b"")
    chunks = itertools.chain([first.removeprefix(codecs.BOM_UTF8)], chunks)
    if not first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return chunks
    decoder = codecs.getincrementaldecoder("utf-16")("replace")
    return (decoder.decode(chunk).encode() for chunk in chunks)


def _chunks(name: str, follow: bool) -> Iterator[bytes]:
    if name == "-":
        return _stream(0)
    path = Path(name)
    if path.is_dir() or not path.exists():
        raise UsageError(f"{name} {'is a folder, not a file' if path.exists() else 'does not exist'}.")
    return _follow(Follower(path)) if follow and path.is_file() else _stream(os.open(path, os.O_RDONLY))


def _text_line(event: ProbeEvent) -> str:
    words = (one_line(event.label), describe_values(event, LINE_CHARACTERS), one_line(event.loc or ""))
    # Printed in a pane, a marker would be captured a second time.
    return f"{event.seq} {event.level:<6} {'  '.join(filter(None, words))}".replace(MARKER, MARKER.strip("@"))


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="workbench probes", description="Print the probe events in a log.")
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    parser.add_argument("-f", "--follow", action="store_true", help="keep reading, through rotation")
    parser.add_argument("--json", action="store_true", help="print each event as one line of JSON")
    flags = parser.parse_args(argv)
    chunks = _chunks(flags.file, flags.follow)
    render = json_line if flags.json else _text_line

    def show(events: Sequence[ProbeEvent]) -> None:
        lines.extend(map(render, events))

    def flush() -> None:
        if lines:
            sys.stdout.buffer.write(("\n".join(lines) + "\n").encode())
            sys.stdout.buffer.flush()
            lines.clear()

    lines: list[str] = []
    bus = Bus()
    buffer = ProbeBuffer(bus, Roots(Path.cwd(), bus), size=1, keeps_runs=False)
    buffer.watch(show)
    capture = buffer.begin_run(source="log", pane_id="stdin" if flags.file == "-" else one_line(flags.file))
    for chunk in _as_utf8(chunks):
        if chunk:
            capture.feed(chunk)
        else:
            capture.flush()
        flush()
    capture.close()
    flush()
    return 0
