"""Your own reranker: smooth xQuAD (Abdollahpouri, Burke and Mobasher, 2019), from scores and history.

recloop run plays.tsv --rerank examples/xquad.py:XQuad --set rerank.options.weight=0.5 --out runs/xquad

It fills a playlist slot by slot. An item's worth is its score, plus a bonus for its category, short head or
long tail: the listener's liking for that category, times the share of the playlist that is not yet from it.
"""

import numpy as np


class XQuad:
    def __init__(self, weight=0.5, head=0.2):
        self.weight, self.head = weight, head

    def fit(self, log):
        """The short head is the most played share of the items, by all plays so far."""
        plays = np.bincount(log.sessions.values, minlength=len(log.catalogue))
        self.in_tail = plays < np.quantile(plays, 1 - self.head)

    def rerank(self, pool, length, context):
        rows, left, history = np.arange(len(pool)), pool >= 0, context.history()
        liking = (self.in_tail[history] & (history >= 0)).sum(axis=1) / (history >= 0).sum(axis=1).clip(1)
        relevance, in_tail = (1 - self.weight) * scaled(context.scores, left), self.in_tail[pool]
        playlists, from_tail = np.full((len(pool), length), -1), np.zeros(len(pool))
        for slot in range(length):
            tail_share, head_share = from_tail / max(slot, 1), (slot - from_tail) / max(slot, 1)
            tail_bonus, head_bonus = liking * (1 - tail_share), (1 - liking) * (1 - head_share)
            bonus = self.weight * np.where(in_tail, tail_bonus[:, None], head_bonus[:, None])
            best = np.where(left, relevance + bonus, -np.inf).argmax(axis=1)
            playlists[:, slot] = np.where(left[rows, best], pool[rows, best], -1)
            from_tail += in_tail[rows, best]
            left[rows, best] = False
        return playlists


def scaled(scores, filled):
    """Each row's scores from 0 to 1, since every model has a scale of its own."""
    lowest = np.min(scores, axis=1, where=filled, initial=np.inf, keepdims=True)
    above = np.where(filled, scores - lowest, 0)
    return above / above.max(axis=1, keepdims=True).clip(min=1e-300)
