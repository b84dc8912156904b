"""Search an algorithm's settings on a validation split of the training sessions."""

import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import tomlkit
from pydantic import Field

from recloop.configure import configure, given, read_toml, refuse_unused
from recloop.progress import RunProgress
from recloop.sources import Sources
from recloop.tuning.accuracy import USED, check_measurable
from recloop.tuning.search import Searcher
from recloop.tuning.spaces import Values
from recloop.tuning.validation import split_validation
from recloop_ingest.load import Source
from recloop_recommenders.pipeline import Pipeline
from recloop_schemas.errors import InputError, RecloopError
from recloop_schemas.files import PathLike, atomic_write
from recloop_schemas.settings.nesting import flatten, merge
from recloop_schemas.settings.options import Options, parse


class SearchLimits(Options):
    trials: int = Field(ge=1, le=10_000)
    minutes: float | None = Field(gt=0)
    metric: Literal["hr@20", "mrr@20"]


def tune(
    data: Source,
    test: "Source | None" = None,
    *,
    out: PathLike | None = None,
    items: "Source | None" = None,
    algorithm: str | None = None,
    rerank: str | None = None,
    search: Mapping[str, Values] | None = None,
    trials: int = 20,
    minutes: float | None = None,
    metric: str = "hr@20",
    seed: int | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    quiet: bool = False,
    **reading: Any,
) -> pd.DataFrame:
    """One row for each trial, best first. The best so far is kept in `out`, a new file for `--config`.

    Trial 1 has the settings as given. Those given are then held fixed, unless `search` names them: it maps
    dotted settings to a (low, high) tuple or a list of choices. No trial starts after `minutes`.
    The held-out sessions are only set aside, so that validation is cut from what a run trains on.
    Further keywords say how to read the data, as for `inspect`.
    """
    limits = parse(SearchLimits, {"trials": trials, "minutes": minutes, "metric": metric})
    if out is not None and Path(out).exists():
        raise InputError(f"{out} is already taken; choose another name or remove it")
    fixed = merge(
        read_toml(config) if config else {},
        given(algorithm=algorithm, rerank=rerank, seed=seed, data=reading or None),
        settings or {},
    )
    plan = configure(None, fixed)
    # The file is for a run, so the settings that only a run uses are honoured by passing them on.
    left_aside = refuse_unused("tune", USED, config, settings) if out is None else None
    check_measurable("tune", plan.settings)
    fixed = merge(fixed, {"algorithm.name": plan.settings.algorithm.name})
    searcher = Searcher(fixed, search or {}, limits.metric)

    dataset, how = Sources(data, test, items).under(settings).read(plan.data)
    Pipeline.of(plan.settings).check(dataset.catalogue)
    split = split_validation(dataset.catalogue, dataset.train.plays)
    progress = RunProgress("tuning", quiet=quiet)
    validating = f"Validating on {len(split.validation):,} of the latest training sessions"
    progress.say("\n".join(filter(None, [how.brief(), left_aside, validating])))
    deadline = time.monotonic() + 60 * (limits.minutes or math.inf)
    with progress:
        while len(searcher.rows) < limits.trials and not searcher.exhausted:
            searcher.try_next(split, progress)
            if out is not None and (best := searcher.best):
                _write(Path(out), merge(fixed, searcher.chosen(best)), best, limits.metric)
            if time.monotonic() > deadline:
                break
    if not searcher.best:
        raise RecloopError(f"every trial failed; the first because {searcher.rows[0]['error']}")
    rows = pd.DataFrame(searcher.rows)
    return rows.sort_values(limits.metric, ascending=False, kind="stable", ignore_index=True)


def _write(path: Path, settings: Mapping[str, Any], row: Mapping[str, Any], metric: str) -> None:
    # TOML has no null, and leaving a setting out means the same.
    present = merge({key: value for key, value in flatten(settings).items() if value is not None})
    with atomic_write(path) as file:
        heading = f"# Found by recloop tune: {metric} {row[metric]:.4f} on the validation split.\n"
        file.write((heading + tomlkit.dumps(present)).encode())
