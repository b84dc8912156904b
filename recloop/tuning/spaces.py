"""The settings that are searched, and the values that each may take."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from recloop_schemas.errors import InputError

Values: TypeAlias = tuple[float, float] | list[Any]
"""A range (low, high), or a list of choices."""

_NEURAL: dict[str, Values] = {
    "input_dropout": (0.0, 0.7),
    "hidden_dropout": (0.0, 0.7),
    "alpha": (0.0, 1.0),
    "batch_size": (64, 2048),
    "epochs": (2, 20),
}
_GRU4REC = _NEURAL | {"learning_rate": (0.01, 0.3), "momentum": (0.0, 0.6)}
_ATTENTION = _NEURAL | {"learning_rate": (0.0005, 0.01), "embedding_rate": (0.01, 0.5), "units": (32, 192)}
BUILT_IN: dict[str, dict[str, Values]] = {
    "sknn": {"k": (10, 2000), "m": (100, 10_000), "similarity": ["jaccard", "cosine"]},
    "cagh": {"own_artist": [True, False]},
    "sr": {"steps": (1, 30), "weighting": ["inverse", "inverse-square"]},
    "gru4rec": _GRU4REC,
    "narm": _ATTENTION,
    "sasrec": _ATTENTION | {"blocks": (1, 3)},
}


def search_space(name: str, fixed: Mapping[str, Any], search: Mapping[str, Values]) -> dict[str, Values]:
    """By dotted name: the algorithm's usual ranges less the `fixed` settings, then the user's `search`."""
    usual = {f"algorithm.{key}": values for key, values in BUILT_IN.get(name, {}).items()}
    space = {key: values for key, values in usual.items() if key not in fixed} | dict(search)
    for key in space:
        if not key.startswith(("algorithm.", "rerank.")) or key in ("algorithm.name", "rerank.name"):
            raise InputError(
                f"cannot search '{key}': name a setting of the algorithm or the reranker, as in algorithm.k"
            )
    if not space:
        raise InputError(f"{name} has no settings left to search: name some with --search KEY=LOW:HIGH")
    return space


def distribution(key: str, values: Values) -> BaseDistribution:
    """A range is of integers if both its ends are, and logarithmic if they are a factor of 10 apart."""
    match values:
        case list([_, *_]) if all(isinstance(value, str | float | int | None) for value in values):
            return CategoricalDistribution(values)
        case tuple([int() | float() as low, int() | float() as high]) if low <= high:
            log = 0 < 10 * low <= high
            if isinstance(low, int) and isinstance(high, int):
                return IntDistribution(low, high, log=log)
            return FloatDistribution(low, high, log=log)
    raise InputError(
        f"cannot search '{key}' in {values!r}: give a range from low to high, or a list of choices"
    )
