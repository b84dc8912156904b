"""List the runs on a broker, and delete one's topics."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from recloop_schemas.files import PathLike
from recloop_services.runners.kafka.housekeeping import COLUMNS, delete_run, list_runs

if TYPE_CHECKING:
    import pandas as pd


def topics(broker: str, *, delete: PathLike | None = None) -> "pd.DataFrame":
    """A row for each run on the broker: its `name`, `state`, `rounds_done`, `rounds` and `algorithm`.

    `delete` is a run's folder. Its topics are deleted first, unless they hold anything that it lacks.
    """
    import pandas as pd

    return pd.DataFrame(remaining(broker, delete), columns=COLUMNS)


def remaining(broker: str, delete: PathLike | None) -> list[dict[str, Any]]:
    deleted = None if delete is None else delete_run(broker, Path(delete))
    return [row for row in list_runs(broker) if row["name"] != deleted]
