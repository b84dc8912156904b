"""The operations over each play's prefix. Sessions are `length` plays long, one after the other.

A kernel fills `out`, or `backwards` adds to the gradients of its inputs.
"""

from recloop_recommenders.algorithms.neural.cpu.matrices import (
    Matrix,
    accumulate,
    add_scaled,
    clear,
    dot,
    get,
    load,
    put,
    store,
    vectors,
)
from recloop_recommenders.algorithms.neural.cpu.simd import exp, first, fma, sigmoid, splat, total
from recloop_recommenders.algorithms.neural.cpu.tape import Value
from recloop_recommenders.compiled import inner_kernel


@inner_kernel
def dot_logits(out: Value, queries: Value, keys: Value, scale: float, length: int, backwards: bool) -> None:
    for play in range(out.data.rows):
        start = play - play % length
        for earlier in range(start, play + 1):
            if backwards:
                slope = scale * get(out.gradient, play, earlier - start)
                add_scaled(queries.gradient, play, slope, keys.data, earlier)
                add_scaled(keys.gradient, earlier, slope, queries.data, play)
            else:
                put(out.data, play, earlier - start, scale * dot(queries.data, play, keys.data, earlier))


@inner_kernel
def additive_logits(
    out: Value,
    latest: Value,
    earlier: Value,
    weights: Matrix,
    to_weights: Matrix,
    length: int,
    backwards: bool,
) -> None:
    """`to_weights` gets each play's part of the weights' gradient."""
    if backwards:
        clear(to_weights)
    for play in range(out.data.rows):
        start = play - play % length
        for other in range(start, play + 1):
            slope, logit = get(out.gradient, play, other - start), splat(0)
            for at in vectors(weights):
                gate = sigmoid(load(latest.data, play, at) + load(earlier.data, other, at))
                if backwards:
                    accumulate(to_weights, play, at, first(slope * gate, weights.columns - at))
                    to_sum = slope * load(weights, 0, at) * gate * (1 - gate)
                    accumulate(latest.gradient, play, at, to_sum)
                    accumulate(earlier.gradient, other, at, to_sum)
                else:
                    logit = fma(load(weights, 0, at), gate, logit)
            if not backwards:
                put(out.data, play, other - start, total(logit))


@inner_kernel
def softmax(out: Value, logits: Value, length: int, backwards: bool) -> None:
    for play in range(out.data.rows):
        if backwards:
            mean = dot(out.data, play, out.gradient, play)
            for at in vectors(out.data):
                accumulate(
                    logits.gradient,
                    play,
                    at,
                    load(out.data, play, at) * (load(out.gradient, play, at) - mean),
                )
            continue
        count, top, sums = play % length + 1, get(logits.data, play, 0), splat(0)
        for at in range(count):
            top = max(top, get(logits.data, play, at))
        for at in vectors(out.data):
            weights = first(exp(load(logits.data, play, at) - top), count - at)
            store(out.data, play, at, weights)
            sums += weights
        share = 1 / total(sums)
        for at in vectors(out.data):
            store(out.data, play, at, load(out.data, play, at) * share)


@inner_kernel
def attend(out: Value, weights: Value, values: Value, length: int, backwards: bool) -> None:
    if not backwards:
        clear(out.data)
    for play in range(out.data.rows):
        start = play - play % length
        for earlier in range(start, play + 1):
            weight = get(weights.data, play, earlier - start)
            if backwards:
                slope = get(weights.gradient, play, earlier - start) + dot(
                    out.gradient, play, values.data, earlier
                )
                put(weights.gradient, play, earlier - start, slope)
                add_scaled(values.gradient, earlier, weight, out.gradient, play)
            else:
                add_scaled(out.data, play, weight, values.data, earlier)
