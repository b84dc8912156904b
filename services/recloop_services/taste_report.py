"""Fitting a run's listeners before it starts, and testing them against the real log."""

from contextlib import suppress
from weakref import WeakKeyDictionary

import numpy as np

from recloop_listeners.taste.backtest import ThinLogError, backtest
from recloop_listeners.taste.building import parameters_of
from recloop_listeners.taste.protocol import TasteLog
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.data.dataset import Catalogue, Dataset, RealSessions
from recloop_schemas.data.taste_report import TasteReport
from recloop_schemas.settings.run import Settings
from recloop_schemas.settings.taste import ChainSettings
from recloop_services.real_log import RealLog

_reports: WeakKeyDictionary[RealSessions, dict[object, TasteReport]] = WeakKeyDictionary()
"""Most of a study's runs have the same listeners."""


def taste_report(dataset: Dataset, settings: Settings, *, dated: bool) -> TasteReport | None:
    if not settings.has_taste:
        return None
    if not isinstance(settings.taste, ChainSettings):
        return _fit_and_test(dataset, settings, dated)
    key = settings.taste.model_copy(update={"follows": True}), settings.listening.history, settings.releases
    if key not in (known := _reports.setdefault(dataset.train, {})):
        known[key] = _fit_and_test(dataset, settings, dated)
    return known[key]


def _fit_and_test(dataset: Dataset, settings: Settings, dated: bool) -> TasteReport:
    real, rows = RealLog(dataset, settings), []
    # As if the held-back items did not exist.
    out = dataset.catalogue.released(0)
    numbers = (np.cumsum(out) - 1).astype(np.int32)
    log = TasteLog.of(
        Catalogue(dataset.catalogue.table.filter(out)),
        Ragged(real.histories.offsets, numbers[real.histories.values]),
        real.times if dated else None,
    )
    with suppress(ThinLogError):
        rows = backtest(settings.taste, log).rows
    has_users = settings.listening.history == "user" and bool(dataset.train.users.any())
    parameters = parameters_of(settings.taste, log)
    return TasteReport(people=real.people.count, has_users=has_users, parameters=parameters, backtest=rows)
