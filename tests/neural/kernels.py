"""Ways into the kernels that only other kernels call."""

import numba
import numpy as np

from recloop_recommenders.algorithms.neural.cpu import losses, matrices, products, simd, updates
from recloop_recommenders.algorithms.neural.objective import EXCLUDED, Loss


def copy_of(values, fill=0):
    """Padded as the kernels need it."""
    whole = matrices.aligned_zeros(*map(matrices.padded, np.shape(values))) + np.float32(fill)
    copy = whole[: len(values), : np.shape(values)[1]]
    copy[:] = values
    return copy


@numba.njit
def exp(x):
    return simd.largest(simd.exp(simd.splat(x)))


def loss(kind, scores, elu, regularisation):
    """The summed loss and its gradient, with row n's target in column n."""
    rows, memory = copy_of(scores, EXCLUDED), matrices.Memory()
    return _loss(kind, matrices.view_of(rows), elu, regularisation, memory.zeros(2, rows.shape[1])), rows


@numba.njit
def _loss(kind, rows, elu, regularisation, work):
    total = 0.0
    for own in range(rows.rows):
        row = matrices.rows_of(rows, own, 1)
        for at in range(row.columns if elu else 0):
            matrices.put(row, 0, at, simd.largest(losses.elu(simd.splat(matrices.get(row, 0, at)))))
        if kind == Loss.BPR_MAX:
            total += losses.bpr_max(row, own, elu, 1.0, work, regularisation)
        elif kind == Loss.TOP1_MAX:
            total += losses.top1_max(row, own, elu, 1.0, work)
        else:
            total += losses.cross_entropy(row, own, elu, 1.0, work)
    return total


def update(table, rows, gradients, rate):
    """`WeightTable.update`, in three parts."""
    rule = updates.Rule(rate.item(), float(table._optimiser.momentum), float(table._optimiser.decay))
    gradients, slots = copy_of(gradients.numpy()), np.zeros(len(table.rows), np.int32)
    _update(matrices.view_of(table.rows.numpy()), rows.numpy(), matrices.view_of(gradients), rule, slots)


@numba.njit
def _update(table, rows, gradients, rule, slots):
    for part in range(3):
        updates.update_items(table, rows, gradients, rule, part, 3, slots, np.empty_like(rows))


def three_products(left, right):
    """left @ right from the packed `right`, from its packed transpose, and from the transposed `left`."""
    memory, shape = matrices.Memory(), (len(left), right.shape[1])
    outs = [copy_of(np.ones(shape)) for _ in range(3)]
    inputs = tuple(memory.keep(copy_of(values)) for values in (left, right, left.T, right.T))
    factor, space = products.new_factor(memory, *right.shape), products.new_workspace(memory)
    _products(*inputs, tuple(map(matrices.view_of, outs)), factor, space)
    return outs


@numba.njit
def _products(left, right, left_turned, right_turned, outs, factor, space):
    products.pack(right, factor, space.per_cell)
    products.multiply(left, factor, outs[0], False, space)
    matrices.clear(factor)
    products.pack_transposed(right_turned, factor, space)
    products.multiply(left, factor, outs[1], False, space)
    products.multiply_transposed(left_turned, right, outs[2], space)
