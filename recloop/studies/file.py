"""What a study file may say."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import Field, field_validator, model_validator

from recloop.configure import given, named, read_toml
from recloop_analytics.manifest import ControlKind
from recloop_analytics.measures import HEADLINE, check_known, check_new, with_own
from recloop_schemas.errors import InputError
from recloop_schemas.settings.nesting import flatten, merge
from recloop_schemas.settings.options import ONE_OR_MORE, Options, parse

MAX_RUNS = 10_000


class SyntheticSettings(Options):
    """The arguments of `recloop generate`."""

    sessions: int | None = None
    items: int | None = None
    artists: int | None = None
    shape: str | None = None
    scale: float = 1.0
    seed: int = 0
    users: int | None = None
    releases: float | None = None


class Heading(Options):
    """All of a study file but its tables of settings."""

    title: str = ""
    data: Annotated[list[Path], ONE_OR_MORE] = Field(default_factory=list)
    test: Annotated[list[Path], ONE_OR_MORE] = Field(default_factory=list)
    synthetic: SyntheticSettings | None = None
    """What to generate where no data is given."""
    rounds: int | None = None
    seeds: list[Annotated[int, Field(ge=0)]] = Field([0, 1, 2, 3, 4], min_length=1)
    metrics: Annotated[list[str], ONE_OR_MORE] = Field(list(HEADLINE), min_length=1)
    """Those that get a verdict."""
    baseline: str | dict[str, Any] | None = None
    controls: Annotated[list[ControlKind], ONE_OR_MORE] = Field(default_factory=list)
    measures: dict[str, str] = Field(default_factory=dict)
    margins: dict[str, Annotated[float, Field(gt=0)]] = Field(default_factory=dict)

    @field_validator("controls", mode="before")
    @classmethod
    def _true_is_all(cls, controls: Any) -> Any:
        return {"true": list(get_args(ControlKind)), "false": []}.get(str(controls).lower(), controls)

    @field_validator("measures")
    @classmethod
    def _new_names(cls, measures: dict[str, str]) -> dict[str, str]:
        check_new(measures)
        return measures

    @field_validator("seeds", mode="before")
    @classmethod
    def _a_number_counts_from_zero(cls, seeds: Any) -> Any:
        if not isinstance(seeds, int | str):
            return seeds
        if not str(seeds).isdecimal() or not 1 <= int(seeds) <= MAX_RUNS:
            raise ValueError(f"give a list of seeds, or a number of them from 1 to {MAX_RUNS:,}")
        return list(range(int(seeds)))

    @field_validator("seeds", "metrics", "controls")
    @classmethod
    def _each_once(cls, values: list[Any]) -> list[Any]:
        if len(set(values)) < len(values):
            raise ValueError("name each only once")
        return values

    @model_validator(mode="before")
    @classmethod
    def _own_measures_get_verdicts(cls, values: Any) -> Any:
        own = values.get("measures")
        return (
            {"metrics": list(dict.fromkeys([*own, *HEADLINE]))} | values
            if isinstance(own, Mapping)
            else values
        )

    @model_validator(mode="after")
    def _known(self) -> Self:
        check_known(self.metrics, with_own(self.metrics, self.measures))
        if stray := [metric for metric in self.margins if metric not in self.metrics]:
            raise ValueError(f"'{stray[0]}' has a margin, so it must be one of the metrics")
        return self


class StudyFile:
    """A study file, with overrides. Those that name no part of the file are settings for every run."""

    def __init__(
        self,
        source: Path | Mapping[str, Any],
        overrides: Mapping[str, Any],
        seeds: int | Sequence[int] | None = None,
    ) -> None:
        """`source` is the file, or what it would say. Plug-ins in it may be objects."""
        self.path = path = source if isinstance(source, Path) else Path("the study")
        self.objects: list[object] = []
        values = named(read_toml(source) if isinstance(source, Path) else source, self.objects)
        overrides = merge(named(overrides, self.objects))
        self.settings = as_table(values.pop("settings", {}), "settings")
        self.grid = flatten(as_table(values.pop("grid", {}), "grid"))
        self.grid |= flatten(as_table(overrides.pop("grid", {}), "grid"))
        arms = as_table(values.pop("arms", {}), "arms")
        self.arms = {name: merge(as_table(arm, f"arms.{name}")) for name, arm in arms.items()}
        for name, arm in as_table(overrides.pop("arms", {}), "arms").items():
            if name not in self.arms:
                raise InputError(f"{path} has no arm '{name}'")
            self.arms[name] = merge(self.arms[name], as_table(arm, f"arms.{name}"))
        # `seeds.length` is a setting of the runs, as are `data.*` and, to win over any arm's own, `rounds`.
        own = {"title", "metrics", "baseline", "synthetic", "controls", "measures", "margins"}
        own |= set() if isinstance(overrides.get("seeds"), Mapping) else {"seeds"}
        self.overrides = {key: value for key, value in overrides.items() if key not in own}
        if stray := [key for key in values if key not in Heading.model_fields]:
            known = ", ".join([*Heading.model_fields, "[settings]", "[grid]", "[arms.NAME]"])
            raise InputError(f"{path} has an unknown key '{stray[0]}'; a study file has {known}")
        if isinstance(values.get("data"), Mapping):
            raise InputError(f"in {path}, data is a path; settings for reading it go under [settings.data]")
        if "baseline" in overrides:
            values.pop("baseline", None)
        changed = {key: overrides[key] for key in own & set(overrides)}
        self.heading = parse(Heading, merge(values, given(seeds=seeds), changed))


def as_table(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"'{name}' must be a table, such as [{name}]")
    return dict(value)
