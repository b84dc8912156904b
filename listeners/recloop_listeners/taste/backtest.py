"""A taste model fitted on the past, beside the real future and two listeners that know next to nothing."""

from typing import NamedTuple

import numpy as np

from recloop_listeners.taste.building import build_taste, parameters_of
from recloop_listeners.taste.calibration import FEWEST_PLAYS
from recloop_listeners.taste.free_run import distinct_pairs, free_runs, repeat_share
from recloop_listeners.taste.protocol import TasteLog
from recloop_schemas.data.arrays import EMPTY, Int64s, Ragged, gini
from recloop_schemas.data.taste_report import BacktestRow, ChainParameters
from recloop_schemas.errors import InputError
from recloop_schemas.settings.taste import TasteSettings

PAST = 0.8
"""The share of the plays that the listeners may know."""
_MEASURED = list(BacktestRow.model_fields)[1:]


class Backtest(NamedTuple):
    rows: list[BacktestRow]
    parameters: ChainParameters | None
    plays: dict[str, Int64s]
    """For each listener, the future's plays of each item."""


class ThinLogError(InputError):
    """A log has too few plays for a backtest."""


def backtest(settings: TasteSettings, log: TasteLog, seed: int = 0) -> Backtest:
    catalogue, is_future = log.catalogue, log.is_later(PAST)
    past, future = log.keeping(~is_future), log.histories.keeping(is_future)
    if (returning := int(future.lengths[past.histories.lengths > 0].sum())) < FEWEST_PLAYS:
        raise ThinLogError(
            f"the log is too thin to backtest: its last fifth has {returning:,} plays by users with a past, "
            f"and {FEWEST_PLAYS} are needed"
        )
    parameters = parameters_of(settings, past)
    (taste := build_taste(settings, parameters)).fit(past)
    fitted, random = list(free_runs(taste, past, future.lengths, seed)), np.random.default_rng(seed)
    trivial = [_trivial(past, future, random) for _ in fitted]
    futures = {
        "real": [future],
        "fitted": fitted,
        **{name: [each[name] for each in trivial] for name in trivial[0]},
    }
    rows = [
        BacktestRow(
            listener=name,
            **dict(zip(_MEASURED, np.mean([_measured(past, run) for run in runs], axis=0), strict=True)),
        )
        for name, runs in futures.items()
    ]
    plays = {name: np.bincount(runs[0].values, minlength=len(catalogue)) for name, runs in futures.items()}
    return Backtest(rows, parameters, plays)


def _trivial(past: TasteLog, future: Ragged, random: np.random.Generator) -> dict[str, Ragged]:
    """One draws from everyone's past plays, and one from their own if they have any."""
    histories, owners = past.histories, future.owners()
    popular = random.choice(histories.values, len(owners))
    lengths = histories.lengths[owners]
    places = histories.offsets[owners] + random.integers(np.maximum(1, lengths))
    own = np.where(lengths > 0, histories.values.take(places, mode="clip"), popular)
    return {"popularity": Ragged(future.offsets, popular), "own-past": Ragged(future.offsets, own)}


def _measured(past: TasteLog, future: Ragged) -> tuple[float, ...]:
    """In the order of `_MEASURED`."""
    items, artists = len(past.catalogue), past.catalogue.artists[future.values]
    plays = np.bincount(future.values, minlength=items)
    follows = future.positions()[1:] > 0
    return (
        gini(plays),
        float(np.mean(plays > 0)),
        repeat_share(past.histories, [future]),
        (follows & (np.diff(artists) == 0) & (artists[1:] != EMPTY)).sum() / max(1, follows.sum()),
        distinct_pairs(future) / (future.lengths > 0).sum(),
    )
