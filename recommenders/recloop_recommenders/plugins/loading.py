"""Finding the user's own classes. A log may name code, but only the user can have it imported."""

import copy
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from recloop_recommenders.plugins.importing import files_of, namespace_of
from recloop_recommenders.plugins.objects import (
    STATE,
    is_object,
    methods_hash,
    names_of,
    provided,
    state_hash,
)
from recloop_recommenders.plugins.sources import source_hash
from recloop_schemas.errors import InputError, RedoNeededError
from recloop_schemas.events.types import Fingerprints, Started
from recloop_schemas.settings.algorithms import RemoteSettings
from recloop_schemas.settings.components import PluginSettings
from recloop_schemas.settings.run import Settings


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
        plugin = provided(settings.name).plugin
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
    now = {
        name: code | {STATE: started.plugins[name][STATE]} if STATE in started.plugins.get(name, ()) else code
        for name, code in fingerprints(started.settings).items()
    }
    if changes := started.changed_code(now):
        raise RedoNeededError(f"the run began with another version of {changes}")


def _fingerprint(name: str) -> dict[str, str]:
    with _loading(name):
        if not is_object(name):
            return _source_hashes(name.rpartition(":")[0])
        if (given := provided(name)).fingerprint is None:
            owner = type(given.plugin)
            own = {f"class {owner.__qualname__}": methods_hash(owner), STATE: state_hash(given.plugin)}
            given.fingerprint = _source_hashes(owner.__module__) | own
        return given.fingerprint or {}


def _source_hashes(source: str) -> dict[str, str]:
    files = files_of(source)
    folder = next(iter(files.values()), Path()).parent
    # The script or notebook that holds a class also holds the call to `run`, which is free to change.
    return {os.path.relpath(f, folder): source_hash(f) for module, f in files.items() if module != "__main__"}


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot load {name}: {type(error).__name__}: {error}") from error
