"""Starting the watcher in this process."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import atexit
import os
import sys
from types import FrameType

from . import children, failures, loading, tests
from .reports import load_plan, plan, report
from .views import hold, release


def start() -> None:
    load_plan()
    plan["never"] += [os.path.dirname(os.path.realpath(os.__file__)) + "/"]
    if sys.prefix != sys.base_prefix and os.path.realpath(sys.prefix) not in plan["roots"]:
        plan["never"] += [os.path.realpath(sys.prefix) + "/bin/"]
    _announce()
    os.register_at_fork(after_in_child=_announce)
    loading.after_import["subprocess"] = children.follow_subprocess
    if plan["profile"]:
        from . import profiling

        profiling.start()
    if plan["record"]:
        from . import recorder
        from .syntax import recording  # noqa: F401

        tests.announce_inherited()
        os.register_at_fork(after_in_child=recorder.forked)
    loading.after_import["_pytest.assertion.rewrite"] = loading.follow_pytest_rewriting
    loading.after_import["_pytest.config"] = tests.follow_pytest
    loading.after_import["unittest.result"] = tests.follow_unittest
    loading.after_import["threading"] = failures.follow_threading
    loading.after_import["traceback"] = failures.follow_traceback
    failures.start()
    # Programs ignore this signal unless they ask for it, so sending it can end none.
    _signal.signal(_signal.SIGURG, _on_request)
    if plan["debugger"]:
        from . import debugging

        debugging.start()
    loading.open_doors()
    atexit.register(loading.report_unseen)
    if plan["debugger"]:
        debugging.join_if_wanted()


def _on_request(number: int, frame: FrameType | None) -> None:
    """The workbench wants this process's stacks, or wants it in the debugger."""
    if hold():
        try:
            from . import stacks

            report("stacks", pid=os.getpid(), stacks=stacks.take(frame))
        except Exception:
            pass
        finally:
            release()
    if plan["debugger"]:
        from . import debugging

        debugging.join_if_wanted()


def _announce() -> None:
    report("started", language="python", pid=os.getpid())
