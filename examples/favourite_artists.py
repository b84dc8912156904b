"""Your own taste model: listeners keep to the artists of their past, in proportion.

recloop backtest plays.tsv --taste examples/favourite_artists.py:FavouriteArtists
"""

import numpy as np

from recloop_recommenders.draws import below, uniform


class FavouriteArtists:
    def __init__(self, loyalty=0.5):
        self.loyalty = loyalty

    def fit(self, log):
        self.artists, self.plays = log.catalogue.artists_or_items, log.plays + 1

    def draw(self, counts, context):
        """A play of their own past again, or else any released item by its popularity."""
        reach, rows = np.cumsum(self.plays * context.released), []
        for past, key, count in zip(context.history(), context.keys, counts, strict=True):
            past = past[past >= 0]
            rows.append([
                past[below(key, 2 * n, len(past))]
                if len(past) and uniform(key, 2 * n + 1) < self.loyalty
                else np.searchsorted(reach, below(key, 2 * n, reach[-1]), side="right")
                for n in range(count)
            ])  # fmt: skip
        return rows

    def appeal(self, playlists, context):
        """1 for an artist of their past, and a tenth of that for any other."""
        rows = zip(self.artists[playlists], context.history(), strict=True)
        return [np.where(np.isin(artists, self.artists[past[past >= 0]]), 1, 0.1) for artists, past in rows]
