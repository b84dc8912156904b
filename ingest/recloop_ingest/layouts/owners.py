"""Whose plays they are: a session's, a user's, or those of the one person in the log."""

from collections.abc import Mapping
from typing import Final, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.layouts.columns import Columns
from recloop_ingest.layouts.labels import MISSING, joined, ranked
from recloop_ingest.readers.table import numbered
from recloop_schemas.data.arrays import EMPTY, Int32s

OWNER_ROLES: Final = ("session", "user")


class Owners(NamedTuple):
    kind: Literal["session", "session and user", "user", "person"]
    ids: pa.Array  # sorted as text
    users: Int32s  # each owner's user, as a number from 1, or 0 where that is unknown

    @property
    def are_sessions(self) -> bool:
        return self.kind in ("session", "session and user")


def identify_owners(rows: Int32s, cells: Mapping[str, pa.Array], columns: Columns) -> tuple[Int32s, Owners]:
    """Each play's owner, `EMPTY` if it has none. `rows` point into `cells`, which are by role."""
    session, user, layout = cells["session"], cells["user"], columns.layout
    if "session" not in columns.numbers:
        numbers, ids = ranked(user)
        if not len(ids) and (layout.personal or "user" not in columns.numbers):
            return np.zeros_like(rows), Owners("person", pa.array([""]), np.array([columns.alone], np.int32))
        if layout.personal and len(ids) == 1:  # Spotify's newer files leave out the name.
            numbers[:] = 0
        users = numbered(1, len(ids))
        return numbers[rows], Owners("user", pa.array(users) if layout.personal else ids, users)
    numbers, ids = ranked(session)
    users, _ = ranked(pc.if_else(pc.is_in(user, pa.array([*MISSING, "-1"], user.type)), None, user))
    # Some logs count each user's sessions from 1. One who signs in halfway is still one user.
    pairs = np.unique((numbers.astype(np.int64) << 32 | users)[(users != EMPTY) & (numbers != EMPTY)])
    if shared := layout.shares_sessions and not np.diff(pairs >> 32).all():
        numbers, ids = ranked(pc.coalesce(joined(user, "#", session), session))
    by_owner = np.zeros(len(ids) + 1, np.int32)  # The last is for EMPTY.
    np.maximum.at(by_owner, numbers, users + 1)
    return numbers[rows], Owners("session and user" if shared else "session", ids, by_owner[:-1])
