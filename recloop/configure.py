"""From a config file, flags and `--set` to the plan of a run."""

import json
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Number
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from recloop_recommenders.plugins.objects import names_of, providing
from recloop_schemas.errors import InputError
from recloop_schemas.files import PathLike
from recloop_schemas.settings.data import DataSettings
from recloop_schemas.settings.nesting import flatten, merge
from recloop_schemas.settings.options import Options, parse
from recloop_schemas.settings.run import DEFAULT_ROUNDS, FIRST_RELEASE, MAX_ROUNDS, Settings
from recloop_schemas.text import printable

PARTS = ("algorithm", "rerank", "choice", "taste")


class Length(Options):
    rounds: int = Field(DEFAULT_ROUNDS, ge=0, le=MAX_ROUNDS)
    """Rounds to simulate. `resume --rounds` can add more later."""


class Configuration(Length, Settings):
    """All that a config file or `--set` can name."""

    data: DataSettings = Field(default_factory=DataSettings)


class Plan(NamedTuple):
    settings: Settings
    data: DataSettings
    rounds: int


def configure(config: PathLike | None = None, *overrides: Mapping[str, Any] | None) -> Plan:
    """The protocol's defaults, then the TOML file, then each mapping of nested or dotted settings in turn."""
    values = merge(read_toml(config) if config else {}, *(layer for layer in overrides if layer))
    whole = parse(Configuration, values)
    if whole.releases.wanted and not whole.releases.until:
        whole = parse(Configuration, merge(values, {"releases.until": max(whole.rounds, FIRST_RELEASE)}))
    return Plan(
        Settings(**{name: getattr(whole, name) for name in Settings.model_fields}), whole.data, whole.rounds
    )


@contextmanager
def planned(
    config: PathLike | None, flags: Mapping[str, Any], settings: Mapping[str, Any] | None
) -> Iterator[Plan]:
    """A command's plan. As on the command line, `settings` win over `flags`, and those over `config`.

    Any of `PARTS` may be the user's objects, usable within this.
    """
    objects: list[object] = []
    plan = configure(config, named(flags, objects), named(settings or {}, objects))
    with providing(objects):
        yield plan


def named(value: Any, objects: list[object], key: str = "") -> Any:
    """A copy in which each plug-in that is an object has its name for the log. They join `objects`."""
    if isinstance(value, Mapping):
        return {
            inner: part if "options" in str(inner).split(".") else named(part, objects, str(inner))
            for inner, part in value.items()
        }
    if isinstance(value, list | tuple | range):
        return [named(part, objects, key) for part in value]
    if key.rpartition(".")[2] not in PARTS or isinstance(value, str | Options | None):
        return value
    if isinstance(value, Number):
        raise InputError(f"{key} takes a name, an import path or an object, not {value!r}")
    objects.append(value)
    return names_of(objects)[-1]


def refuse_unused(
    command: str, used: Collection[str], config: PathLike | None, settings: Mapping[str, Any] | None
) -> str | None:
    """Refuse settings that are given to a command which uses only some groups of them.

    A config file describes a whole run, of which the command does a part. The line returned names the rest.
    """

    def unused(values: Mapping[str, Any]) -> list[str]:
        return [name for name in flatten(merge(values)) if name.partition(".")[0] not in used]

    if names := unused(settings or {}):
        raise InputError(f"{command} cannot honour the setting '{names[0]}'; it uses only {', '.join(used)}")
    names = unused(read_toml(config)) if config else []
    return printable(f"Of {config}, these apply only to a run: {', '.join(names)}") if names else None


def given(**flags: Any) -> dict[str, Any]:
    """Those of the arguments that are not None."""
    return {name: value for name, value in flags.items() if value is not None}


def assignments(texts: Sequence[str] | None) -> dict[str, Any]:
    """`KEY=VALUE` texts as settings. A value stays text, for its setting to convert, unless it is JSON."""
    layers = []
    for text in texts or ():
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals or not key:
            raise InputError(f"--set takes KEY=VALUE, such as listening.share=0.2, not '{text}'")
        layers.append({key: _value(key, value)})
    return merge(*layers)


def read_toml(path: PathLike) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text.strip()


def _value(key: str, text: str) -> Any:
    # A plug-in's options have no declared types to convert them.
    is_json = text == "null" or text.startswith(("[", "{", '"')) or ".options." in key
    return json_or_text(text) if is_json else text
