"""What each type of value is made of, found without running any of the program's code.

That rules out `repr`, `isinstance`, `getattr` and iteration on a type that the program could have written:
a lazy object answers those by running a query.
"""

from __future__ import annotations

import collections
import os
import sys
import types
import weakref
from _thread import get_ident
from collections.abc import Callable
from typing import Any, TypeVar

# A view is one of these kinds, the type's name, and a function from a value to its content.
TEXT = 0  # a string that stands for the value
SCALAR = 1  # an exact str, int or float
ITEMS = 2  # an iterable, and its length
PAIRS = 3  # an iterable of keys with values, and its length
FIELDS = 4  # a dict of names

T = TypeVar("T")
View = tuple[int, str, Callable[[Any], Any]]

ARRAY_ITEMS = 20
FRAME_ROWS = 5
_ORM_BOOKKEEPING = frozenset({"_sa_instance_state", "_sa_adapter", "_django_version", "__orig_class__"})
# Modules whose `repr` reads only the value itself.
_PLAIN_MODULES = ("decimal", "fractions", "uuid", "pathlib", "ipaddress", "zoneinfo")
_PLAIN_TYPES = (complex, range, type(Ellipsis), type(NotImplemented))

mro_of = type.__dict__["__mro__"].__get__
_namespace_of = type.__dict__["__dict__"].__get__
name_of = type.__dict__["__name__"].__get__

# By the type's id, so that no class is kept alive and no metaclass is asked for a hash.
known: dict[int, View] = {}
_watched_types: dict[int, Any] = {}
# Threads that are inside the watcher. What they call on its behalf gives no event.
busy: set[int] = set()


def hold() -> bool:
    """Marks this thread as busy. False if it was already, and then it is not the caller's to release."""
    if get_ident() in busy:
        return False
    busy.add(get_ident())
    return True


def release() -> None:
    busy.discard(get_ident())


def while_held(work: Callable[..., T], *arguments: Any) -> T:
    """Our own work runs library code, which may itself be probed or traced."""
    held = hold()
    try:
        return work(*arguments)
    finally:
        if held:
            release()


def view_of(kind: type) -> View:
    key = id(kind)
    if key not in known:
        how, content = _work_out(kind)
        known[key] = how, name_of(kind), content
        _watched_types[key] = weakref.ref(kind, lambda _: (known.pop(key, 0), _watched_types.pop(key, 0)))
    return known[key]


def class_attribute(kind: type, name: str) -> Any:
    for base in mro_of(kind):
        if name in _namespace_of(base):
            return _namespace_of(base)[name]
    return None


def _full_name(kind: type) -> str:
    module = type.__dict__["__module__"].__get__(kind)
    return f"{module.partition('.')[0] if type(module) is str else ''}.{name_of(kind)}"


def _is_plain_module(name: str) -> bool:
    """A project may have a module of its own by such a name."""
    if name not in _PLAIN_MODULES:
        return False
    library = os.__file__.rpartition("/")[0]
    return str(getattr(sys.modules.get(name), "__file__", library)).startswith(library)


def _work_out(kind: type) -> tuple[int, Callable[[Any], Any]]:
    bases = {_full_name(base): base for base in mro_of(kind)}
    name = name_of(kind)
    if "enum.Enum" in bases:
        return TEXT, lambda value: f"{name}.{stored(value).get('_name_') or '?'}"
    if library_type := next((each for each in _LIBRARY_TYPES if each in bases), None):
        how, read = _LIBRARY_TYPES[library_type]
        base = bases[library_type]
        return how, lambda value: while_held(read, value, base)
    if _is_plain_module(_full_name(kind).partition(".")[0]):
        return TEXT, lambda value: while_held(repr, value)
    if any(kind is plain for plain in _PLAIN_TYPES):
        return TEXT, repr
    names = class_attribute(kind, "_fields")
    if issubclass(kind, tuple) and type(names) is tuple:
        return FIELDS, lambda value: dict(zip(names, tuple.__iter__(value)))
    for built_in, how, content in _BUILT_IN_TYPES:
        if issubclass(kind, built_in):
            return how, content
    return _object_view(kind, bases)


