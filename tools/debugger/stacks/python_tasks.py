"""The waiting tasks of a Python that carries no watcher.

A waiting task is a chain of suspended coroutines, each awaiting the next. They are found by their type,
so the event loop's own bookkeeping, which changes between patch releases, is never read.
"""

import contextlib
import inspect
import struct
import sys
import time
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
    found: dict[int, _Suspended] = {}
    notes, deadline = [], time.monotonic() + SEARCH_SECONDS
    for chunk in memory.search(memory.heap(), struct.pack("Q", coroutine)):
        for field in chunk:
            _follow(memory, field - TYPE, found)
        if time.monotonic() > deadline:
            notes.append(Stack(f"The search for tasks ended after {SEARCH_SECONDS} s: there may be more", []))
            break
    awaited = {each.awaits for each in found.values()}
    chains = [_chain(address, found) for address in sorted(found) if address not in awaited]
    return [*notes, *(Stack(f"task {frames[0].name}()", frames[::-1]) for frames in chains)]


def _chain(address: int, found: dict[int, _Suspended]) -> list[Frame]:
    frames: dict[int, Frame] = {}
    while address in found and address not in frames:
        frames[address], address = found[address]
    return list(frames.values())


def _follow(memory: Memory, address: int, found: dict[int, _Suspended]) -> None:
    with contextlib.suppress(OSError, ValueError):
        while address not in found and _is_suspended(memory, address):
            found[address] = _read(memory, address + memory.layout.frame)
            address = found[address].awaits


def _is_suspended(memory: Memory, address: int) -> bool:
    """Freed memory keeps the type of its last object, but not that object's count of references."""
    return (
        0 < memory.integer(address) < 1 << 16
        and memory.type_name(address) in _WITH_FRAMES
        and memory.integer(address + memory.layout.frame_state, 1) in memory.layout.suspended
    )


def _read(memory: Memory, frame: int) -> _Suspended:
    code, variables = memory.pointer(frame + memory.layout.code), frame + memory.layout.variables
    if memory.type_name(code) != "code":
        raise ValueError("No frame is there.")
    if memory.version < (3, 14):
        top = variables + 8 * memory.integer(frame + _STACK_TOP, 4)
    else:
        top = memory.integer(frame + _STACK_TOP)
    # From 3.15 on, a marker lies above the awaited object.
    awaits = memory.pointer(top - 8) or memory.pointer(top - 16)
    if memory.type_name(awaits) in _WRAPPERS:
        awaits = memory.pointer(awaits + FIRST_FIELD)
    name, path = (memory.text(memory.pointer(code + field)) for field in (_NAME, _FILENAME))
    line = _line(memory, code, memory.integer(frame + _INSTRUCTION) - code - memory.layout.bytecode)
    return _Suspended(Frame(name, path, line, _arguments(memory, code, variables)), awaits)


def _line(memory: Memory, code: int, offset: int) -> int:
    """Line tables have one format since 3.11, so our own interpreter decodes them."""
    table = memory.pointer(code + _LINE_TABLE)
    copy = _line.__code__.replace(
        co_linetable=memory.read(table + BYTES_DATA, memory.integer(table + FIRST_FIELD)),
        co_firstlineno=memory.integer(code + memory.layout.argument_count + 16, 4),
    )
    return next((line or 0 for start, end, line in copy.co_lines() if start <= offset < end), 0)


def _arguments(memory: Memory, code: int, variables: int) -> dict[str, object]:
    counts, flags = code + memory.layout.argument_count, memory.integer(code + _FLAGS, 4)
    count = memory.integer(counts, 4) + memory.integer(counts + 8, 4)
    count += bool(flags & inspect.CO_VARARGS) + bool(flags & inspect.CO_VARKEYWORDS)
    names = memory.pointer(code + _NAMES) + memory.layout.tuple_items
    arguments = {}
    for at in range(count):
        value = memory.pointer(variables + 8 * at)
        if memory.type_name(value) == "cell":
            value = memory.pointer(value + FIRST_FIELD)
        if value:
            arguments[memory.text(memory.pointer(names + 8 * at))] = memory.value(value)
    return arguments
