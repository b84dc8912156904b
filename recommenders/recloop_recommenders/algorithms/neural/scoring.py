"""From queries to playlists, a block of scores at a time.

The last digits of a matrix product depend on its shape, so a query's neighbours in a batch could swap two
close items. Vectors are therefore computed in double precision and then rounded, and the product with the
catalogue only finds the contenders, which one fixed loop scores again.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from recloop_recommenders.algorithms.neural.devices import computing
from recloop_recommenders.algorithms.neural.dropout import no_dropout
from recloop_recommenders.algorithms.neural.network import Network
from recloop_recommenders.algorithms.neural.precision import factor, product
from recloop_recommenders.algorithms.neural.vector_math import Singles
from recloop_recommenders.algorithms.neural.weights import Weights
from recloop_recommenders.compiled import in_parallel, kernel, vector_kernel
from recloop_recommenders.protocol import Ranking
from recloop_recommenders.ranking import offer, rank
from recloop_schemas.data.arrays import EMPTY, Int32s, Int64s, Ragged, UInt64s

CELLS_PER_BLOCK = 1 << 15
"""Bounds the positions encoded at once or, under attention, the pairs of positions."""
QUERIES_PER_BLOCK, ITEMS_PER_BLOCK, ITEMS_PER_GLANCE = 256, 2048, 32
SCORES_PER_DEVICE_BLOCK, SPARE_CONTENDERS = 1 << 27, 16


def encode(network: Network[Any], weights: Weights, queries: Ragged) -> Tensor:
    """A (queries, width) vector for each query."""
    layers = {name: layer.double() for name, layer in weights.layers.items()}
    table = weights.tables[network.input_table].weights
    result = table.new_empty(len(queries), weights.items.shape[1])
    lengths = np.minimum(queries.lengths, network.context) if network.context else queries.lengths
    for rows in _blocks(lengths, pairwise=network.context is not None):
        # A shorter query is padded with its last item, which no earlier position sees.
        last = lengths[rows] - 1
        steps_back = np.maximum(0, last[:, None] - np.arange(last[0] + 1))
        items = queries.values[queries.offsets[rows + 1, None] - 1 - steps_back]
        vectors = network.encode(layers, table[torch.from_numpy(items)].double(), no_dropout)
        result[torch.from_numpy(rows)] = vectors[torch.arange(len(rows)), torch.from_numpy(last)].float()
    return result


def _blocks(lengths: Int64s, *, pairwise: bool) -> Iterator[Int64s]:
    """The queries' numbers in blocks of nearly equal length, longest first."""
    waiting = np.argsort(-lengths)
    while len(waiting):
        longest = lengths[waiting[0]]
        rows = waiting[: max(1, CELLS_PER_BLOCK // (longest**2 if pairwise else longest))]
        rows = rows[lengths[rows] > 0.8 * longest]
        yield rows
        waiting = waiting[len(rows) :]


class Scorer:
    """Ranks the rows of an item table, which must not change meanwhile, by their product with vectors."""

    def __init__(self, table: Tensor) -> None:
        self._table, self._host_table = table, table.cpu()
        # The longest rows tend to score highest, and once they have filled a playlist few others contend.
        self._norms, order = self._host_table.norm(dim=1).sort(descending=True)
        self._order, self._factor = order.int().numpy(), factor(self._host_table[order])
        # Times the two norms, this bounds the gap between two ways of adding up a product.
        summing = 2 * table.shape[1] * torch.finfo().eps
        self._device_error = summing * self._norms[0].item()
        # Rounding the two factors and their product costs half an eps each.
        self._host_error = summing + 1.6 * torch.finfo(self._factor.dtype).eps

    def best(self, vectors: Tensor, ties: UInt64s, length: int) -> Ranking:
        playlists = np.full((len(vectors), length), EMPTY, np.int32)
        scores = np.zeros(playlists.shape, np.float32)
        on_host = self._table.is_cpu
        fill = self.fill_on_host if on_host else self.fill_on_device
        size = QUERIES_PER_BLOCK if on_host else max(1, SCORES_PER_DEVICE_BLOCK // len(self._table))

        def answer(span: slice) -> None:
            with computing(threads=1):
                for first in range(span.start, span.stop, size):
                    rows = slice(first, min(first + size, span.stop))
                    fill(vectors[rows], ties[rows], playlists[rows], scores[rows])

        if on_host:
            in_parallel(len(vectors), answer)
        else:
            answer(slice(0, len(vectors)))
        return Ranking(playlists, scores.astype(np.float64))

    def fill_on_host(self, vectors: Tensor, ties: UInt64s, playlists: Int32s, scores: Singles) -> None:
        """Sift the catalogue in blocks that stay in the processor's cache."""
        errors, rounded = (vectors.norm(dim=1) * self._host_error).numpy(), factor(vectors)
        exact, table = vectors.numpy(), self._host_table.numpy()
        best = playlists, scores, np.empty(playlists.shape, np.uint64)
        for first in range(0, len(self._order), ITEMS_PER_BLOCK):
            block = slice(first, first + ITEMS_PER_BLOCK)
            rough, longest = product(rounded, self._factor[block].T).numpy(), self._norms[first].item()
            _sift(rough, errors * longest, exact, table, self._order[block], first, ties, *best)

    def fill_on_device(self, vectors: Tensor, ties: UInt64s, playlists: Int32s, scores: Singles) -> None:
        """Bring back only each query's contenders. A query with too many near ties is left to the host."""
        length = min(playlists.shape[1], len(self._table))
        rough, contenders = (vectors @ self._table.T).topk(min(length + SPARE_CONTENDERS, len(self._table)))
        crowded = (rough[:, length - 1] - rough[:, -1] <= 2 * self._device_error * vectors.norm(dim=1)).cpu()
        vectors = vectors.cpu()
        table = self._host_table.numpy()
        _rank_contenders(contenders.cpu().numpy(), vectors.numpy(), table, ties, playlists, scores)
        if len(rows := np.flatnonzero(crowded.numpy())):
            redone = playlists[rows], scores[rows]
            self.fill_on_host(vectors[crowded], ties[rows], *redone)
            playlists[rows], scores[rows] = redone


@vector_kernel
def _score(vector: Singles, item: Singles) -> np.float32:
    # Rounding a sum in double precision makes its order of addition all but irrelevant.
    total = 0.0
    for unit in range(len(vector)):
        total += np.float64(vector[unit]) * np.float64(item[unit])
    return np.float32(total)


@kernel
def _sift(
    rough: Singles,
    errors: Singles,
    vectors: Singles,
    table: Singles,
    block: Int32s,
    first: int,
    ties: UInt64s,
    playlists: Int32s,
    scores: Singles,
    hashes: UInt64s,
) -> None:
    """Offer the items of `block`, which follow `first` others, where their `rough` score may earn a place."""
    length = playlists.shape[1]
    for query in range(len(rough)):
        playlist, kept, hashed, filled = playlists[query], scores[query], hashes[query], min(first, length)
        floor = kept[-1] - errors[query] if filled == length else np.float32(-np.inf)
        for start in range(0, len(block), ITEMS_PER_GLANCE):
            if start + ITEMS_PER_GLANCE <= len(block):
                # A loop of fixed length with no branch, which becomes a few vector instructions.
                contenders = 0
                for step in range(ITEMS_PER_GLANCE):
                    contenders |= rough[query, np.uint64(start + step)] >= floor
                if not contenders:
                    continue
            for at in range(start, min(start + ITEMS_PER_GLANCE, len(block))):
                if rough[query, at] >= floor:
                    score = _score(vectors[query], table[block[at]])
                    filled = offer(playlist, kept, hashed, filled, block[at], score, ties[query])
                    if filled == length:
                        floor = kept[-1] - errors[query]


@kernel
def _rank_contenders(
    contenders: Int64s, vectors: Singles, table: Singles, ties: UInt64s, playlists: Int32s, kept: Singles
) -> None:
    for query in range(len(contenders)):
        scores = np.array([_score(vectors[query], table[item]) for item in contenders[query]])
        best = rank(contenders[query].astype(np.int32), scores, ties[query], playlists[query])
        kept[query, : len(best)] = best
