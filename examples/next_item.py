"""Your own recommender: what was played straight after the query's last item.

recloop run plays.tsv --algorithm examples/next_item.py:NextItem --out runs/next-item
"""

from collections import Counter, defaultdict
from itertools import pairwise

from recloop_recommenders.draws import mix


class NextItem:
    def __init__(self, at_least=1):
        self.at_least = at_least  # --set algorithm.options.at_least=2

    def fit(self, log):
        self.followers = defaultdict(Counter)
        for session in log.sessions.tolist():
            for item, following in pairwise(session):
                self.followers[item][following] += 1

    def recommend(self, queries, length):
        playlists = []
        for query, tie in zip(queries.sessions.tolist(), queries.ties, strict=True):
            counts = self.followers[query[-1]]
            # Ties go by hash. By item number, they would show a concentration that is not there.
            ranked = sorted((-count, mix(tie, item), item) for item, count in counts.items())
            playlists.append([item for _, _, item in ranked if counts[item] >= self.at_least][:length])
        return playlists
