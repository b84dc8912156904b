"""Report on runs or on a study."""

import os
from pathlib import Path

from recloop_analytics.collection import Collection
from recloop_schemas.files import PathLike


def report(*runs: PathLike, out: PathLike | None = None) -> Path:
    """Write one HTML page on the runs, or on one study, and give its path.

    `out` is a folder, or the page's own name if it ends in `.html`. Figures and tables go beside the page.
    By default it is `report`, inside the folder if there is only one and it can be written to.
    """
    from recloop_analytics.report.files import write_report

    collection = Collection.open(*runs)
    if out is None:
        out = Path(runs[0], "report") if len(runs) == 1 and os.access(runs[0], os.W_OK) else "report"
    return write_report(collection, Path(out))