def _object_view(kind: type, bases: dict[str, type]) -> tuple[int, Callable[[Any], Any]]:
    hidden = _ORM_BOOKKEEPING | _hidden_fields(kind) | ({"_state"} if "django.Model" in bases else set())
    slots = {
        name: slot
        for base in reversed(mro_of(kind))
        if "__slots__" in _namespace_of(base)
        for name, slot in _namespace_of(base).items()
        if type(slot) is types.MemberDescriptorType and not name.startswith("__") and name not in hidden
    }
    if not slots and not _has_dict(kind):
        text = f"<{name_of(kind)}>"
        return TEXT, lambda value: text
    has_dict = _has_dict(kind)

    def fields(value: Any) -> dict[str, Any]:
        found: dict[str, Any] = object.__getattribute__(value, "__dict__") if has_dict else {}
        if not slots and hidden.isdisjoint(found):
            return found
        found = {name: field for name, field in list(found.items()) if name not in hidden}
        for name, slot in slots.items():
            try:  # noqa: SIM105
                found[name] = slot.__get__(value)
            except AttributeError:
                pass
        return found

    return FIELDS, fields


def _has_dict(kind: type) -> bool:
    holder = type(class_attribute(kind, "__dict__"))
    return holder is types.GetSetDescriptorType or holder is types.MemberDescriptorType


def stored(value: Any) -> dict[str, Any]:
    return object.__getattribute__(value, "__dict__") if _has_dict(type(value)) else {}


def _hidden_fields(kind: type) -> set[str]:
    """Those that a dataclass, attrs or pydantic declares with `repr=False`."""
    declared = [(field.name, field) for field in class_attribute(kind, "__attrs_attrs__") or ()]
    for table in ("__dataclass_fields__", "__pydantic_fields__", "model_fields", "__fields__"):
        if type(fields := class_attribute(kind, table)) is dict:
            declared += fields.items()
    hidden = {name for name, field in declared if _own(_own(field, "field_info", field), "repr") is False}
    if name_of(kind) in ("SecretStr", "SecretBytes", "Secret"):
        hidden.add("_secret_value")
    return hidden


def _own(value: Any, name: str, default: Any = None) -> Any:
    """An attribute that is stored in the value's dict or slots."""
    slot = class_attribute(type(value), name)
    if type(slot) is types.MemberDescriptorType:
        try:
            return slot.__get__(value)
        except AttributeError:
            return default
    return stored(value).get(name, default)


MISSING = object()


def follow(value: Any, names: tuple[str, ...]) -> Any:
    """`value.a.b`, or MISSING where only a property could tell."""
    for name in names:
        if (value := _own(value, name, MISSING)) is MISSING:
            break
    return value


def without_colours(message: str) -> str:
    first, *coloured = message.split("\x1b[")
    return first + "".join(each.partition("m")[2] for each in coloured)


def describe_error(error: BaseException) -> str:
    kind = type(error)
    method = class_attribute(kind, "__str__")
    arguments = BaseException.__dict__["args"].__get__(error)
    plain = all(type(each) in (str, int, float, bytes, type(None)) for each in arguments)
    if plain and type(method) is types.WrapperDescriptorType:
        message = method(error)
    else:
        from .summaries import summary

        parts = arguments or [each for name, each in stored(error).items() if name[:1] != "_"][:3]
        message = ", ".join(each if type(each) is str else summary(each) for each in parts)
    message = without_colours(message)
    return f"{name_of(kind)}: {message}" if message else name_of(kind)


def _moment(value: Any, base: Any) -> str:
    zone = base.tzinfo.__get__(value)
    if zone is None or _full_name(type(zone)) in ("datetime.timezone", "zoneinfo.ZoneInfo"):
        return f"{name_of(base)}({base.isoformat(value)})"
    parts = (getattr(base, part).__get__(value) for part in _CLOCK if hasattr(base, part))
    return f"{name_of(base)}({', '.join(map(str, parts))}, tzinfo=<{name_of(type(zone))}>)"


def _array(value: Any, base: Any) -> dict[str, Any]:
    array = base.view(value, base)
    first = array.flat[:ARRAY_ITEMS].tolist()
    if array.size > ARRAY_ITEMS:
        first.append(f"… {array.size - ARRAY_ITEMS} more")
    return {"shape": array.shape, "dtype": str(array.dtype), "values": first}


