"""Exceptions whose text is meant to be read."""


class WorkbenchError(Exception):
    """Says what happened and what to do next, to a person or to the model. Never shown as a traceback."""


class UsageError(WorkbenchError):
    """A bad flag or setting: exit code 2."""


def explain(error: BaseException) -> str:
    """One line for any exception."""
    if isinstance(error, WorkbenchError):
        return str(error)
    if isinstance(error, BaseExceptionGroup):
        return explain(error.exceptions[0])
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"
