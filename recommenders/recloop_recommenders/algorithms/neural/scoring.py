"""From queries to playlists, a block of scores at a time.

The last digits of a matrix product depend on its shape, so a query's neighbours in a batch could swap two
close items. Vectors are therefore computed in double precision and then rounded, and the product with the
catalogue only finds the contenders, which `cpu.sifting` scores again in one fixed order.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from recloop_recommenders.algorithms.neural.cpu.matrices import Singles
from recloop_recommenders.algorithms.neural.cpu.sifting import Sieve
from recloop_recommenders.algorithms.neural.network import Network
from recloop_recommenders.algorithms.neural.operations import TensorOperations
from recloop_recommenders.algorithms.neural.weights import Weights
from recloop_recommenders.compiled import in_parallel
from recloop_recommenders.protocol import Ranking
from recloop_schemas.data.arrays import EMPTY, Int32s, Int64s, Ragged, UInt64s

CELLS_PER_BLOCK = 1 << 15
"""Bounds the positions encoded at once or, under attention, the pairs of positions."""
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
        vectors = network.encode(TensorOperations(), layers, table[torch.from_numpy(items)].double())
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
        self._table, self._sieve = table, Sieve(table.cpu().numpy())
        # Times a vector's norm, this bounds the gap between two ways of adding up a product.
        self._device_error = 2 * table.shape[1] * torch.finfo().eps * table.norm(dim=1).max().item()

    def best(self, vectors: Tensor, ties: UInt64s, length: int) -> Ranking:
        playlists = np.full((len(vectors), length), EMPTY, np.int32)
        scores = np.zeros(playlists.shape, np.float32)
        if self._table.is_cpu:
            in_parallel(
                len(vectors),
                lambda rows: self.fill_on_host(vectors[rows], ties[rows], playlists[rows], scores[rows]),
            )
        else:
            size = max(1, SCORES_PER_DEVICE_BLOCK // len(self._table))
            for rows in (slice(first, first + size) for first in range(0, len(vectors), size)):
                self.fill_on_device(vectors[rows], ties[rows], playlists[rows], scores[rows])
        return Ranking(playlists, scores.astype(np.float64))

    def fill_on_host(self, vectors: Tensor, ties: UInt64s, playlists: Int32s, scores: Singles) -> None:
        self._sieve.fill(vectors.numpy(), ties, playlists, scores)

    def fill_on_device(self, vectors: Tensor, ties: UInt64s, playlists: Int32s, scores: Singles) -> None:
        """Bring back only each query's contenders. A query with too many near ties is left to the host."""
        length = min(playlists.shape[1], len(self._table))
        rough, contenders = (vectors @ self._table.T).topk(min(length + SPARE_CONTENDERS, len(self._table)))
        crowded = (rough[:, length - 1] - rough[:, -1] <= 2 * self._device_error * vectors.norm(dim=1)).cpu()
        vectors = vectors.cpu()
        self._sieve.rank(contenders.cpu().numpy(), vectors.numpy(), ties, playlists, scores)
        if len(rows := np.flatnonzero(crowded.numpy())):
            redone = playlists[rows], scores[rows]
            self.fill_on_host(vectors[crowded], ties[rows], *redone)
            playlists[rows], scores[rows] = redone
