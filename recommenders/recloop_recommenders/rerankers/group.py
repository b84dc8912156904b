"""A group of items moves up or down by a fixed number of positions."""

import numpy as np

from recloop_recommenders.context import RerankContext
from recloop_recommenders.playlist_ops import demote
from recloop_schemas.data.arrays import Floats, Int32s
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.settings.rerankers import GroupSettings


class GroupReranker:
    def __init__(self, settings: GroupSettings) -> None:
        self._settings = settings
        self._penalties: Floats | None = None

    def check(self, catalogue: Catalogue) -> None:
        members = catalogue.members(self._settings.attribute, self._settings.values, "the reranker's group")
        self._penalties = np.where(members, float(self._settings.weight), 0.0)

    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        if self._penalties is None:
            self.check(context.catalogue)
        assert self._penalties is not None
        return demote(pool, self._penalties.take(pool), length)
