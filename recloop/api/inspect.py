"""See how a log is read."""

from typing import TYPE_CHECKING, Any

from recloop.sources import Sources
from recloop_ingest.sources import Source
from recloop_schemas.settings.data import DataSettings
from recloop_schemas.settings.nesting import flatten
from recloop_schemas.settings.options import parse

if TYPE_CHECKING:
    import pandas as pd


def inspect(
    data: Source, test: "Source | None" = None, *, items: "Source | None" = None, **settings: Any
) -> "pd.DataFrame":
    """How `data` is read, as one row with the fields of `recloop inspect --json`.

    They include `layout`, `events`, `sessions`, `items`, `artists`, `users`, `gini`, `drops` and `warnings`.
    Keywords are the `data.*` settings, such as `user_column="callsign"`.
    """
    import pandas as pd

    _, reading = Sources(data, test, items).read(parse(DataSettings, settings, "data."))
    return pd.DataFrame([flatten(reading.model_dump())])
