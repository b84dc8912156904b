"""Run many simulations and compare them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recloop.configure import PathLike, given
from recloop.studies.file import StudyFile
from recloop.studies.study import conduct
from recloop_schemas.settings.nesting import merge

if TYPE_CHECKING:
    import pandas as pd

    from recloop_ingest.load import Source


def study(
    file: PathLike,
    out: PathLike,
    *,
    data: "Source | None" = None,
    test: "Source | None" = None,
    rounds: int | None = None,
    seeds: int | Sequence[int] | None = None,
    arms: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    broker: str | None = None,
    cluster: object = None,
    redo: bool = False,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Run or carry on the study in `file`, write its report under `out`, and return its `comparison`.

    `settings` are the overrides of `--set`. If a run fails the rest still run, and `RecloopError` follows.
    `cluster` is a Dask client or a scheduler's address, whose workers then do the runs.
    `redo` simulates again the runs that were made with another version of a plug-in.
    """
    study_file = StudyFile(Path(file), merge(given(rounds=rounds), settings or {}), seeds)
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
        quiet=quiet,
    )
    outcome.check()
    assert outcome.collection
    comparison: pd.DataFrame = outcome.collection.comparison.to_pandas()
    return comparison
