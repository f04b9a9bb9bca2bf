"""The waiting tasks of a Python that carries no watcher.

A waiting task is a chain of suspended coroutines, each awaiting the next. They are found by their type,
so the event loop's own bookkeeping, which changes between patch releases, is never read.
"""

import contextlib
import inspect
import struct
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

from workbench.core.watch.reports import Frame, Stack
from workbench.tools.debugger.stacks import python_memory
from workbench.tools.debugger.stacks.looking import NO_PTRACE, CannotLook
from workbench.tools.debugger.stacks.python_memory import BYTES_DATA, FIRST_FIELD, TYPE, Memory

SEARCH_SECONDS = 5
# Offsets in _PyInterpreterFrame and PyCodeObject that all of the known versions share.
_INSTRUCTION, _STACK_TOP = 56, 64
_FLAGS, _NAMES, _FILENAME, _NAME, _LINE_TABLE = 48, 96, 112, 120, 136
_WITH_FRAMES = ("coroutine", "generator", "async_generator")
# Each of these only passes an `await` on to the object in its first field.
_WRAPPERS = ("coroutine_wrapper", "async_generator_asend", "async_generator_athrow", "anext_awaitable")


class _Code(NamedTuple):
    name: str
    path: str
    arguments: list[str]
    lines: list[tuple[int, int, int | None]]


class _Suspended(NamedTuple):
    frame: Frame
    awaits: int


def waiting_tasks(pid: int) -> list[Stack]:
    if sys.platform != "linux":
        raise CannotLook("They are read from a process's memory, which only Linux allows.")
    try:
        regions = python_memory.regions_of(pid)
        version = python_memory.version_in(regions)
        if version not in python_memory.LAYOUTS:
            known = list(python_memory.LAYOUTS)
            raise CannotLook(
                f"They can be read in CPython {known[0]} to {known[-1]}, "
                f"and this is {version or 'another interpreter'}."
            )
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as file:
            return _tasks_in(Memory(file.fileno(), regions, version))
    except PermissionError:
        raise CannotLook(NO_PTRACE) from None


def _tasks_in(memory: Memory) -> list[Stack]:
    if not (coroutine := memory.built_in_type("coroutine")):
        raise CannotLook("This build of Python lays out its memory in an unknown way.")
    coroutines, notes, deadline = _Coroutines(memory), [], time.monotonic() + SEARCH_SECONDS
    for chunk in memory.search(memory.heap(), struct.pack("Q", coroutine)):
        for field in chunk:
            coroutines.follow(field - TYPE)
        if time.monotonic() > deadline:
            notes.append(Stack(f"The search for tasks ended after {SEARCH_SECONDS} s: there may be more", []))
            break
    return [*(Stack(f"task {frames[0].name}()", frames[::-1]) for frames in coroutines.chains()), *notes]


class _Coroutines:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._found: dict[int, _Suspended] = {}
        self._codes: dict[int, _Code] = {}

    def follow(self, address: int) -> None:
        with contextlib.suppress(OSError, ValueError):
            while address not in self._found and self._is_suspended(address):
                self._found[address] = suspended = self._read(address + self._memory.layout.frame)
                address = suspended.awaits

    def chains(self) -> Iterator[list[Frame]]:
        """Each begins with a coroutine that no other awaits."""
        for first in sorted(self._found.keys() - {each.awaits for each in self._found.values()}):
            frames: dict[int, Frame] = {}
            address = first
            while address in self._found and address not in frames:
                frames[address] = self._found[address].frame
                address = self._found[address].awaits
            yield list(frames.values())

    def _is_suspended(self, address: int) -> bool:
        """Freed memory keeps the type of its last object, but not that object's count of references."""
        memory = self._memory
        return (
            memory.type_name(address) in _WITH_FRAMES
            and 0 < memory.integer(address) < 1 << 16
            and memory.integer(address + memory.layout.frame_state, 1) in memory.layout.suspended
        )

    def _read(self, frame: int) -> _Suspended:
        memory = self._memory
        at, variables = memory.pointer(frame + memory.layout.code), frame + memory.layout.variables
        code = self._codes[at] = self._codes.get(at) or _read_code(memory, at)
        offset = memory.integer(frame + _INSTRUCTION) - at - memory.layout.bytecode
        line = next((line or 0 for start, end, line in code.lines if start <= offset < end), 0)
        arguments = {}
        for number, name in enumerate(code.arguments):
            value = memory.pointer(variables + 8 * number)
            if memory.type_name(value) == "cell":
                value = memory.pointer(value + FIRST_FIELD)
            if value:
                arguments[name] = memory.value(value)
        if memory.version < (3, 14):
            top = variables + 8 * memory.integer(frame + _STACK_TOP, 4)
        else:
            top = memory.integer(frame + _STACK_TOP)
        # From 3.15 on, a marker lies above the awaited object.
        awaits = memory.pointer(top - 8) or memory.pointer(top - 16)
        if memory.type_name(awaits) in _WRAPPERS:
            awaits = memory.pointer(awaits + FIRST_FIELD)
        return _Suspended(Frame(code.name, code.path, line, arguments), awaits)


def _read_code(memory: Memory, code: int) -> _Code:
    if memory.type_name(code) != "code":
        raise ValueError("No frame is there.")
    positional, _, keyword_only, _, first_line = struct.unpack(
        "5i", memory.read(code + memory.layout.argument_count, 20)
    )
    flags = memory.integer(code + _FLAGS, 4)
    count = (
        positional + keyword_only + bool(flags & inspect.CO_VARARGS) + bool(flags & inspect.CO_VARKEYWORDS)
    )
    names, table = (memory.pointer(code + field) for field in (_NAMES, _LINE_TABLE))
    # Line tables have had one format since 3.11, so our own interpreter decodes them.
    copy = _read_code.__code__.replace(
        co_linetable=memory.read(table + BYTES_DATA, memory.integer(table + FIRST_FIELD)),
        co_firstlineno=first_line,
    )
    return _Code(
        memory.text(memory.pointer(code + _NAME)),
        memory.text(memory.pointer(code + _FILENAME)),
        [memory.text(memory.pointer(names + memory.layout.tuple_items + 8 * at)) for at in range(count)],
        list(copy.co_lines()),
    )
