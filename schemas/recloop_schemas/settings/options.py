"""The base of every settings model, and the parsing that turns a mistake into one clear message."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from recloop_schemas.errors import InputError
from recloop_schemas.settings.nesting import flatten, merge


class Options(BaseModel):
    """Frozen settings that refuse unknown names. A field's docstring is its documentation."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def variants(cls) -> "list[type[Options]]":
        """The models that a field of this type can hold."""
        return [cls]


OptionsT = TypeVar("OptionsT", bound=Options)

ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
"""Lets a single value stand for a list."""


def parse(model: type[OptionsT], values: Mapping[str, Any], prefix: str = "") -> OptionsT:
    """`values` as `model`, or an `InputError` that names the first wrong setting as `prefix` + its path."""
    try:
        return model.model_validate(merge(values))
    except ValidationError as error:
        fault = error.errors()[0]
    path = [str(part) for part in fault["loc"]]
    name = ".".join(part for part in path if not part.startswith("<"))
    if fault["type"] == "extra_forbidden":
        name = next(iter(flatten({name: fault["input"]})), name)
        tags = [part.strip("<>") for part in path if part.startswith("<")]
        owner = f" for {tags[0]}" if tags else ""
        nearest = _nearest(name, list(_names(model, tags)))
        raise InputError(f"unknown setting '{prefix}{name}'{owner}; the nearest is '{prefix}{nearest}'")
    reason = fault["msg"].removeprefix("Value error, ")
    if fault["type"] in ("value_error", "missing"):
        raise InputError(f"setting '{prefix}{name}': {reason}" if name else reason)
    raise InputError(
        f"setting '{prefix}{name}' cannot be {fault['input']!r}: {reason[0].lower()}{reason[1:]}"
    )


def variants(annotation: Any) -> Iterator[type[Options]]:
    """The settings models that a field of this type can hold."""
    if isinstance(annotation, type) and issubclass(annotation, Options):
        yield from annotation.variants()
    for argument in get_args(annotation):
        yield from variants(argument)


def _names(model: type[Options], chosen: list[str]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        tables = list(variants(field.annotation))
        named = [t for t in tables if "name" in t.model_fields and t.model_fields["name"].default in chosen]
        for table in named or tables:
            yield from (f"{name}.{inner}" for inner in _names(table, chosen))
        if not tables:
            yield name


def _nearest(wrong: str, names: list[str]) -> str:
    def likeness(a: str, b: str) -> float:
        return difflib.SequenceMatcher(None, a.lower(), b).ratio()

    leaf = wrong.rpartition(".")[2]

    def closeness(name: str) -> float:
        return likeness(wrong, name) + likeness(leaf, name.rpartition(".")[2]) + name.startswith(wrong)

    return max(names, key=closeness)
