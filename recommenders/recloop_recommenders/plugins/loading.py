"""Finding the user's own classes. A log may name code, but only the user can have it imported."""

import copy
import hashlib
import inspect
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from recloop_recommenders.plugins.importing import files_of, namespace_of
from recloop_recommenders.plugins.sources import source_hash
from recloop_schemas.errors import InputError, RedoNeededError
from recloop_schemas.events.types import Fingerprints, Started
from recloop_schemas.settings.algorithms import RemoteSettings
from recloop_schemas.settings.components import PluginSettings
from recloop_schemas.settings.run import Settings

OBJECT = "<object>:"
"""Starts the logged name of a plug-in that was given as a Python object, which no import can bring back."""

_objects: ContextVar[Mapping[str, object]] = ContextVar("objects")


def is_object(name: str) -> bool:
    return name.startswith(OBJECT)


def names_of(plugins: Iterable[object]) -> list[str]:
    """What the log calls each. Text stands for itself, and objects of one class are numbered in order."""
    names, seen = [], dict[str, list[int]]()
    for plugin in plugins:
        if isinstance(plugin, str):
            names.append(plugin)
            continue
        namesakes = seen.setdefault(type(plugin).__qualname__, [])
        namesakes += [id(plugin)] * (id(plugin) not in namesakes)
        number = namesakes.index(id(plugin)) + 1
        names.append(OBJECT + type(plugin).__qualname__ + f"#{number}" * (number > 1))
    return names


@contextmanager
def providing(plugins: Sequence[object]) -> Iterator[None]:
    """Within this, settings that name one of these objects get that very object."""
    token = _objects.set(dict(zip(names_of(plugins), plugins, strict=True)))
    try:
        yield
    finally:
        _objects.reset(token)


def outside_names(settings: Settings) -> list[str]:
    """The plug-ins and the remote address that the settings name."""
    return [part.name for part in settings.components if isinstance(part, PluginSettings | RemoteSettings)]


def require_named(settings: Settings, named: Sequence[object]) -> None:
    """Refuse logged settings that would run code, or call an address, that the user has not named again."""
    given = {name.rstrip("/") for name in names_of(named)}
    for name in outside_names(settings):
        if name not in given:
            how = "pass the object again in plugins=[...]" if is_object(name) else f"add --plugin {name}"
            raise InputError(
                f"this run uses {name}, which recloop does not reach on a log's word; if you trust it, {how}"
            )


def load(settings: PluginSettings, *methods: str) -> Any:
    """The object that the settings name, which must have these methods."""
    if is_object(settings.name):
        if settings.options:
            raise InputError(
                f"{settings.name} is an object already, so it takes no options; give them to its class"
            )
        plugin = _provided(settings.name)
    else:
        source, _, attribute = settings.name.rpartition(":")
        with _loading(settings.name):
            plugin = namespace_of(source)[attribute](**copy.deepcopy(settings.options))
    for method in methods:
        if not callable(getattr(plugin, method, None)):
            raise InputError(f"{settings.name} has no method {method}()")
    return plugin


def fingerprints(settings: Settings) -> Fingerprints:
    """Of the code that each plug-in has now."""
    return {
        part.name: _fingerprint(part.name) for part in settings.components if isinstance(part, PluginSettings)
    }


def require_unchanged(started: Started) -> None:
    """Refuse to go on with other code than the run began with."""
    if changes := started.changed_code(fingerprints(started.settings)):
        raise RedoNeededError(f"the run began with another version of {changes}")


def _fingerprint(name: str) -> dict[str, str]:
    with _loading(name):
        owner = type(_provided(name)) if is_object(name) else None
        files = files_of(owner.__module__ if owner else name.rpartition(":")[0])
        folder = next(iter(files.values()), Path()).parent
        # The script or notebook that holds a class also holds the call to `run`, which is free to change.
        hashes = {
            os.path.relpath(f, folder): source_hash(f) for module, f in files.items() if module != "__main__"
        }
    return hashes | ({f"class {owner.__qualname__}": _methods_hash(owner)} if owner else {})


def _methods_hash(owner: type) -> str:
    digest = hashlib.sha256()
    for _, method in inspect.getmembers(owner, inspect.isfunction):
        with suppress(OSError):  # Code typed at a bare prompt leaves no source.
            digest.update(inspect.getsource(method).encode())
    return digest.hexdigest()


def _provided(name: str) -> object:
    if name not in _objects.get({}):
        raise InputError(f"{name} exists only in the process that made it; name it as module:Class")
    return _objects.get()[name]


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot load {name}: {type(error).__name__}: {error}") from error
