"""Which items are held back at the start of a run, and when each is released."""

from dataclasses import replace

import numpy as np

from recloop_schemas.data.arrays import Floats
from recloop_schemas.data.dataset import Catalogue, Dataset, RealSessions
from recloop_schemas.data.ingest_report import Drop, IngestReport
from recloop_schemas.errors import InputError
from recloop_schemas.settings.run import FIRST_RELEASE, ReleaseSettings


def hold_back(
    dataset: Dataset, reading: IngestReport, settings: ReleaseSettings
) -> tuple[Dataset, IngestReport]:
    """The dataset with each item's release round, and with no held-back item in a held-out session."""
    if not settings.wanted:
        return dataset, reading
    catalogue, train = dataset.catalogue, dataset.train
    first_plays = np.full(len(catalogue), np.inf)
    np.minimum.at(first_plays, train.plays.values, train.times)
    dates = _dates(catalogue, settings.attribute) if settings.attribute else first_plays
    if settings.since and not (settings.attribute or reading.dated):
        raise InputError(
            "setting 'releases.since' needs dates: the log has none, so name a releases.attribute"
        )
    count = (
        np.count_nonzero(dates >= _seconds([settings.since], "releases.since")[0])
        if settings.since
        else round(settings.share * len(catalogue))
    )
    dated = int(np.isfinite(dates).sum())
    if not 0 < count <= min(len(catalogue) - 1, dated):
        raise InputError(
            f"the settings 'releases.*' hold back {count:,} of the {len(catalogue):,} items, of which "
            f"{dated:,} have a date; they must hold back some, and not all"
        )
    # Equal times go by lot, since the order of ids may well be one of artists.
    latest = np.lexsort((np.random.default_rng(0).random(len(dates)), first_plays, dates))[-count:]
    assert settings.until, "a plan gives it the run's rounds"
    rounds = np.zeros(len(catalogue), np.int32)
    rounds[latest] = FIRST_RELEASE + np.arange(count) * (settings.until - FIRST_RELEASE + 1) // count
    test = _without(dataset.test, rounds > 0)
    if dropped := len(dataset.test.times) - len(test.times):
        example = catalogue.table["item_id"][
            int(dataset.test.plays.values[rounds[dataset.test.plays.values].argmax()])
        ]
        drop = Drop(
            reason="held-out plays of held-back items, or left alone by them",
            count=dropped,
            example=f"item {example}",
        )
        reading = reading.model_copy(update={"drops": [*reading.drops, drop], "test": test.size})
    return Dataset(replace(catalogue, release_rounds=rounds), train, test), reading


def _dates(catalogue: Catalogue, attribute: str) -> Floats:
    """An item with none is as old as can be."""
    column = catalogue.attribute(attribute)
    if column.null_count == len(column):
        raise InputError(f"setting 'releases.attribute': no item has the attribute '{attribute}'")
    return np.nan_to_num(_seconds(column.to_pylist(), "releases.attribute"), nan=-np.inf)


def _seconds(texts: list[str | None], setting: str) -> Floats:
    import pandas as pd

    written = pd.Series(texts, dtype="string").str.removesuffix(".0")
    dates = pd.to_datetime(written, format="ISO8601", utc=True, errors="coerce")
    if len(unread := written[dates.isna() & written.notna()]):
        raise InputError(
            f"setting '{setting}': {unread.iloc[0][:40]!r} is not a year, or a date such as 2022-03-31"
        )
    return np.asarray((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), np.float64)


def _without(sessions: RealSessions, unwanted: np.ndarray) -> RealSessions:
    """Less the plays of these items, and then the sessions that have no two plays left."""
    kept = ~unwanted[sessions.plays.values]
    long_enough = sessions.plays.keeping(kept).lengths > 1
    kept &= np.repeat(long_enough, sessions.plays.lengths)
    plays = sessions.plays.keeping(kept).take(np.flatnonzero(long_enough))
    return RealSessions(
        sessions.ids.filter(long_enough), plays, sessions.times[kept], sessions.users[long_enough]
    )
