"""Query a run or a study."""

import os
from typing import TYPE_CHECKING

from recloop_analytics.collection import Collection

if TYPE_CHECKING:
    import pandas as pd


def sql(run: str | os.PathLike[str], query: str) -> "pd.DataFrame":
    """The result of a DuckDB query over the views of a run or a study."""
    with Collection.open(run).database() as database:
        return database.frame(query)
