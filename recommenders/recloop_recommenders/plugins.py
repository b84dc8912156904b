"""Finding the user's own classes. A log may name code, but only the user can have it imported."""

import importlib
import runpy
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from recloop_schemas.components import PluginSettings, RemoteSettings
from recloop_schemas.errors import InputError
from recloop_schemas.settings import Settings

OBJECT = "<object>:"
"""Starts the logged name of a plug-in that was given as a Python object, which no import can bring back."""

_objects: ContextVar[Mapping[str, object]] = ContextVar("objects")


def name_of(plugin: object) -> str:
    return plugin if isinstance(plugin, str) else OBJECT + type(plugin).__qualname__


@contextmanager
def providing(plugins: Sequence[object]) -> Iterator[None]:
    """Within this, settings that name one of these objects get that very object."""
    token = _objects.set({name_of(plugin): plugin for plugin in plugins if not isinstance(plugin, str)})
    try:
        yield
    finally:
        _objects.reset(token)


def outside_names(settings: Settings) -> list[str]:
    """The plug-ins and the remote address that the settings name."""
    parts = (settings.algorithm, settings.rerank, settings.choice)
    return [part.name for part in parts if isinstance(part, PluginSettings | RemoteSettings)]


def require_named(settings: Settings, named: Sequence[object]) -> None:
    """Refuse logged settings that would run code, or call an address, that the user has not named again."""
    given = {name_of(plugin).rstrip("/") for plugin in named}
    for name in outside_names(settings):
        if name not in given:
            how = (
                "pass the object again in plugins=[...]"
                if name.startswith(OBJECT)
                else f"add --plugin {name}"
            )
            raise InputError(
                f"this run uses {name}, which recloop does not reach on a log's word; if you trust it, {how}"
            )


def load(settings: PluginSettings, *methods: str) -> Any:
    """The object that the settings name, which must have these methods."""
    if settings.name.startswith(OBJECT):
        if (plugin := _objects.get({}).get(settings.name)) is None:
            raise InputError(
                f"{settings.name} exists only in the process that made it; name it as module:Class"
            )
    else:
        source, _, attribute = settings.name.rpartition(":")
        try:
            plugin = _namespace(source)[attribute](**settings.options)
        except Exception as error:
            raise InputError(f"cannot load {settings.name}: {type(error).__name__}: {error}") from error
    for method in methods:
        if not callable(getattr(plugin, method, None)):
            raise InputError(f"{settings.name} has no method {method}()")
    return plugin


def _namespace(source: str) -> Mapping[str, Any]:
    if source.endswith(".py"):
        return runpy.run_path(source)
    # Unlike `python`, an installed command does not look for modules in the current folder.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return vars(importlib.import_module(source))
