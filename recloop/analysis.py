"""Query runs and studies, and report on them."""

import os
from typing import TYPE_CHECKING

from recloop_analytics.database import Database, Member
from recloop_analytics.snapshot import Snapshot
from recloop_streams.folder import RunFolder

if TYPE_CHECKING:
    import pandas as pd


def sql(run: str | os.PathLike[str], query: str) -> "pd.DataFrame":
    """The result of a DuckDB query over the views of a run or a study."""
    with Database([Member(Snapshot.of(RunFolder(run)))]) as database:
        frame: pd.DataFrame = database.table(query).to_pandas()
    return frame
