"""The operations that take each play alone.

A kernel fills `out`, or `backwards` adds to the gradients of its inputs.
"""

import numpy as np

from recloop_recommenders.algorithms.neural.cpu.matrices import (
    Matrix,
    accumulate,
    add_scaled,
    dot,
    load,
    part,
    put,
    store,
    vectors,
)
from recloop_recommenders.algorithms.neural.cpu.products import Workspace, multiply
from recloop_recommenders.algorithms.neural.cpu.simd import first, fma, if_positive, maximum, splat, total
from recloop_recommenders.algorithms.neural.cpu.tape import Layer, Value
from recloop_recommenders.algorithms.neural.operations import NORM_FLOOR
from recloop_recommenders.compiled import inner_kernel
from recloop_schemas.data.arrays import Int64s


@inner_kernel
def linear(out: Value, values: Value, layer: Layer, space: Workspace, backwards: bool) -> None:
    rows, columns = out.data.rows, layer.state.rows
    if backwards:
        multiply(out.gradient, layer.transposed, part(values.gradient, 0, rows, 0, columns), True, space)
    else:
        multiply(part(values.data, 0, rows, 0, columns), layer.factor, out.data, False, space)


@inner_kernel
def add_rows(out: Value, values: Value, scale: float, rows: Matrix, period: int, backwards: bool) -> None:
    """`scale` times the values, and the first `period` of `rows` over and over."""
    for start in range(0, out.data.rows, period):
        for play in range(start, start + period):
            if backwards:
                add_scaled(values.gradient, play, scale, out.gradient, play)
            else:
                for at in vectors(out.data):
                    store(
                        out.data,
                        play,
                        at,
                        fma(scale, load(values.data, play, at), load(rows, play - start, at)),
                    )


@inner_kernel
def add(out: Value, left: Value, right: Value, backwards: bool) -> None:
    for play in range(out.data.rows):
        for at in vectors(out.data):
            if backwards:
                accumulate(left.gradient, play, at, load(out.gradient, play, at))
                accumulate(right.gradient, play, at, load(out.gradient, play, at))
            else:
                store(out.data, play, at, load(left.data, play, at) + load(right.data, play, at))


@inner_kernel
def relu(out: Value, values: Value, backwards: bool) -> None:
    for play in range(out.data.rows):
        for at in vectors(out.data):
            value = load(values.data, play, at)
            if backwards:
                accumulate(values.gradient, play, at, if_positive(value, load(out.gradient, play, at), 0))
            else:
                store(out.data, play, at, maximum(0, value))


@inner_kernel
def dropout(out: Value, values: Value, mask: Matrix, windows: Int64s, backwards: bool) -> None:
    for play in range(out.data.rows):
        window = windows[play]
        for at in vectors(out.data):
            factor = load(mask, 0, window + at)
            if backwards:
                accumulate(values.gradient, play, at, factor * load(out.gradient, play, at))
            else:
                store(out.data, play, at, factor * load(values.data, play, at))


@inner_kernel
def append_one(out: Value, values: Value, backwards: bool) -> None:
    units = values.data.columns
    for play in range(out.data.rows):
        if backwards:
            for at in vectors(values.data):
                accumulate(values.gradient, play, at, first(load(out.gradient, play, at), units - at))
        else:
            for at in vectors(values.data):
                store(out.data, play, at, load(values.data, play, at))
            put(out.data, play, units, 1)


@inner_kernel
def layer_norm(out: Value, values: Value, gain: Matrix, kept: Value, backwards: bool) -> None:
    """`kept` gets each play's values less their mean, and its part of the gain's gradient."""
    units, centred = out.data.columns, kept.data
    for play in range(out.data.rows):
        if not backwards:
            sums = splat(0)
            for at in vectors(centred):
                sums += load(values.data, play, at)
            mean = total(sums) / units
            for at in vectors(centred):
                store(centred, play, at, first(load(values.data, play, at) - mean, units - at))
        scale = 1 / np.sqrt(dot(centred, play, centred, play) / units + NORM_FLOOR)
        if not backwards:
            for at in vectors(centred):
                store(out.data, play, at, load(centred, play, at) * scale * load(gain, 0, at))
            continue
        slopes = along = splat(0)
        for at in vectors(centred):
            to_gain = load(out.gradient, play, at) * load(centred, play, at) * scale
            store(kept.gradient, play, at, to_gain)
            slopes = fma(load(out.gradient, play, at), load(gain, 0, at), slopes)
            along = fma(to_gain, load(gain, 0, at), along)
        to_mean, to_spread = total(slopes) / units, total(along) * scale / units
        for at in vectors(centred):
            slope = (
                load(out.gradient, play, at) * load(gain, 0, at)
                - to_mean
                - to_spread * load(centred, play, at)
            )
            accumulate(values.gradient, play, at, first(slope * scale, units - at))
