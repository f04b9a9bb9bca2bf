"""How we talk to our own children: one JSON value on each line, checked against a type on arrival."""

import asyncio
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

MAX_MESSAGE_BYTES = 256_000_000

T = TypeVar("T")


class MessageTooLong(ValueError):
    pass


def encode(message: object) -> bytes:
    # The standard library's JSON, unlike msgspec's, carries the lone surrogates of undecodable bytes.
    return json.dumps(msgspec.to_builtins(message, enc_hook=os.fspath)).encode() + b"\n"


def checked(value: object, kind: Any) -> Any:
    """`value` as a `kind`, or a ValueError."""
    return msgspec.convert(value, kind, dec_hook=lambda _, text: Path(text))


class Channel(Generic[T]):
    """The reader's limit is the longest message. `kind` is the type of what arrives."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter | asyncio.WriteTransport, kind: Any
    ) -> None:
        self._reader, self._writer, self._kind = reader, writer, kind

    @classmethod
    def to_child(cls, process: asyncio.subprocess.Process, kind: Any) -> "Channel[T]":
        assert process.stdout and process.stdin
        return cls(process.stdout, process.stdin, kind)

    def send(self, message: object) -> None:
        if not self._writer.is_closing():
            self._writer.write(encode(message))

    async def receive(self) -> T | None:
        """None once the other side has gone. A line that is no such message raises ValueError."""
        try:
            line = await self._reader.readuntil(b"\n")
        except (asyncio.IncompleteReadError, OSError):
            return None
        except asyncio.LimitOverrunError:
            raise MessageTooLong from None
        message: T = checked(json.loads(line), self._kind)
        return message

    def close(self) -> None:
        self._writer.close()


def serve(answer: Callable[[Any], object]) -> None:
    """The child's side: answer each request on standard input, until that closes."""
    replies = os.fdopen(os.dup(1), "wb")
    # What libraries print must not be taken for a reply.
    os.dup2(2, 1)
    for line in sys.stdin.buffer:
        replies.write(encode(answer(json.loads(line))))
        replies.flush()
