"""The doors through which Python code is loaded: imports, `compile`, pytest, and the main script."""

from __future__ import annotations
import __future__

import ast
import builtins
import gc
import os
import sys
import warnings
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from io import open_code
from os.path import realpath
from types import CodeType, FrameType, FunctionType
from typing import Any

from . import events
from .reports import plan
from .syntax import nodes, rewriting
from .views import hold, release, while_held

_compile = builtins.compile
_get_code = SourceFileLoader.get_code
_FUTURES = __future__.annotations.compiler_flag
# These hold `marshal` only to read bytecode, or are kept from writing it.
_KEEP_NO_BYTECODE = ("coverage.execfile", "_pytest.assertion.rewrite", "runpy")

# What to do to a module's namespace once it has run, by its name.
after_import: dict[str, Callable[[dict[str, Any]], None]] = {}
# Files that have come through a door.
seen: set[str] = set()
# The module name of each file that our `get_code` is compiling now.
_importing: dict[str, str] = {}


def _real(filename: Any) -> str:
    name = os.fspath(filename) if isinstance(filename, (str, os.PathLike)) else "<"
    if not isinstance(name, str) or name.startswith("<"):
        return ""
    return str(while_held(realpath, name))


def _surely_wanted(path: str) -> bool:
    return bool(rewriting.probes_in(path)) or rewriting.is_recorded(path)


def _read(path: str) -> bytes:
    with open_code(path) as file:
        return file.read()


