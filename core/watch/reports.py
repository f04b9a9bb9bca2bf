"""What watched processes report, each as a line of JSON in one file."""

from typing import Any

import msgspec


class _Report(msgspec.Struct, tag_field="is", frozen=True):
    pass


class Started(_Report, tag="started", frozen=True):
    language: str
    pid: int


class Escaped(_Report, tag="escaped", frozen=True):
    """A process runs without the watcher."""

    language: str
    pid: int
    cause: str


class Event(_Report, tag="event", frozen=True):
    point: int
    label: str
    vals: dict[str, Any]
    level: str
    path: str
    line: int
    test: str = ""


class Placed(_Report, tag="placed", frozen=True):
    """The point is in code that has been loaded."""

    point: int
    line: int


class Inheritable(_Report, tag="inheritable", frozen=True):
    """A method is watched that the class in a trace's name may inherit."""

    point: int


class Passed(_Report, tag="passed", frozen=True):
    """The probe's line ran, and its condition was false."""

    point: int


class Capped(_Report, tag="capped", frozen=True):
    point: int


class Namesake(_Report, tag="namesake", frozen=True):
    """Another copy of the probe's file was loaded."""

    point: int
    path: str


class Unwatched(_Report, tag="unwatched", frozen=True):
    """A file runs, and these points in it cannot be watched."""

    path: str
    points: list[int]
    cause: str
    # Whether it is also missing from the recording.
    recorded: bool = False


class Defined(_Report, tag="defined", frozen=True):
    names: list[str]


class Gap(_Report, tag="gap", frozen=True):
    cause: str


class Question(_Report, tag="question", frozen=True):
    """Node waits to be told what to do with the script in `questions/NAME`."""

    name: str
    path: str


class Loaded(_Report, tag="loaded", frozen=True):
    """Under `debug`: Python has loaded this file."""

    path: str


class Debuggable(_Report, tag="debuggable", frozen=True):
    """A Node process waits for the debugger at this address."""

    pid: int
    url: str
    command: str


class Frame(msgspec.Struct, frozen=True):
    name: str
    path: str
    # 0 where it is not known.
    line: int
    values: dict[str, Any] = {}


class Failure(_Report, tag="failure", frozen=True):
    """An exception that may be printed as a crash, with its project frames, the deepest first."""

    message: str
    test: str
    frames: list[Frame]


class LookedAway(_Report, tag="looked_away", frozen=True):
    """A Node process has spent its time for taking locals, and misses some exceptions from now on."""


class Stack(msgspec.Struct, frozen=True):
    name: str
    frames: list[Frame]


class Stacks(_Report, tag="stacks", frozen=True):
    pid: int
    stacks: list[Stack]


Report = (
    Started
    | Escaped
    | Event
    | Placed
    | Inheritable
    | Passed
    | Capped
    | Namesake
    | Unwatched
    | Defined
    | Gap
    | Question
    | Loaded
    | Debuggable
    | Failure
    | LookedAway
    | Stacks
)
decode = msgspec.json.Decoder(Report).decode
