"""Starting the watcher in this process."""

from __future__ import annotations

import atexit
import os
import sys

from . import children, loading, tests
from .reports import load_plan, plan, report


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
        from . import recorder, recording  # noqa: F401

        tests.announce_inherited()
        os.register_at_fork(after_in_child=recorder.forked)
    loading.after_import["_pytest.assertion.rewrite"] = loading.follow_pytest_rewriting
    loading.after_import["_pytest.config"] = tests.follow_pytest
    loading.after_import["unittest.result"] = tests.follow_unittest
    loading.open_doors()
    atexit.register(loading.report_unseen)


def _announce() -> None:
    report("started", language="python", pid=os.getpid())