def _without_collector(build: Callable[..., Any], *arguments: Any) -> Any:
    """A syntax tree is many objects and no garbage. Collecting while one is built doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return build(*arguments)
    finally:
        if was_enabled:
            gc.enable()


def _bound(code: CodeType, modules: dict[str, Any]) -> CodeType:
    constants = [
        _bound(each, modules)
        if type(each) is CodeType
        else modules.get(each, each)
        if type(each) is str
        else each
        for each in code.co_consts
    ]
    # A breakpoint on a probe's line would otherwise stop in the probe too.
    filename = "<frozen probe>" if nodes.PROBE_MARK in code.co_varnames else code.co_filename
    return code.replace(co_consts=tuple(constants), co_filename=filename)


def _with_hooks(code: CodeType) -> CodeType:
    modules: dict[str, Any] = {nodes.EVENTS: events}
    if plan["record"]:
        from . import recorder

        modules[nodes.RECORDER] = recorder
    return _bound(code, modules)


def _rewritten(
    source: Any, filename: Any, path: str, module: str, flags: int, optimize: int
) -> CodeType | None:
    """None if it must run as it is, and then the workbench is told why."""
    held = hold()
    try:
        if isinstance(source, ast.Module):
            tree, source = source, _read(path)
        else:
            tree = _compile(source, filename, "exec", flags | ast.PyCF_ONLY_AST, True)
        if not nodes.is_added(tree):
            rewriting.rewrite(tree, source, path, module)
        return _with_hooks(_compile(tree, filename, "exec", flags, True, optimize))
    except Exception as error:
        rewriting.refuse(path, module, f"the watcher could not rewrite it ({type(error).__name__}: {error})")
        return None
    finally:
        if held:
            release()


class _Compiler:
    """A bound method stands in for `compile`, since a plain function would bind when put in a class."""

    def compile(
        self,
        source: Any,
        filename: Any,
        mode: str,
        flags: int = 0,
        dont_inherit: bool = False,
        optimize: int = -1,
        **options: Any,
    ) -> Any:
        caller = sys._getframe(1)
        if not dont_inherit:
            flags |= caller.f_code.co_flags & _FUTURES
        if mode == "exec" and not flags & ast.PyCF_ONLY_AST and (path := _real(filename)):
            if isinstance(source, ast.Module) and nodes.is_added(source):
                return _with_hooks(_compile(source, filename, mode, flags, True, optimize))
            if _may_rewrite(source, path, caller):
                return _watched_code(source, filename, path, flags, optimize)
        return _compile(source, filename, mode, flags, True, optimize, **options)


def _may_rewrite(source: Any, path: str, caller: FrameType) -> bool:
    if path in _importing:
        return True
    if not (_surely_wanted(path) or rewriting.traces_for(path, "")) or not os.path.isfile(path):
        return False
    compiler = str(caller.f_globals.get("__name__"))
    if "importlib" in compiler and "bootstrap" in compiler:
        # py_compile, on its way to a .pyc file.
        return False
    if not isinstance(source, ast.Module):
        given = source.encode("utf-8", "replace") if isinstance(source, str) else bytes(source)
        if given.isascii() and given.split() != _read(path).split():
            # Generated code that borrows the file's name.
            return False
    if "marshal" in caller.f_globals and compiler not in _KEEP_NO_BYTECODE and "runpy" not in compiler:
        if _surely_wanted(path):
            rewriting.refuse(path, "", f"{compiler} loads it, and may save the bytecode")
        return False
    return True


def _watched_code(source: Any, filename: Any, path: str, flags: int, optimize: int) -> CodeType:
    # The program's own errors and warnings come from this compilation, once and unchanged.
    code: CodeType = _compile(source, filename, "exec", flags, True, optimize)
    seen.add(path)
    module = _importing.get(path, "")
    if path not in _importing and not (rewriting.defines_traced(path, module, code) or _surely_wanted(path)):
        return code
    if isinstance(source, ast.Module):
        import copy

        source = copy.deepcopy(source)
    filters = warnings.filters
    warnings.filters = [("ignore", None, Warning, None, 0)]
    try:
        return _without_collector(_rewritten, source, filename, path, module, flags, optimize) or code
    finally:
        warnings.filters = filters


def _get_watched_code(loader: SourceFileLoader, module: str) -> CodeType | None:
    filename = loader.get_filename(module)
    path = _real(filename)
    seen.add(path)
    if module.startswith(__package__ or "."):
        return _get_code(loader, module)
    rewriting.note_namesake(path, module)
    code = None if _surely_wanted(path) else _get_code(loader, module)
    if code is None or rewriting.defines_traced(path, module, code):
        _importing[path] = module
        try:
            # Through the loader, which may be a subclass with a rewriting of its own.
            code = loader.source_to_code(loader.get_data(filename), filename)
        finally:
            _importing.pop(path, None)
    return _followed_by(code, after_import[module]) if module in after_import else code


def _followed_by(code: CodeType, hook: Callable[[dict[str, Any]], None]) -> CodeType:
    def run(namespace: dict[str, Any]) -> None:
        exec(code, namespace)
        hook(namespace)

    return _bound(
        _compile("'run'.__call__(globals())", "<frozen importlib._bootstrap>", "exec"), {"run": run}
    )


def follow_pytest_rewriting(namespace: dict[str, Any]) -> None:
    """pytest compiles test modules itself, and has a cache of its own."""
    read_cache, write_cache = namespace["_read_pyc"], namespace["_write_pyc"]
    rewrite_asserts = namespace["rewrite_asserts"]
    rewrite_test = namespace["_rewrite_test"]
    rewritten: set[str] = set()

    def read(source: Any, *arguments: Any, **options: Any) -> Any:
        path = _real(source)
        seen.add(path)
        code = None if _surely_wanted(path) else read_cache(source, *arguments, **options)
        return None if code is None or rewriting.defines_traced(path, "", code) else code

    def write(state: Any, code: CodeType, *arguments: Any, **options: Any) -> Any:
        return _real(code.co_filename) not in rewritten and write_cache(state, code, *arguments, **options)

    def rewrite(
        tree: ast.Module, source: bytes, filename: Any = None, *arguments: Any, **options: Any
    ) -> None:
        path = _real(filename)
        traced = (
            path
            and rewriting.traces_for(path, "")
            and rewriting.defines_traced(path, "", _compile(tree, filename, "exec", 0, True))
        )
        if path and (traced or _surely_wanted(path)):
            rewritten.add(path)
            try:
                rewriting.rewrite(tree, source, path, "")
            except Exception as error:
                rewriting.refuse(path, "", f"the watcher could not rewrite it ({error!r})")
                tree.body = ast.parse(source).body
        nodes.added(tree)
        rewrite_asserts(tree, source, filename, *arguments, **options)

    namespace.update(_read_pyc=read, _write_pyc=write, rewrite_asserts=rewrite)
    namespace["_rewrite_test"] = lambda *arguments: _without_collector(rewrite_test, *arguments)


def _await_main_script() -> None:
    """The interpreter compiles a script without any hook. So ours runs in its place, just as it starts."""
    # Before 3.12, cProfile holds the same hook.
    profiler: Any = sys.getprofile()

    def starting(frame: FrameType, event: str, argument: Any) -> None:
        if event != "call" or frame.f_back is not None or frame.f_globals.get("__name__") != "__main__":
            return
        sys.setprofile(None)
        filename = frame.f_code.co_filename
        path = _real(filename)
        seen.add(path)
        code = frame.f_code
        if path and (rewriting.defines_traced(path, "", code) or _surely_wanted(path)):
            _importing[path] = ""
            try:
                code = _watched_code(_read(path), filename, path, 0, -1)
            finally:
                del _importing[path]
        if hasattr(profiler, "runctx") or code is not frame.f_code:
            _run_main(getattr(profiler, "runctx", exec), code, frame.f_globals)

    sys.setprofile(starting)


def _run_main(run: Any, code: CodeType, namespace: dict[str, Any]) -> None:
    """Never returns, or the script would run a second time."""

    def traced() -> None:
        # Python 3.11 goes on tracing, for a debugger, only once either hook is set again.
        sys.setprofile(None)
        run(code, namespace, namespace)

    try:
        sys.call_tracing(traced, ())
    except SystemExit:
        raise
    except BaseException as error:
        traceback, report = error.__traceback__, sys.excepthook
        while traceback is not None and traceback.tb_frame.f_code is not code:
            traceback = traceback.tb_next

        def without_our_frames(kind: Any, error: BaseException, _: Any) -> None:
            sys.excepthook = report
            report(kind, error.with_traceback(traceback), traceback)

        sys.excepthook = without_our_frames
        raise
    raise SystemExit


def _rewrite_loaded(module: Any, name: str, path: str) -> None:
    """A module that loaded before the watcher gets new code in its existing functions."""
    try:
        source = _read(path)
        original = _compile(source, path, "exec", 0, True)
    except (OSError, SyntaxError, ValueError):
        return
    if not (rewriting.defines_traced(path, name, original) or _surely_wanted(path)):
        return
    if _surely_wanted(path):
        rewriting.refuse(path, name, "it was loaded before the watcher, so only its functions are watched")
    replacements: dict[tuple[str, int], CodeType] = {}
    pending = [_rewritten(source, path, path, name, 0, -1) or original]
    for code in pending:
        replacements[code.co_name, code.co_firstlineno] = code
        pending += [each for each in code.co_consts if type(each) is CodeType]
    holders = [module, *(each for each in vars(module).values() if isinstance(each, type))]
    for member in (member for holder in holders for member in list(vars(holder).values())):
        function = (
            getattr(member, "__func__", member) if isinstance(member, (classmethod, staticmethod)) else member
        )
        if type(function) is FunctionType and function.__globals__ is vars(module):
            old = function.__code__
            new = replacements.get((old.co_name, old.co_firstlineno))
            if new is not None and new.co_freevars == old.co_freevars:
                function.__code__ = new


def loaded_files() -> list[tuple[str, Any, str]]:
    found = []
    for name, module in list(sys.modules.items()):
        filename = vars(module).get("__file__") if type(module) is type(sys) else None
        if isinstance(filename, str) and not name.startswith(("__main__", __package__ or ".")):
            found.append((name, module, filename))
    return found


def report_unseen() -> None:
    """At the exit: modules that came by a way that we do not know."""
    wanted = {os.path.basename(probe["path"]) for _, probe in rewriting.points_of("probe")}
    for name, module, filename in loaded_files():
        if os.path.basename(filename) in wanted or (plan["record"] and "-packages/" not in filename):
            path = _real(filename)
            if path not in seen and path.endswith(".py") and _surely_wanted(path):
                loader = type(vars(module).get("__loader__")).__name__
                rewriting.refuse(path, name, f"{loader} loaded it in a way that the watcher cannot rewrite")


def open_doors() -> None:
    searching = rewriting.points_of("trace")
    for name, module, filename in loaded_files():
        if name in after_import:
            after_import[name](vars(module))
        path = _real(filename)
        if path.endswith(".py") and path not in seen and (searching or _surely_wanted(path)):
            seen.add(path)
            if _surely_wanted(path) or rewriting.traces_for(path, name):
                _rewrite_loaded(module, name, path)
    SourceFileLoader.get_code = _get_watched_code  # type: ignore[method-assign,assignment]
    builtins.compile = _Compiler().compile
    if sys.argv[0] not in ("-m", "-c", "-", "") and os.path.isfile(sys.argv[0]):
        _await_main_script()
