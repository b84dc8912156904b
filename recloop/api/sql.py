"""Query runs or a study."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

from recloop_analytics.collection import Collection

if TYPE_CHECKING:
    import pandas as pd

Folder: TypeAlias = str | os.PathLike[str]


def sql(run: Folder | Iterable[Folder], query: str) -> "pd.DataFrame":
    """The result of a DuckDB query over the views of a run, a list of runs or a study.

    With several runs, every view gains `run`, `arm`, `seed` and a column for each setting that varies.
    """
    with opened(run).database() as database:
        return database.frame(query)


def opened(runs: Folder | Iterable[Folder]) -> Collection:
    return Collection.open(*[runs] if isinstance(runs, str | os.PathLike) else runs)
