"""Under `debug`: joining the debugger through debugpy, which loads only once it is needed."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any

from . import failures, loading, tests
from .reports import FOLDER, plan, report
from .views import hold, release

# For each value of `exceptions`, those that we bring to debugpy. It finds all raised ones by itself.
_STOPS = {
    "uncaught": ("uncaught",),
    "all": ("uncaught",),
    "failures": ("uncaught", "failures"),
    "reported": ("uncaught", "failures", "reported"),
}

_NO_COVERAGE = "Coverage is not measured, since it would switch the breakpoints off"

_debugpy: Any = None


class _ReportedFiles(set):  # type: ignore[type-arg]
    def add(self, path: str) -> None:
        if path not in self:
            super().add(path)
            report("loaded", path=path)


def start() -> None:
    # Debugging leaves no __pycache__ behind.
    sys.dont_write_bytecode = True
    loading.seen = _ReportedFiles()
    failures.listeners.append(_stop_at)
    os.register_at_fork(after_in_child=_join_again)
    if sys.version_info < (3, 12):
        tests.before_conftests.append(_disable_pytest_cov)
        loading.after_import["coverage"] = _disable_coverage


def _is_wanted() -> bool:
    return os.path.exists(f"{FOLDER}/join")


def join_if_wanted() -> None:
    if _is_wanted():
        _join()


def _join() -> None:
    global _debugpy
    if _debugpy is not None:
        return
    settings, held = plan["debugger"], hold()
    paths, sys.dont_write_bytecode = sys.path[:], False
    # A `queue.py` of the project's must not stand in for the standard library's.
    sys.path[:] = [each for each in paths if each.startswith((sys.base_prefix, sys.base_exec_prefix))]
    try:
        os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"
        if "debugpy" not in sys.modules:
            spec: Any = PathFinder.find_spec("debugpy", [settings["debugpy"]])
            sys.modules["debugpy"] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules["debugpy"])
        _debugpy = sys.modules["debugpy"]
        _debugpy.configure(subProcess=False)
        _debugpy.connect(("127.0.0.1", settings["port"]), access_token=settings["token"])
        _debugpy.wait_for_client()
    except Exception as error:
        report("escaped", language="python", pid=os.getpid(), cause=f"debugpy did not start: {error}")
    finally:
        sys.path[:], sys.dont_write_bytecode = paths, True
        if held:
            release()


def _join_again() -> None:
    """A forked child has its parent's breakpoints, and none of the threads that would serve them."""
    if _debugpy is not None:
        sys.modules["pydevd"].settrace_forked()


def _stop_at(error: BaseException, how: str) -> None:
    try:
        with open(f"{FOLDER}/exceptions") as file:
            stops = _STOPS.get(file.read(), ())
    except OSError:
        return
    if how in stops:
        _join()
        if _debugpy is not None:
            _debugpy.trigger_exception_handler(error, as_uncaught=False)


def _disable_coverage(module: dict[str, Any]) -> None:
    """Before Python 3.12 there is one trace function, and coverage would take it from debugpy."""
    if _is_wanted():
        module["Coverage"].start = lambda self: report("gap", cause=_NO_COVERAGE)
        module["Coverage"].stop = lambda self: None


def _disable_pytest_cov(options: Any) -> None:
    """Or it would fail the run for the coverage that it lacks."""
    if _is_wanted() and getattr(options, "cov_source", None):
        options.no_cov = True
        report("gap", cause=_NO_COVERAGE)
