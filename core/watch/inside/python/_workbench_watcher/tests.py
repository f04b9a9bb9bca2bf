"""Which test is running, and how it ended: from pytest and from unittest."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from .reports import plan
from .summaries import line

# A test's subprocess inherits pytest's variable.
name = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]

_running: Any = None
_outcome = _message = ""
# Given the exception that has failed a test.
failure_listeners: list[Callable[[Any], None]] = []
# Given pytest's options, before its plugins read them.
before_conftests: list[Callable[[Any], None]] = []


def _mark(text: str) -> None:
    if plan["record"]:
        from .steps import writer

        writer.line(text)


def announce_inherited() -> None:
    if name:
        _mark(f"T\t{line(name, 300)}\n")


def _begin(test: Any, title: str) -> None:
    """A runner that a test starts for its own purposes changes nothing."""
    global name, _running, _outcome, _message
    if _running is None:
        name, _running, _outcome, _message = title, test, "passed", ""
        _mark(f"T\t{line(name, 300)}\n")


def _settle(test: Any, outcome: str, message: str = "") -> None:
    global _outcome, _message
    if test == _running and _outcome != "failed":
        _outcome, _message = outcome, message


def _end(test: Any) -> None:
    global name, _running
    if test == _running:
        _mark(f"E\t{_outcome}\t{line(_message, 600)}\n")
        name, _running = "", None


def _tell_failure(error: Any) -> None:
    for listener in failure_listeners:
        listener(error)


class _PytestPlugin:
    def __init__(self) -> None:
        self.__name__ = "workbench-watcher"

    def pytest_runtest_protocol(self, item: Any) -> None:
        _begin((self, item.nodeid), item.nodeid)

    pytest_runtest_protocol.pytest_impl = {"tryfirst": True}  # type: ignore[attr-defined]

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome in ("failed", "skipped"):
            from .views import without_colours

            crash = getattr(report.longrepr, "reprcrash", None)
            _settle(
                (self, report.nodeid), report.outcome, without_colours(str(getattr(crash, "message", "")))
            )

    def pytest_exception_interact(self, call: Any) -> None:
        _tell_failure(call.excinfo.value)

    def pytest_load_initial_conftests(self, early_config: Any) -> Any:
        for change in before_conftests:
            change(early_config.known_args_namespace)
        yield

    pytest_load_initial_conftests.pytest_impl = {"hookwrapper": True}  # type: ignore[attr-defined]

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        _end((self, nodeid))


def follow_pytest(config: dict[str, Any]) -> None:
    manager = config["PytestPluginManager"]
    create = manager.__init__

    def __init__(self: Any, *arguments: Any, **options: Any) -> None:
        create(self, *arguments, **options)
        self.register(_PytestPlugin())

    manager.__init__ = __init__


def follow_unittest(module: dict[str, Any]) -> None:
    from .views import describe_error

    def failed(test: Any, error: Any) -> None:
        if error is not None:
            _settle(id(test), "failed", describe_error(error[1]) if error[1] is not None else "")
            _tell_failure(error[1])

    def before(method: str, note: Any) -> None:
        original = getattr(module["TestResult"], method)

        def noting(self: Any, *arguments: Any, **options: Any) -> Any:
            try:  # noqa: SIM105
                note(*arguments, *options.values())
            except Exception:
                pass
            return original(self, *arguments, **options)

        noting.__name__, noting.__doc__ = method, original.__doc__
        setattr(module["TestResult"], method, noting)

    before("startTest", lambda test: _begin(id(test), str(test.id())))
    before("stopTest", lambda test: _end(id(test)))
    before("addFailure", failed)
    before("addError", failed)
    before("addSubTest", lambda test, subtest, error: failed(test, error))
    before("addSkip", lambda test, reason: _settle(id(test), "skipped"))
    before("addExpectedFailure", lambda test, error: _settle(id(test), "skipped"))
