"""Whose plays they are: a session's, a user's, or those of the one person in the log."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final, Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.labels import joined, ranked
from recloop_schemas.data.arrays import EMPTY, Int32s

OWNER_ROLES: Final = ("session", "user")
Kind: TypeAlias = Literal["session", "session and user", "user", "person"]

_SIGNED_OUT: Final = ["NA", "N/A", "NaN", "nan", "NULL", "null", "None", "\\N", "-1"]


@dataclass(frozen=True)
class Owners:
    kind: Kind
    ids: pa.Array  # sorted as text

    @property
    def are_sessions(self) -> bool:
        return self.kind in ("session", "session and user")


def identify_owners(rows: Int32s, cells: Mapping[str, pa.Array], anonymous: bool) -> tuple[Int32s, Owners]:
    """Each play's owner, `EMPTY` if it has none. `rows` point into `cells`, which are by role.

    Users who are `anonymous` get numbers for ids.
    """
    if not cells:
        return rows, Owners("person", pa.array([""]))
    if "session" not in cells:
        numbers, ids = ranked(cells["user"])
        return numbers[rows], Owners("user", pa.array(np.arange(len(ids)) + 1) if anonymous else ids)
    numbers, ids = ranked(cells["session"])
    if "user" in cells and _shared(numbers, cells["user"]):
        numbers, ids = ranked(pc.coalesce(joined(cells["user"], "#", cells["session"]), cells["session"]))
        return numbers[rows], Owners("session and user", ids)
    return numbers[rows], Owners("session", ids)


def _shared(sessions: Int32s, user_ids: pa.Array) -> bool:
    """Some logs count each user's sessions from 1. One who signs in halfway is still one user."""
    users, _ = ranked(pc.if_else(pc.is_in(user_ids, pa.array(_SIGNED_OUT, user_ids.type)), None, user_ids))
    pairs = np.unique((sessions.astype(np.int64) << 32 | users)[(users != EMPTY) & (sessions != EMPTY)])
    return not np.diff(pairs >> 32).all()
