from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from recloop_recommenders.algorithms.neural.batches import (
    FRESH,
    lane_batches,
    lone_steps,
    negative_draws,
    piece_batches,
)
from recloop_recommenders.algorithms.neural.dropout import WINDOWS, new_masks, tensor_dropout
from recloop_recommenders.algorithms.neural.trainer import batch_size
from recloop_schemas.data.arrays import Ragged, offsets_of
from tests.neural.helpers import settings_of

LENGTHS = st.lists(st.integers(1, 12), max_size=30)


def one_by_one(groups):
    for inputs, targets, carry, offsets, lengths in groups:
        for (start, stop), length in zip(pairwise(offsets), lengths, strict=True):
            rows = inputs[start:stop].reshape(-1, length), targets[start:stop].reshape(-1, length)
            yield SimpleNamespace(inputs=rows[0], targets=rows[1], carry=carry[start:stop])


def numbered(lengths):
    """Sessions in which every play is another item."""
    return Ragged(offsets_of(np.array(lengths, np.int64)), np.arange(sum(lengths), dtype=np.int32))


def transitions(sessions):
    return sorted(pair for session in sessions.tolist() for pair in pairwise(session))


def trained_on(batches):
    return sorted(pair for b in batches for pair in zip(b.inputs.ravel(), b.targets.ravel(), strict=True))


def test_a_finished_lane_is_refilled_at_once_and_the_batch_shrinks_at_the_end():
    sessions = Ragged.of([[1, 2], [3, 4, 5, 6, 7], [0], [8, 9, 10]])
    steps = [(b.inputs[:, 0].tolist(), b.carry.tolist()) for b in one_by_one(lane_batches(sessions, 2, 3))]
    assert steps == [([1, 3], [FRESH, FRESH]), ([8, 4], [FRESH, 1]), ([9, 5], [0, 1]), ([6], [1])]


@given(LENGTHS, st.integers(1, 40))
def test_lanes_cover_every_play_and_reset_exactly_when_a_session_starts(lengths, size):
    sessions = numbered(lengths)
    batches = list(one_by_one(lane_batches(sessions, size, 3)))
    assert trained_on(batches) == transitions(sessions)
    for before, batch in pairwise([None, *batches]):
        for item, row in zip(batch.inputs[:, 0], batch.carry, strict=True):
            assert (row == FRESH) == (item in sessions.offsets)
            assert row == FRESH or before.targets[row, 0] == item


@given(LENGTHS, st.integers(1, 40), st.integers(1, 12))
def test_pieces_cover_every_play_once_after_its_latest_items(lengths, size, context):
    sessions = numbered(lengths)
    batches = list(one_by_one(piece_batches(sessions, size, 3, context, np.random.default_rng(0))))
    assert trained_on(batches) == transitions(sessions)
    for batch in batches:
        assert batch.inputs.shape[1] <= context
        assert batch.inputs.size <= size + context
        assert np.array_equal(batch.inputs[:, 1:], batch.targets[:, :-1])


def test_negatives_follow_their_weights_and_are_drawn_anew_each_step():
    steps = negative_draws(np.array([1.0, 2, 0, 5]), 50, np.random.default_rng(0))(600)
    np.testing.assert_allclose(np.bincount(np.ravel(steps)) / 30_000, [1 / 8, 2 / 8, 0, 5 / 8], atol=0.01)
    assert max(Counter(map(tuple, steps)).values()) == 1


@pytest.mark.parametrize("rate", [0.1, 0.7])
def test_the_dropout_rate_is_the_chance_of_dropping_and_each_use_has_its_own_mask(rate):
    random = np.random.default_rng(0)
    mask = torch.tensor(new_masks([rate], random)[rate])
    drop = tensor_dropout({rate: mask}, torch.tensor(random.integers(WINDOWS, size=600)))
    first, second = drop(torch.ones(200, 3, 50), rate), drop(torch.ones(200, 3, 50), rate)
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    assert (first == 0).float().mean() == pytest.approx(rate, abs=0.015)
    assert (first + second == 0).float().mean() == pytest.approx(rate**2, abs=0.015)


def test_a_small_log_gets_smaller_batches():
    settings = settings_of("narm", batch_size=512).algorithm
    assert [batch_size(settings, targets) for targets in (10, 20_000, 10**6)] == [32, 100, 512]


@pytest.mark.parametrize("place", [0, 150, 300])
def test_the_steps_of_an_epoch_with_one_very_long_session_are_foreseen(place):
    rows = [[1, 2, 3, 4, 5]] * 300
    sessions = Ragged.of([*rows[:place], [7] * 2001, *rows[place:]])
    steps = sum(1 for _ in one_by_one(lane_batches(sessions, 8, 100)))
    assert 3200 / 8 + lone_steps(sessions, 8, 3200) == pytest.approx(steps, abs=5)
    assert lone_steps(sessions, 8, 100_000) == 0
