"""A sentence for a wrong argument in Python, going by the annotations of the function that it is given to."""

import difflib
import functools
import inspect
import io
import os
from collections import abc
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from recloop_schemas.errors import InputError

_KINDS: dict[object, tuple[Any, str]] = {
    os.PathLike: (os.PathLike, "a path"),
    str: (str, "text"),
    bool: (Integral, "True or False"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    abc.Mapping: (abc.Mapping, "a dict"),
    abc.Sequence: (abc.Collection, "a list"),
    abc.Iterable: (abc.Iterable, "a list"),
    NoneType: (NoneType, ""),
}
"""What each annotation admits, and its name. With any other, the function checks for itself."""


def checked(function: abc.Callable[..., Any]) -> abc.Callable[..., Any]:
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        _check_names(function.__name__, signature, keywords)
        arguments = tuple(map(_listed, arguments))
        keywords = {name: _listed(value) for name, value in keywords.items()}
        try:
            bound = signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise InputError(f"{function.__name__}(): {error}") from None
        for name, value in bound.arguments.items():
            parameter = signature.parameters[name]
            for each in value if parameter.kind is parameter.VAR_POSITIONAL else [value]:
                if not _fits(each, parameter.annotation):
                    shown = repr(each) if isinstance(each, str | Real | None) else f"a {type(each).__name__}"
                    raise InputError(
                        f"{function.__name__}() takes {_name(parameter.annotation)} as {name}, not {shown}"
                    )
        return function(*arguments, **keywords)

    return call


def _listed(value: object) -> object:
    """Such as what `Path.glob` gives, which can be gone through only once."""
    return list(value) if isinstance(value, abc.Iterator) and not isinstance(value, io.IOBase) else value


def _check_names(function: str, signature: inspect.Signature, keywords: abc.Iterable[str]) -> None:
    """The only keywords that a function takes beyond its own are those for reading the data."""
    from recloop_schemas.settings.data import DataSettings

    known = [name for name, parameter in signature.parameters.items() if "VAR" not in parameter.kind.name]
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values()):
        known += DataSettings.model_fields
    for name in keywords:
        if name not in known:
            (nearest,) = difflib.get_close_matches(name, known, 1, 0)
            raise InputError(f"{function}() has no argument '{name}'; the nearest is '{nearest}'")


def _options(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _fits(value: object, annotation: Any) -> bool:
    for option in _options(annotation):
        if (kind := get_origin(option) or option) not in _KINDS:
            return True
        if isinstance(value, _KINDS[kind][0]):
            if kind not in (abc.Sequence, abc.Iterable):
                return True
            if not isinstance(value, str | bytes | abc.Mapping) and not hasattr(value, "columns"):
                return all(_fits(part, get_args(option)[0]) for part in value)
    return False


def _name(annotation: Any) -> str:
    kinds = {get_origin(option) or option for option in _options(annotation)}
    kinds -= {str} if os.PathLike in kinds else set()
    return " or ".join(name for kind, (_, name) in _KINDS.items() if kind in kinds and name)
