"""Randomness as a function of what it is for, so that no order of arrival or split of work can change it."""

from enum import IntEnum
from typing import Any

import numpy as np

from recloop_recommenders.compiled import kernel
from recloop_schemas.data.arrays import Int32s, Int64s, Ragged, UInt64s


class Purpose(IntEnum):
    """Each purpose has a random stream of its own. The numbers are part of every digest."""

    TIES = 1
    SHARE = 2
    SEED = 3
    CHOICE = 4
    ORGANIC = 5
    PLAYLIST = 6
    PROBE = 7
    ACCURACY = 8
    TRAINING = 9
    NO_FEEDBACK = 10
    TASTE = 11
    STAND_IN = 12


@kernel
def mix(key: Any, number: Any) -> Any:
    """Output `number`, from 0, of splitmix64 started at `key`. Takes two integers, gives a uint64."""
    z = np.uint64(key) + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def uniform(key: Any, number: Any) -> float:
    """Draw `number` of the stream `key`, in [0, 1)."""
    return float(np.int64(mix(key, number) >> np.uint64(11))) * 2.0**-53


@kernel
def below(key: Any, number: Any, limit: Any) -> int:
    """Draw `number` of the stream `key`, as an integer in [0, limit)."""
    return int(uniform(key, number) * limit)


def stream(seed: int, purpose: Purpose, number: int = 0) -> np.uint64:
    """The key of one purpose in round or night `number`."""
    return np.uint64(mix(np.uint64(mix(np.uint64(seed), int(purpose))), number))


def training_seed(seed: int, night: int) -> int:
    """Below 2³¹, which every library takes."""
    return int(stream(seed, Purpose.TRAINING, night)) >> 33


def listener_keys(seed: int, purpose: Purpose, number: int, listeners: Int32s) -> UInt64s:
    """One key per listener, below 2⁵³ so that JSON carries it exactly."""
    return _row_keys(stream(seed, purpose, number), np.arange(len(listeners) + 1), listeners)


def tie_seeds(seed: int, queries: Ragged) -> UInt64s:
    """One key per query, below 2⁵³, from the run's seed and the query's items."""
    return _row_keys(stream(seed, Purpose.TIES), queries.offsets, queries.values)


@kernel
def _row_keys(start: np.uint64, offsets: Int64s, values: Int32s) -> UInt64s:
    keys = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(keys)):
        key = start
        for at in range(offsets[row], offsets[row + 1]):
            key = mix(key, values[at])
        keys[row] = key >> np.uint64(11)
    return keys
