"""Runs Python cells. Orders arrive on one pipe and replies leave on another, each a line of JSON.

It runs on the project's interpreter, so it keeps to the standard library of Python 3.8.
"""

from __future__ import annotations

import ast
import asyncio
import base64
import concurrent.futures
import contextlib
import importlib
import inspect
import io
import itertools
import json
import linecache
import os
import signal
import sys
import threading
import traceback
import types
import warnings
from typing import Any, Callable  # noqa: UP035

TABLE_ROWS = 100
VALUE_CHARACTERS = 1_000_000
IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8")
HANDLER = (__file__, "_interrupt")


class ToolError(Exception):
    """A tool call that failed or was refused."""


class ProjectModules:
    """Forgets the project's modules once one is edited, so that the next import reads them afresh."""

    def __init__(self, root: str) -> None:
        self._root = root + os.sep
        self._stamps: dict[str, object] = {}
        self._names: set[str] = set()
        self._seen: set[str] = set()
        self._reload = importlib.reload

    def forget_if_edited(self) -> list[str]:
        for name in sys.modules.keys() - self._seen:
            self._seen.add(name)
            path = inspect.getattr_static(sys.modules.get(name), "__file__", None)
            if isinstance(path, str) and self._is_own(path):
                self._names.add(name)
                self._stamps[path] = self._stamp(path)
        edited = [path for path, stamp in self._stamps.items() if self._stamp(path) != stamp]
        if edited:
            for name in self._names:
                sys.modules.pop(name, None)
            self._seen -= self._names
            self._names, self._stamps = set(), {}
            importlib.invalidate_caches()
        return [path[len(self._root) :] for path in edited]

    def reload(self, module: types.ModuleType) -> types.ModuleType:
        """`importlib.reload`, which by itself refuses a module that was forgotten."""
        if package := module.__name__.rpartition(".")[0]:
            importlib.import_module(package)
        sys.modules[module.__name__] = module
        return self._reload(module)

    def _is_own(self, path: str) -> bool:
        borrowed = "-packages" + os.sep in path or path.startswith(os.path.dirname(os.__file__) + os.sep)
        return path.startswith(self._root) and path.endswith(".py") and not borrowed

    @staticmethod
    def _stamp(path: str) -> object:
        try:
            found = os.stat(path)
        except OSError:
            return None
        return found.st_mtime_ns, found.st_size, found.st_ino


def picture_of(value: Any) -> bytes | None:
    if isinstance(value, bytes):
        return value if value.startswith(IMAGE_STARTS) else None
    if hasattr(type(value), "savefig"):
        saved = io.BytesIO()
        value.savefig(saved, format="png", bbox_inches="tight")
        if "matplotlib.pyplot" in sys.modules:
            sys.modules["matplotlib.pyplot"].close(value)
        return saved.getvalue()
    drawn = value._repr_png_() if hasattr(type(value), "_repr_png_") else None
    return drawn if isinstance(drawn, bytes) else None


def table_of(value: Any) -> dict[str, Any] | None:
    kind = type(value)
    if hasattr(kind, "itertuples"):
        columns, rows = ["", *value.columns], value.head(TABLE_ROWS).itertuples()
    elif hasattr(kind, "iter_rows") and hasattr(kind, "head"):
        columns, rows = value.columns, value.head(TABLE_ROWS).iter_rows()
    elif kind in (list, tuple) and value and all(isinstance(row, dict) and row for row in value[:TABLE_ROWS]):
        columns = list(dict.fromkeys(key for row in value[:TABLE_ROWS] for key in row))
        rows = ([row.get(key, "") for key in columns] for row in value[:TABLE_ROWS])
    else:
        return None
    cells = [[str(cell)[:200] for cell in row[:30]] for row in (columns, *rows)]
    return {"columns": cells[0], "rows": cells[1:], "length": len(value)}


def described(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    stack = itertools.takewhile(lambda frame: (frame.filename, frame.name) != HANDLER, report.stack)
    frames = [frame for frame in stack if frame.filename != __file__]
    first = next((at for at, frame in enumerate(frames) if frame.filename.startswith("<cell")), len(frames))
    report.stack = traceback.StackSummary.from_list(frames[first:])
    return "".join(report.format()).rstrip()[-VALUE_CHARACTERS:]


class Tools:
    """`await tool.NAME(argument=…)` gives the tool's text, or raises ToolError."""

    def __init__(self, call: Callable[[str, dict[str, Any]], Any]) -> None:
        self._call = call

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name: str) -> Any:
        def call(*unnamed: Any, **arguments: Any) -> Any:
            if len(unnamed) > 1 or not all(isinstance(each, dict) for each in unnamed):
                raise TypeError(f"tool.{name} takes keyword arguments only")
            calling = self._call(name, dict(*unnamed, **arguments))
            # This is the name in Python's warning, if the `await` is forgotten.
            calling.__qualname__ = f"tool.{name}"
            return calling

        return call


class LastingLoop(asyncio.SelectorEventLoop):
    """Scripts close the loop when they are done with it, but later cells need it."""

    def close(self) -> None:
        pass


