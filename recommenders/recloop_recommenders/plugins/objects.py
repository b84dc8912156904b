"""Plug-ins that are given as Python objects, which no import can bring back."""

import dis
import hashlib
import inspect
import pickle
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from recloop_schemas.errors import InputError

OBJECT = "<object>:"
"""Starts the name that the log has for one."""
STATE = "its attributes, or the variables that it reads"
"""The part of an object's fingerprint that training changes. It tells only whether two runs began alike."""


@dataclass
class Provided:
    plugin: object
    fingerprint: dict[str, str] | None = None
    """Taken once. Another process may not find the source of a notebook's class."""


_objects: ContextVar[Mapping[str, Provided]] = ContextVar("objects")


def is_object(name: str) -> bool:
    return name.startswith(OBJECT)


def names_of(plugins: Iterable[object]) -> list[str]:
    """What the log calls each. Text stands for itself, and objects of one class are numbered in order."""
    names, seen = [], dict[str, list[int]]()
    for plugin in plugins:
        if isinstance(plugin, str):
            names.append(plugin)
            continue
        if isinstance(plugin, type):
            raise InputError(f"{plugin.__name__} is a class; give an object of it, as in {plugin.__name__}()")
        namesakes = seen.setdefault(type(plugin).__qualname__, [])
        namesakes += [id(plugin)] * (id(plugin) not in namesakes)
        number = namesakes.index(id(plugin)) + 1
        names.append(OBJECT + type(plugin).__qualname__ + f"#{number}" * (number > 1))
    return names


@contextmanager
def providing(plugins: Sequence[object] | bytes) -> Iterator[None]:
    """Within this, settings that name one of these objects get that very object, or a copy if `packed`."""
    if isinstance(plugins, bytes):
        token = _objects.set(pickle.loads(plugins))
    else:
        token = _objects.set(dict(zip(names_of(plugins), map(Provided, plugins), strict=True)))
    try:
        yield
    finally:
        _objects.reset(token)


def provided(name: str) -> Provided:
    if name not in _objects.get({}):
        raise InputError(f"{name} exists only in the process that made it; name it as module:Class")
    return _objects.get()[name]


def packed(names: Iterable[str]) -> bytes:
    """Those of the named plug-ins that are objects, as they are now, for another process."""
    import cloudpickle

    objects = {name: provided(name) for name in names if is_object(name)}
    try:
        return bytes(cloudpickle.dumps(objects))
    except Exception as error:
        raise InputError(
            f"each run gets a copy of {' and '.join(objects)}, and none can be made: {error}; "
            "name it as module:Class"
        ) from None


def methods_hash(owner: type) -> str:
    digest = hashlib.sha256()
    for _, method in inspect.getmembers(owner, inspect.isfunction):
        with suppress(OSError):  # Code typed at a bare prompt leaves no source.
            digest.update(inspect.getsource(method).encode())
    return digest.hexdigest()


def state_hash(plugin: object) -> str:
    """Equal only for objects that would behave alike. One that cannot be pickled equals no other."""
    digest = hashlib.sha256()
    try:
        _Describer(SimpleNamespace(write=digest.update)).dump(plugin)
    except Exception:
        return secrets.token_hex(32)
    return digest.hexdigest()


class _Describer(pickle.Pickler):
    """Writes the classes and functions of a script or notebook by what is in them, and not by their names."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return str, (value.__name__,)
        if isinstance(value, CodeType):
            return tuple, ((value.co_code, value.co_consts, value.co_names),)
        if isinstance(value, staticmethod | classmethod | property):
            return tuple, ((value.fget if isinstance(value, property) else value.__func__,),)
        if not isinstance(value, type | FunctionType) or not (
            value.__module__ == "__main__" or "<locals>" in value.__qualname__
        ):
            return NotImplemented
        # The third part is written after the value has been noted, so a class may refer to itself.
        return str, (value.__qualname__,), _contents(value)


def _contents(value: type | FunctionType) -> object:
    if isinstance(value, type):
        own = {
            name: part for name, part in vars(value).items() if callable(part) or not name.startswith("__")
        }
        return value.__bases__, {name: part for name, part in own.items() if name != "_abc_impl"}
    read = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
    enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
    return value.__code__, value.__defaults__, value.__kwdefaults__, read, enclosed


def _names(code: CodeType) -> Iterator[str]:
    """The global variables that the code reads."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