def _data_frame(value: Any, base: Any) -> dict[str, Any]:
    top = base(value, copy=False).iloc[:FRAME_ROWS, :ARRAY_ITEMS]
    return {
        "shape": base.shape.fget(value),
        "columns": dict(zip(top.columns, map(str, top.dtypes))),
        "head": top.to_numpy(dtype=object).tolist(),
    }


def _series(value: Any, base: Any) -> dict[str, Any]:
    top = base(value, copy=False).iloc[:ARRAY_ITEMS]
    return {"shape": (base.__len__(value),), "dtype": str(top.dtype), "name": top.name, "head": top.tolist()}


def _query_set(value: Any, base: Any) -> dict[str, Any]:
    fields = stored(value)
    rows = fields.get("_result_cache")
    return {"model": fields.get("model"), "rows": "not fetched yet" if rows is None else rows}


def _lazy_object(value: Any, base: Any) -> dict[str, Any]:
    wrapped = stored(value).get("_wrapped")
    return {"wrapped": "not loaded yet" if type(wrapped) is object else wrapped}


def _bytes(value: Any) -> str:
    base: Any = bytes if issubclass(type(value), bytes) else bytearray
    more = base.__len__(value) - 2000
    return repr(base.__getitem__(value, slice(2000))) + (f"… {more} more" if more > 0 else "")


def _sized(base: Any) -> Callable[[Any], Any]:
    return lambda value: (base.__iter__(value), base.__len__(value))


def _method(value: Any) -> str:
    function = value.__func__
    return f"<method {function.__qualname__ if type(function) is types.FunctionType else '?'}>"


_CLOCK = ("year", "month", "day", "hour", "minute", "second", "microsecond")
_LIBRARY_TYPES: dict[str, tuple[int, Callable[[Any, Any], Any]]] = {
    "datetime.datetime": (TEXT, _moment),
    "datetime.time": (TEXT, _moment),
    "datetime.date": (TEXT, lambda value, base: f"date({base.isoformat(value)})"),
    "datetime.timedelta": (TEXT, lambda value, base: base.__repr__(value)),
    "datetime.timezone": (TEXT, lambda value, base: base.__repr__(value)),
    "re.Pattern": (TEXT, lambda value, base: base.__repr__(value)),
    "re.Match": (TEXT, lambda value, base: base.__repr__(value)),
    "numpy.ndarray": (FIELDS, _array),
    "numpy.number": (SCALAR, lambda value, base: base.item(value)),
    "numpy.bool": (SCALAR, lambda value, base: base.item(value)),
    "numpy.bool_": (SCALAR, lambda value, base: base.item(value)),
    "pandas.DataFrame": (FIELDS, _data_frame),
    "pandas.Series": (FIELDS, _series),
    "django.QuerySet": (FIELDS, _query_set),
    "django.LazyObject": (FIELDS, _lazy_object),
}
_BUILT_IN_TYPES: list[tuple[Any, int, Callable[[Any], Any]]] = [
    (str, SCALAR, str.__str__),
    (int, SCALAR, int.__index__),
    (float, SCALAR, float.__float__),
    ((bytes, bytearray), TEXT, _bytes),
    (
        collections.OrderedDict,
        PAIRS,
        lambda value: (collections.OrderedDict.items(value), dict.__len__(value)),
    ),
    (dict, PAIRS, lambda value: (dict.items(value), dict.__len__(value))),
    *[(base, ITEMS, _sized(base)) for base in (list, tuple, set, frozenset, collections.deque)],
    *[(base, ITEMS, _sized(base)) for base in map(type, ({0: 0}.keys(), {0: 0}.values(), {0: 0}.items()))],
    (slice, FIELDS, lambda value: {"start": value.start, "stop": value.stop, "step": value.step}),
    (BaseException, TEXT, describe_error),
    (type, TEXT, lambda value: f"<class {name_of(value)}>"),
    (types.FunctionType, TEXT, lambda value: f"<function {value.__qualname__}>"),
    (types.BuiltinFunctionType, TEXT, lambda value: f"<function {value.__name__}>"),
    (types.MethodType, TEXT, _method),
    (types.GeneratorType, TEXT, lambda value: f"<generator {value.__qualname__}>"),
    (types.CoroutineType, TEXT, lambda value: f"<coroutine {value.__qualname__}>"),
    (type(sys), TEXT, lambda value: f"<module {stored(value).get('__name__')}>"),
]
