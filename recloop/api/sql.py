"""Query runs or a study."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from recloop_analytics.collection import Collection
from recloop_schemas.files import PathLike

if TYPE_CHECKING:
    import pandas as pd


def sql(run: PathLike | Iterable[PathLike], query: str) -> "pd.DataFrame":
    """The result of a DuckDB query over the views of a run, a list of runs or a study.

    With several runs, every view gains `run`, `arm`, `seed` and a column for each setting that varies.
    """
    with opened(run).database() as database:
        return database.frame(query)


def opened(runs: PathLike | Iterable[PathLike]) -> Collection:
    return Collection.open(*[runs] if isinstance(runs, str | os.PathLike) else runs)
