"""No more than so many items by one artist."""

from dataclasses import dataclass

import numpy as np

from recloop_recommenders.compiled import kernel
from recloop_recommenders.context import RerankContext
from recloop_schemas.data.arrays import EMPTY, Int32s
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.settings.rerankers import ArtistCapSettings


@dataclass
class ArtistCapReranker:
    """Items with no artist are never capped."""

    settings: ArtistCapSettings

    def check(self, catalogue: Catalogue) -> None:
        catalogue.require_artists(self.settings.name)

    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        return _cap(pool, context.catalogue.artists, self.settings.cap, length)


@kernel
def _cap(pool: Int32s, artists: Int32s, cap: int, length: int) -> Int32s:
    playlists = np.full((len(pool), length), EMPTY, np.int32)
    taken = np.zeros(len(artists) + 1, np.int32)  # by artist; the last cell is EMPTY's
    for row in range(len(pool)):
        filled = 0
        for item in pool[row]:
            if item == EMPTY or filled == length:
                break
            if artists[item] == EMPTY or taken[artists[item]] < cap:
                taken[artists[item]] += 1
                playlists[row, filled] = item
                filled += 1
        for at in range(filled):
            taken[artists[playlists[row, at]]] = 0
    return playlists
