"""The parts that a user picks by name: the algorithm, the reranker and the choice model."""

import difflib
import operator
from collections.abc import Iterator, Mapping
from functools import partial, reduce
from typing import Annotated, Any, ClassVar, TypeAlias

from pydantic import BeforeValidator, Discriminator, Field, GetPydanticSchema, JsonValue, Tag

from recloop_schemas.settings.options import Options

Probability: TypeAlias = Annotated[float, Field(ge=0, le=1)]


class Component(Options):
    """A subclass with a default `name` is a built-in part. Defining it is all that it takes to offer it."""

    package: ClassVar[str]
    implementation: ClassVar[str]
    """The class that does the work, as `module:Class` within `package`. It is imported when first built."""
    kind: ClassVar[str] = "built-in"

    name: str

    @classmethod
    def variants(cls) -> list[type[Options]]:
        """The built-in parts, the default first, and then the ways to bring one's own."""
        found = list(dict.fromkeys(_descendants(cls)))
        built_in = [part for part in found if not part.model_fields["name"].is_required()]
        return [*built_in, *(part for part in found if part.kind != "built-in")]

    @classmethod
    def names(cls) -> list[str]:
        """Those of the built-in parts, the default first."""
        names = (part.model_fields["name"] for part in cls.variants())
        return [name.default for name in names if not name.is_required()]


class PluginSettings(Component):
    """Your own class."""

    kind = "plugin"

    name: str
    """`module:Class` or `file.py:Class`"""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """Keyword arguments for the class. They are stored in the log."""


def _descendants(base: type[Component]) -> Iterator[type[Component]]:
    for subclass in base.__subclasses__():
        yield subclass
        yield from _descendants(subclass)


def _tag(name: str) -> str:
    """Tags are written <like this>, so that in an error they can be told from the names of settings."""
    return (
        "<remote>" if name.startswith(("http://", "https://")) else "<plugin>" if ":" in name else f"<{name}>"
    )


def _as_table(family: type[Component], value: Any) -> Any:
    """Lets a bare name stand for its table, and a table with no name mean the default."""
    if isinstance(value, Options):
        return value
    names = family.names()
    value = {"name": names[0], **value} if isinstance(value, Mapping) else {"name": value}
    name = "none" if value["name"] is None else str(value["name"])
    if "://" in name and not any(getattr(part, "kind", "") == "remote" for part in family.variants()):
        raise ValueError("only an algorithm can be given as an address")
    if ":" in name or name.lower() in names:
        return value | {"name": name if ":" in name else name.lower()}
    nearest = difflib.get_close_matches(name, names, n=1, cutoff=0)[0]
    raise ValueError(
        f"there is no '{name}'; the nearest is '{nearest}'. Choose from {', '.join(names)}, or module:Class"
    )


def _union_of_variants(family: type[Component], handler: Any) -> Any:
    def tagged(part: Any) -> Any:
        name = part.model_fields["name"]
        return Annotated[part, Tag(f"<{part.kind if name.is_required() else name.default}>")]

    union = reduce(operator.or_, map(tagged, family.variants()))
    by_name = Discriminator(lambda value: _tag(value["name"] if isinstance(value, Mapping) else value.name))
    return handler.generate_schema(Annotated[union, by_name, BeforeValidator(partial(_as_table, family))])


BY_NAME = GetPydanticSchema(_union_of_variants)
"""Marks a field that holds whichever variant of its type the user names."""
