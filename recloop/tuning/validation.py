"""A validation split, cut from the training sessions as the held-out sessions are cut from the log."""

from typing import NamedTuple

import numpy as np

from recloop_schemas.data.arrays import EMPTY, Ragged
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.errors import InputError

SHARE, MOST_SESSIONS = 0.1, 5000


class ValidationSplit(NamedTuple):
    catalogue: Catalogue
    train: Ragged
    validation: Ragged


def split_validation(catalogue: Catalogue, sessions: Ragged) -> ValidationSplit:
    """Set the latest sessions aside, less the items that no earlier one holds, which leave the catalogue."""
    cut = len(sessions) - min(int(len(sessions) * SHARE), MOST_SESSIONS)
    known = np.unique(sessions.span(0, cut).values)
    numbers = np.full(len(catalogue), EMPTY, np.int32)
    numbers[known] = np.arange(len(known))
    items = numbers[sessions.values]
    renumbered = Ragged(sessions.offsets, items).keeping(items != EMPTY)
    validation = renumbered.take(cut + np.flatnonzero(renumbered.lengths[cut:] > 1))
    if not len(validation):
        raise InputError(
            f"{len(sessions):,} training sessions are too few to tune on: none of the latest tenth has "
            "two plays of items that the others know"
        )
    return ValidationSplit(Catalogue(catalogue.table.take(known)), renumbered.span(0, cut), validation)
