"""Run many simulations and compare them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recloop.configure import given
from recloop.studies.file import StudyFile
from recloop.studies.study import conduct
from recloop_recommenders.plugins.objects import providing
from recloop_schemas.files import PathLike
from recloop_schemas.settings.nesting import merge

if TYPE_CHECKING:
    import pandas as pd

    from recloop_ingest.load import Source


def study(
    file: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    data: "Source | None" = None,
    test: "Source | None" = None,
    rounds: int | None = None,
    seeds: int | Sequence[int] | None = None,
    arms: str | Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    broker: str | None = None,
    cluster: object = None,
    redo: bool = False,
    replace: bool = False,
    quiet: bool = False,
    **reading: Any,
) -> "pd.DataFrame":
    """Run or carry on a study, write its report under `out`, and return the view `comparison`.

    That has a row for each `arm`, `baseline` and `metric`, with `seeds`, `mean`, `baseline_mean`,
    `difference`, `low`, `high`, `p`, `p_holm`, `verdict`, `reason`, `seeds_needed`, `margin`,
    `margin_verdict`, `round`, `sessions`, `control` and `ranking_kept`.

    `file` is a study file, or a dict with the same keys. In a dict, `data` may be a DataFrame and plug-ins
    may be objects, of which each run gets a copy. Further keywords say how to read the data.
    `settings` are the overrides of `--set`. If a run fails the rest still run, and `RecloopError` follows.
    `cluster` is a Dask client or a scheduler's address, whose workers then do the runs.
    `redo` simulates again the runs that were made with another version of a plug-in, and `replace` also
    those made with other settings or data.
    """
    if isinstance(file, Mapping):
        frames = {key: file[key] for key in ("data", "test") if hasattr(file.get(key), "iloc")}
        if data is None:
            data, test = frames.get("data"), test if test is not None else file.get("test")
        file = {key: value for key, value in file.items() if key not in frames}
    overrides = merge(given(rounds=rounds, data=reading or None), settings or {})
    study_file = StudyFile(file if isinstance(file, Mapping) else Path(file), overrides, seeds)
    with providing(study_file.objects):
        outcome = conduct(
            study_file,
            Path(out),
            data,
            test,
            arms=arms,
            jobs=jobs,
            broker=broker,
            cluster=cluster,
            redo=redo,
            replace=replace,
            quiet=quiet,
        )
    outcome.check()
    assert outcome.collection
    comparison: pd.DataFrame = outcome.collection.comparison.to_pandas()
    return comparison
