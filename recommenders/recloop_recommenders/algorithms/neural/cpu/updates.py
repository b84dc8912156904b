"""The optimiser's rules, applied to rows of weights."""

from typing import NamedTuple

from recloop_recommenders.algorithms.neural.cpu.matrices import (
    ROWS_AHEAD,
    Matrix,
    add_scaled,
    claim,
    load,
    prefetch_row,
    store,
    vectors,
)
from recloop_recommenders.algorithms.neural.cpu.simd import WIDTH
from recloop_recommenders.algorithms.neural.optimiser import adagrad, with_momentum
from recloop_recommenders.compiled import inner_kernel
from recloop_schemas.data.arrays import Int32s


class Rule(NamedTuple):
    rate: float
    momentum: float
    decay: float


@inner_kernel
def update_row(state: Matrix, row: int, gradients: Matrix, source: int, rule: Rule) -> None:
    """A row of `state` has the weights, their gradients' squares and, with momentum, their trend."""
    width = -(-state.columns // WIDTH) * WIDTH
    for at in vectors(state):
        gradient, squares = load(gradients, source, at), load(state, row, width + at)
        if rule.momentum:
            trend = load(state, row, 2 * width + at)
            change, squares, trend = with_momentum(
                gradient, squares, trend, rule.rate, rule.momentum, rule.decay
            )
            store(state, row, 2 * width + at, trend)
        else:
            change, squares = adagrad(gradient, squares, rule.rate)
        store(state, row, width + at, squares)
        store(state, row, at, load(state, row, at) + change)


@inner_kernel
def part_of(item: int, parts: int) -> int:
    """By a hash of 16 neighbours, so that no cache line of `slots` belongs to two parts."""
    return ((item >> 4) * 40503 & 0xFFFF) * parts >> 16


@inner_kernel
def update_items(
    table: Matrix,
    rows: Int32s,
    gradients: Matrix,
    rule: Rule,
    part: int,
    parts: int,
    slots: Int32s,
    own: Int32s,
) -> None:
    """Move each of the `rows` that belongs to this part of the catalogue once, by the sum of its `gradients`.

    `slots` has a cell for each item, and `own` one for each row.
    """
    count = 0
    for at in range(len(rows)):
        own[count] = at
        count += part_of(rows[at], parts) == part
    for number in range(count):
        slots[rows[own[number]]] = own[number]
    for number in range(count):
        ahead = own[min(number + ROWS_AHEAD, count - 1)]
        claim(Matrix(table.address + rows[ahead] * table.stride, 1, table.stride // 4, 0))
        prefetch_row(gradients, ahead)
        at = own[number]
        if at < slots[rows[at]]:
            add_scaled(gradients, slots[rows[at]], 1.0, gradients, at)
        else:
            update_row(table, rows[at], gradients, at, rule)
