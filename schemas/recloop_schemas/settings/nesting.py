"""Settings as nested tables and as dotted names.

A plug-in's `options` are the user's own data, so in their tables a dot is part of a key. A dotted name
quotes such a key, as TOML does: `algorithm.options.weights."last.fm"`.
"""

import csv
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, TypeAlias

from pydantic import BaseModel

Keys: TypeAlias = tuple[str, ...]


def merge(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Nested or dotted mappings as one nested mapping, later layers winning.

    A bare value beside a table names it: `algorithm="sknn"` with `algorithm.k=9` sets `algorithm.name`.
    """
    return _merged((), *layers)


def flatten(nested: Mapping[str, Any], above: Keys = ()) -> dict[str, Any]:
    """A nested mapping with dotted keys. `merge` undoes it."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        keys = (*above, key) if _in_options(above) else (*above, *_split(key))
        if isinstance(value, Mapping) and (value or not _in_options(keys[:-1])):
            flat |= flatten(value, keys)
        else:
            flat[".".join(map(_quoted, keys))] = value
    return flat


def _merged(above: Keys, *layers: Mapping[str, Any]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    own_data = _in_options(above)
    for layer in layers:
        for key, value in layer.items():
            head, *rest = [key] if own_data else _split(key)
            new, old = value.model_dump() if isinstance(value, BaseModel) else value, merged.get(head)
            for inner in reversed(rest):
                new = {inner: new}
            if isinstance(new, Mapping) or (isinstance(old, Mapping) and not own_data):
                new = _merged((*above, head), _as_table(old, own_data), _as_table(new, own_data))
            merged[head] = new
    return merged


def _in_options(keys: Keys) -> bool:
    return any(a in ("algorithm", "rerank", "choice", "taste") and b == "options" for a, b in pairwise(keys))


def _as_table(value: Any, own_data: bool) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {} if value is None or own_data else {"name": value}


def _split(name: object) -> list[str]:
    return next(csv.reader([str(name)], delimiter=".")) or [""] if '"' in str(name) else str(name).split(".")


def _quoted(key: object) -> str:
    return '"' + str(key).replace('"', '""') + '"' if set(str(key)) & set('."') else str(key)
