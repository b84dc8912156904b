"""Each choice model's frequencies match its formula."""

import math
from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest

from recloop.configure import configure
from recloop_listeners.protocol import build_choice
from recloop_recommenders.draws import Purpose, listener_keys

LISTENERS, LENGTH, SLOTS = 100_000, 5, 2


def frequencies(choice, length=LENGTH, slots=SLOTS):
    playlists = np.tile(np.array([*range(length), -1], np.int32), (LISTENERS, 1))
    keys = listener_keys(0, Purpose.CHOICE, 1, np.arange(LISTENERS, dtype=np.int32))
    model = build_choice(configure(None, {"choice": choice}).settings.choice)
    chosen = model.choose(playlists, np.full(LISTENERS, slots, np.int32), keys, None)
    sets, counts = np.unique(chosen @ (1 << np.arange(length + 1)), return_counts=True)
    ranks = [frozenset(rank for rank in range(length + 1) if bits >> rank & 1) for bits in sets]
    return dict(zip(ranks, counts / LISTENERS, strict=True))


def assert_distribution(observed, expected):
    assert set(observed) <= set(expected)
    for outcome, chance in expected.items():
        assert abs(observed.get(outcome, 0) - chance) <= 4 * math.sqrt(chance * (1 - chance) / LISTENERS)


@pytest.mark.parametrize(
    ("choice", "rate"), [("uniform", 0), *(({"name": "decay", "rate": d}, d) for d in (0, 0.3, 1.5))]
)
def test_draws_without_replacement(choice, rate):
    expected = Counter()
    weights = [math.exp(-rate * rank) for rank in range(1, LENGTH + 1)]
    for a, b in permutations(range(LENGTH), SLOTS):
        expected[frozenset([a, b])] += weights[a] / sum(weights) * weights[b] / (sum(weights) - weights[a])
    assert_distribution(frequencies(choice), expected)


def test_cascade():
    play, leave, expected = 0.4, 0.2, Counter()
    for coins in product([True, False], repeat=2 * LENGTH):
        chance = math.prod(
            (play, leave)[n % 2] if up else 1 - (play, leave)[n % 2] for n, up in enumerate(coins)
        )
        reached = [rank for rank in range(LENGTH) if not any(coins[1 : 2 * rank : 2])]
        expected[frozenset([rank for rank in reached if coins[2 * rank]][:SLOTS])] += chance
    assert_distribution(frequencies({"name": "cascade", "play": play, "leave": leave}), expected)


@pytest.mark.parametrize("choice", ["top", {"name": "decay", "rate": 100}])
def test_the_top(choice):
    assert frequencies(choice, length=30, slots=10) == {frozenset(range(10)): 1}


@pytest.mark.parametrize("choice", ["uniform", "top", "decay"])
def test_a_short_playlist_is_played_whole(choice):
    assert frequencies(choice, length=3, slots=10) == {frozenset(range(3)): 1}
