"""What a study file may say."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from recloop.configure import given, read_toml
from recloop_analytics.measures import HEADLINE, MEASURES
from recloop_schemas.errors import InputError
from recloop_schemas.settings.nesting import flatten, merge
from recloop_schemas.settings.options import ONE_OR_MORE, Options, parse

MAX_RUNS = 10_000


class Synthetic(Options):
    """The arguments of `recloop generate`."""

    sessions: int | None = None
    items: int | None = None
    artists: int | None = None
    shape: str | None = None
    scale: float = 1.0
    seed: int = 0


class Heading(Options):
    """All of a study file but its tables of settings."""

    title: str = ""
    data: Annotated[list[Path], ONE_OR_MORE] = Field(default_factory=list)
    test: Annotated[list[Path], ONE_OR_MORE] = Field(default_factory=list)
    synthetic: Synthetic | None = None
    """What to generate where no data is given."""
    rounds: int | None = None
    seeds: list[Annotated[int, Field(ge=0)]] = Field([0, 1, 2, 3, 4], min_length=1)
    metrics: Annotated[list[str], ONE_OR_MORE] = Field(list(HEADLINE), min_length=1)
    """Those that get a verdict."""
    baseline: str | dict[str, Any] | None = None

    @field_validator("seeds", mode="before")
    @classmethod
    def _a_number_counts_from_zero(cls, seeds: Any) -> Any:
        if not isinstance(seeds, int | str):
            return seeds
        if not str(seeds).isdecimal() or not 1 <= int(seeds) <= MAX_RUNS:
            raise ValueError(f"give a list of seeds, or a number of them from 1 to {MAX_RUNS:,}")
        return list(range(int(seeds)))

    @field_validator("seeds", "metrics")
    @classmethod
    def _each_once(cls, values: list[Any]) -> list[Any]:
        if len(set(values)) < len(values):
            raise ValueError("name each only once")
        return values

    @field_validator("metrics")
    @classmethod
    def _known(cls, metrics: list[str]) -> list[str]:
        if unknown := [metric for metric in metrics if metric not in MEASURES]:
            raise ValueError(f"there is no metric '{unknown[0]}'; choose from {', '.join(MEASURES)}")
        return metrics


class StudyFile:
    """A study file, with overrides. Those that name no part of the file are settings for every run."""

    def __init__(
        self, path: Path, overrides: Mapping[str, Any], seeds: int | Sequence[int] | None = None
    ) -> None:
        values, overrides = read_toml(path), merge(overrides)
        self.path = path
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
        own = {"title", "metrics", "baseline", "synthetic"}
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
