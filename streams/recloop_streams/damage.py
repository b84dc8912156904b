"""Finding the parts of a folder's log that are missing or changed."""

from typing import NamedTuple

from recloop_schemas.errors import DamagedLogError
from recloop_schemas.events.blocks import Series
from recloop_schemas.events.schedule import HISTORY
from recloop_schemas.events.types import Goal
from recloop_schemas.files import read_json
from recloop_streams.folder import RunFolder, side_by_side


class Damage(NamedTuple):
    series: Series
    fault: str
    """A sentence that names the file."""


def find_damage(folder: RunFolder) -> list[Damage]:
    """Each goal and series that cannot be read as it was written, in the order of the log."""

    def check(part: Goal | Series) -> Damage | None:
        series = part.series if isinstance(part, Goal) else part
        try:
            if not isinstance(part, Goal):
                folder.checked(series)
            elif read_json(Goal, folder.file(series)) != part:
                raise DamagedLogError(f"{folder.file(series)} has been changed")
        except DamagedLogError as error:
            return Damage(series, str(error))
        return None

    logged = [series for step in folder.closed() for series in folder.schedule.series(step)]
    return list(filter(None, side_by_side(check, [*folder.goals(), *HISTORY, *logged])))
