import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from recloop_recommenders.algorithms.neural import scoring
from recloop_recommenders.algorithms.neural.cpu import products, sifting
from recloop_recommenders.algorithms.neural.scoring import Scorer
from recloop_recommenders.compiled import THREADS
from recloop_recommenders.draws import mix
from recloop_schemas.data.arrays import EMPTY, Ragged
from tests.neural.helpers import ITEMS, MODELS, fitted, walks


def sorted_plainly(table, vectors, ties, length):
    playlists = np.full((len(vectors), length), EMPTY)
    for playlist, scores, tie in zip(
        playlists, (vectors.double() @ table.double().T).float(), ties, strict=True
    ):
        hashes = np.array([mix(tie, item) for item in range(len(table))], np.uint64)
        order = np.lexsort((hashes, -scores.numpy()))[:length]
        playlist[: len(order)] = order
    return playlists


@pytest.mark.parametrize("fill", [Scorer.fill_on_host, Scorer.fill_on_device])
@pytest.mark.parametrize("per_cell", range(1, products.PER_CELL + 1))
@given(
    st.integers(0, 999),
    st.integers(1, 300),
    st.integers(1, 40),
    st.sampled_from([2, 30, 300]),
    st.sampled_from([0, 2e-7, 5e-3]),  # gaps that float32, and bfloat16, can barely tell
)
def test_playlists_are_a_full_sort_with_ties_broken_by_hash(
    fill, per_cell, seed, items, length, distinct, nearly
):
    random = np.random.default_rng(seed)
    table = random.normal(size=(distinct, 19))[random.integers(distinct, size=items)]
    table = torch.tensor(table + random.normal(0, nearly, table.shape)).float()
    vectors, ties = torch.tensor(random.normal(size=(5, 19))).float(), np.arange(5, dtype=np.uint64)
    playlists, scores = np.full((5, length), EMPTY, np.int32), np.zeros((5, length), np.float32)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sifting, "ITEMS_PER_BLOCK", 80)
        patch.setattr(sifting, "QUERIES_PER_BLOCK", 3)
        patch.setattr(products, "PER_CELL", per_cell)
        fill(Scorer(table), vectors, ties, playlists, scores)

    assert np.array_equal(playlists, sorted_plainly(table, vectors, ties, length))
    plainly = np.take_along_axis((vectors @ table.T).numpy(), playlists, axis=1)
    assert np.allclose(scores[playlists != EMPTY], plainly[playlists != EMPTY], atol=1e-4)


def test_items_with_one_score_are_shown_equally_often():
    playlists, _ = Scorer(torch.ones(100, 8)).best(torch.ones(3000, 8), np.arange(3000, dtype=np.uint64), 10)
    assert np.bincount(playlists.ravel(), minlength=100).min() > 230


@pytest.mark.parametrize("variant", MODELS)
def test_a_vector_has_the_same_bits_alone_and_in_a_batch(variant):
    model, queries = (
        fitted(variant, units=100),
        Ragged.concat([walks(60), Ragged.of([[n] for n in range(ITEMS)])]),
    )
    together = scoring.encode(model.network, model._trained, queries)
    alone = [
        scoring.encode(model.network, model._trained, queries.span(n, n + 1)) for n in range(len(queries))
    ]
    assert torch.equal(together, torch.cat(alone))


def test_memory_does_not_grow_with_the_queries_times_the_items():
    scorer, vectors, ties = Scorer(torch.randn(4000, 8)), torch.randn(4000, 8), np.zeros(4000, np.uint64)
    scorer.best(vectors[:1], ties[:1], 1)
    tracemalloc.start()
    scorer.best(vectors, ties, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 4000 + THREADS * 1e6
