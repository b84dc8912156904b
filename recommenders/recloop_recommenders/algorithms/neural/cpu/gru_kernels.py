"""The recurrent layer of GRU4Rec and NARM, a position of all sessions at a time."""

from typing import NamedTuple

from recloop_recommenders.algorithms.neural.cpu.matrices import (
    Matrix,
    accumulate,
    copy_row,
    every,
    load,
    store,
    vectors,
)
from recloop_recommenders.algorithms.neural.cpu.products import Workspace, multiply
from recloop_recommenders.algorithms.neural.cpu.simd import first, sigmoid, tanh
from recloop_recommenders.algorithms.neural.cpu.tape import Layer, Value
from recloop_recommenders.compiled import inner_kernel


class Gru(NamedTuple):
    out: Value
    projected: Value
    before: Value  # the state that a play starts from
    opened: Value  # the reset gate, and then the update gate
    passed: Value  # the state times the reset gate
    proposed: Value  # the candidate
    gates: Layer
    candidate: Layer


@inner_kernel
def gru_forwards(gru: Gru, state: Matrix, length: int, space: Workspace) -> None:
    out, projected, before = gru.out.data, gru.projected.data, gru.before.data
    opened, passed, proposed, units = gru.opened.data, gru.passed.data, gru.proposed.data, out.columns
    for position in range(length):
        plays = range(position, out.rows, length)
        source = every(out, length, position - 1) if position else state
        for row, play in enumerate(plays):
            copy_row(before, play, source, row)
        multiply(
            every(before, length, position), gru.gates.factor, every(opened, length, position), False, space
        )
        for play in plays:
            for at in vectors(opened):
                store(opened, play, at, sigmoid(load(opened, play, at) + load(projected, play, at)))
            for at in vectors(out):
                store(passed, play, at, load(opened, play, at) * load(before, play, at))
        multiply(
            every(passed, length, position),
            gru.candidate.factor,
            every(proposed, length, position),
            False,
            space,
        )
        for play in plays:
            for at in vectors(out):
                new = first(
                    tanh(load(proposed, play, at) + load(projected, play, 2 * units + at)), units - at
                )
                old = load(before, play, at)
                store(proposed, play, at, new)
                store(out, play, at, old + load(opened, play, units + at) * (new - old))


@inner_kernel
def gru_backwards(gru: Gru, length: int, space: Workspace) -> None:
    """The gradients of `opened` and `proposed` are those of what their sigmoid and tanh were given."""
    to_out, to_opened, to_passed = gru.out.gradient, gru.opened.gradient, gru.passed.gradient
    to_proposed = gru.proposed.gradient
    before = gru.before.data
    opened = gru.opened.data
    units = to_out.columns
    for position in range(length - 1, -1, -1):
        plays = range(position, to_out.rows, length)
        for play in plays:
            for at in vectors(to_out):
                new, update = load(gru.proposed.data, play, at), load(opened, play, units + at)
                to_new = load(to_out, play, at) * update * (1 - new * new)
                store(to_proposed, play, at, to_new)
                accumulate(gru.projected.gradient, play, 2 * units + at, to_new)
        to_product = every(to_proposed, length, position)
        multiply(to_product, gru.candidate.transposed, every(to_passed, length, position), False, space)
        for play in plays:
            for at in vectors(to_out):
                reset = load(opened, play, at)
                through = load(to_passed, play, at) * reset
                store(to_opened, play, at, through * load(before, play, at) * (1 - reset))
                if position:
                    accumulate(to_out, play - 1, at, through)
            for at in vectors(to_out):
                update = load(opened, play, units + at)
                kept = load(to_out, play, at) * (1 - update)
                moved = load(gru.proposed.data, play, at) - load(before, play, at)
                store(to_opened, play, units + at, kept * update * moved)
                if position:
                    accumulate(to_out, play - 1, at, kept)
        for play in plays:
            for at in vectors(to_opened):
                accumulate(gru.projected.gradient, play, at, load(to_opened, play, at))
        if position:
            to_product = every(to_opened, length, position)
            multiply(to_product, gru.gates.transposed, every(to_out, length, position - 1), True, space)
