"""The base of every tool's arguments, which forgives the ways in which models are known to be sloppy."""

import contextlib
import json
import typing
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, model_validator


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    # The optional arguments for which "" is a value, and not a way to leave them out.
    may_be_empty: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _tidied(cls, given: Any) -> Any:
        if not isinstance(given := from_json(given), dict):
            return given
        tidied = dict(given)
        for name, field in cls.model_fields.items():
            if (key := field.alias or name) not in given:
                continue
            is_blank = given[key] is None or (given[key] == "" and name not in cls.may_be_empty)
            if is_blank and not field.is_required():
                del tidied[key]
            elif _takes_a_list(field.annotation):
                tidied[key] = from_json(given[key])
        return tidied


def from_json(value: Any) -> Any:
    """The list or object that a string spells, or else the value as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _takes_a_list(annotation: Any) -> bool:
    return typing.get_origin(annotation) in (list, tuple) or any(
        map(_takes_a_list, typing.get_args(annotation))
    )
