"""The paper's first strategy: items that many playlists held in the last round move down."""

import numpy as np

from recloop_recommenders.context import RerankContext
from recloop_recommenders.playlist_ops import demote
from recloop_schemas.data.arrays import Int32s
from recloop_schemas.settings.rerankers import ExposureSettings


class ExposureReranker:
    def __init__(self, settings: ExposureSettings) -> None:
        self._weight = settings.weight
        self._counts: Int32s | None = None

    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        if context.exposure is not self._counts:
            self._counts, self._penalties = context.exposure, self._weight * np.log(context.exposure.clip(1))
        return demote(pool, self._penalties.take(pool), length)
