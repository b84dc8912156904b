"""A controller that holds a group at a target share of the slots, after Morik et al. (2020)."""

import numpy as np

from recloop_recommenders.context import RerankContext
from recloop_recommenders.playlist_ops import demote
from recloop_recommenders.protocol import TrainingLog
from recloop_schemas.data.arrays import Int32s
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.settings.rerankers import ParitySettings


class ParityReranker:
    """The group moves up in proportion to its shortfall over all rounds so far, and down if it is ahead."""

    def __init__(self, settings: ParitySettings) -> None:
        self._settings = settings

    def check(self, catalogue: Catalogue) -> None:
        self._members = catalogue.members(
            self._settings.attribute, self._settings.values, "the reranker's group"
        )

    def fit(self, log: TrainingLog) -> None:
        self.check(log.catalogue)
        target = self._settings.target
        self._target = float(self._members[log.sessions.values].mean()) if target is None else target

    def update(self, log: TrainingLog) -> None:
        """The target stays that of the real log."""

    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        shown, target = context.total_exposure, self._target
        shortfall = (
            context.rounds_done * (target - shown[self._members].sum() / shown.sum()) if shown.any() else 0
        )
        # A move of one position changes a group's share by about share · (1 - share) / length.
        positions = self._settings.gain * shortfall * length / max(target * (1 - target), 1e-3)
        return demote(pool, np.where(self._members, -float(positions), 0.0).take(pool), length)