class Kernel:
    def __init__(self, orders: int, replies: int) -> None:
        for pipe in (orders, replies):
            os.set_inheritable(pipe, False)
        self._pid = os.getpid()
        self._orders, self._replies = os.fdopen(orders, "rb"), os.fdopen(replies, "wb")
        self._sending = threading.Lock()
        self._loop = LastingLoop()
        asyncio.set_event_loop(self._loop)
        self._cells: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._calls: dict[int, concurrent.futures.Future[dict[str, Any]]] = {}
        self._call_numbers = itertools.count(1)
        self._running = False
        self._awaited: asyncio.Task[Any] | None = None
        self._modules = ProjectModules(os.getcwd())
        importlib.reload = self._modules.reload
        # A real module, so that what cells define can be pickled.
        self._own_module, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
        self._names = vars(sys.modules["__main__"])
        self._names.update(tool=Tools(self._call), display=self._display, ToolError=ToolError)

    def serve(self) -> None:
        signal.signal(signal.SIGINT, self._interrupt)
        threading.Thread(target=self._listen, daemon=True).start()
        self._send(kind="ready")
        while True:
            # Waiting inside the loop lets tasks that a cell started go on.
            waiting = self._loop.create_task(self._cells.get())
            while not waiting.done():
                with contextlib.suppress(KeyboardInterrupt, SystemExit, RuntimeError, asyncio.CancelledError):
                    self._loop.run_until_complete(waiting)
            if not waiting.cancelled():
                self._answer(waiting.result())

    def _answer(self, cell: dict[str, Any]) -> None:
        error = ""
        try:
            try:
                self._running = True
                self._check_modules()
                self._run(cell["code"], cell["name"])
            finally:
                self._running = False
        except asyncio.CancelledError:
            error = "Interrupted"
        except SystemExit as raised:
            error = f"SystemExit: {raised.code}" if raised.code else ""
        except EOFError as raised:
            error = f"{described(raised)}\n[A cell has no standard input. For a program that asks, use run.]"
        except BaseException as raised:
            error = described(raised)
        if os.getpid() != self._pid:
            os._exit(0)
        self._check_modules()
        self._send(kind="done", error=error)

    def _run(self, code: str, name: str) -> None:
        linecache.cache[name] = (len(code), None, code.splitlines(True), name)
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        tree = compile(code, name, "exec", flags | ast.PyCF_ONLY_AST, dont_inherit=True)
        assert isinstance(tree, ast.Module)
        steps = []
        if tree.body and isinstance(last := tree.body[-1], ast.Expr):
            tree.body.pop()
            steps.append(compile(ast.Expression(last.value), name, "eval", flags, dont_inherit=True))
        value = None
        # `asyncio.run` leaves the thread with no loop.
        asyncio.set_event_loop(self._loop)
        for step in (compile(tree, name, "exec", flags, dont_inherit=True), *steps):
            # Code with no `await` runs outside the loop, where `asyncio.run` works.
            value = eval(step, self._names)
            if step.co_flags & inspect.CO_COROUTINE:
                value = self._await(value)
        if inspect.iscoroutine(value):
            value = self._await(value)
        if value is not None:
            self._names["_"] = value
            self._display(value)
        if "matplotlib.pyplot" in sys.modules:
            pyplot = sys.modules["matplotlib.pyplot"]
            self._display(*map(pyplot.figure, pyplot.get_fignums()))

    def _await(self, coroutine: Any) -> Any:
        asyncio.set_event_loop(self._loop)
        task = self._awaited = self._loop.create_task(coroutine)
        try:
            return self._loop.run_until_complete(task)
        finally:
            self._awaited = None
            if not task.cancel() and not task.cancelled():
                task.exception()

    def _interrupt(self, *_: object) -> None:
        if asyncio.current_task(self._loop) is None and self._awaited:
            self._loop.call_soon_threadsafe(self._awaited.cancel)
        elif self._running:
            raise KeyboardInterrupt

    def _listen(self) -> None:
        for line in self._orders:
            order = json.loads(line)
            if order["kind"] == "run":
                self._loop.call_soon_threadsafe(self._cells.put_nowait, order)
            elif order["kind"] == "interrupt":
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
            elif (call := self._calls.pop(order["id"], None)) and call.set_running_or_notify_cancel():
                call.set_result(order)
        # Workbench is gone, and nobody else would end what cells started.
        os.killpg(0, signal.SIGKILL)

    async def _call(self, name: str, arguments: dict[str, Any]) -> str:
        number = next(self._call_numbers)
        answered = self._calls[number] = concurrent.futures.Future()
        self._check_modules()
        self._send(kind="call", id=number, name=name, arguments=arguments)
        answer = await asyncio.wrap_future(answered)
        self._check_modules()
        if answer["failed"]:
            raise ToolError(answer["text"])
        return str(answer["text"])

    def _check_modules(self) -> None:
        if edited := self._modules.forget_if_edited():
            self._send(kind="edited", paths=edited)

    def _display(self, *values: Any) -> None:
        for value in values:
            if picture := picture_of(value):
                self._send(kind="image", data=base64.b64encode(picture).decode())
            else:
                self._send(kind="value", text=repr(value)[:VALUE_CHARACTERS], table=table_of(value))

    def _send(self, **reply: Any) -> None:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        line = json.dumps(reply, default=os.fspath).encode()
        with self._sending:
            # The first line end closes a reply that an interrupt cut short.
            self._replies.write(b"\n" + line + b"\n")
            self._replies.flush()


if __name__ == "__main__":
    kernel = Kernel(int(sys.argv[1]), int(sys.argv[2]))
    own_folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [os.getcwd(), *(folder for folder in sys.path if folder != own_folder)]
    if os.path.isdir("src"):
        sys.path.append(os.path.abspath("src"))
    sys.argv[:] = [""]
    # Cached bytecode cannot tell two edits of one size within a second apart.
    sys.dont_write_bytecode = True
    warnings.filterwarnings("ignore", ".*non-interactive, and thus cannot be shown")
    kernel.serve()
