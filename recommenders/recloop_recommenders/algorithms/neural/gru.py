"""The recurrent layer of GRU4Rec and NARM: by autograd, and fused for training on the CPU."""

from typing import Any

import torch
from torch import Tensor

from recloop_recommenders.algorithms.neural.network import Layers
from recloop_recommenders.algorithms.neural.precision import factor, is_cpu_single, product
from recloop_recommenders.algorithms.neural.vector_math import ONE, Singles, sigmoid, tanh
from recloop_recommenders.compiled import vector_kernel


def gru_states(layers: Layers, projected: Tensor, state: Tensor) -> Tensor:
    """The (rows, length, units) states that follow `state`, which gets no gradient.

    `projected` is x·W + b for the reset gate, the update gate and the candidate.
    """
    if is_cpu_single(projected):
        fused: Tensor = _FusedGru.apply(projected, layers["gates"], layers["candidate"], state)
        return fused
    units, states = state.shape[1], []
    for column in projected.unbind(1):
        to_gates, to_candidate = column.split_with_sizes([2 * units, units], 1)
        reset, update = torch.addmm(to_gates, state, layers["gates"]).sigmoid().chunk(2, 1)
        candidate = torch.addmm(to_candidate, reset * state, layers["candidate"]).tanh()
        states.append(state := torch.lerp(state, candidate, update))
    return torch.stack(states, 1)


class _FusedGru(torch.autograd.Function):
    """Its own arrays are (length, rows, ...), so that a position is one block of memory."""

    @staticmethod
    def forward(kept: Any, projected: Tensor, gates: Tensor, candidate: Tensor, state: Tensor) -> Tensor:
        (rows, length, _), units = projected.shape, state.shape[1]
        gates, candidate = factor(gates), factor(candidate)
        opened = projected.transpose(0, 1).clone(memory_format=torch.contiguous_format).numpy()
        states, reset = state.new_empty(length + 1, rows, units), state.new_empty(length, rows, units)
        states[0], h = state, states.numpy()
        for at in range(length):
            _open_gates(opened[at], product(states[at], gates).numpy(), h[at], reset.numpy()[at])
            _mix(opened[at], product(reset[at], candidate).numpy(), h[at], h[at + 1])
        kept.values = opened, states, reset, gates, candidate
        return states[1:].transpose(0, 1).contiguous()

    @staticmethod
    def backward(kept: Any, to_states: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        opened, states, reset, gates, candidate = kept.values
        (length, rows, units), h = reset.shape, states.numpy()
        to_gates, to_candidate = reset.new_empty(length, rows, 2 * units), torch.empty_like(reset)
        to_state = reset.new_zeros(rows, units)
        for at in reversed(range(length)):
            to_state += to_states[:, at]
            gradients = to_state.numpy(), to_gates.numpy()[at]
            _mix_back(opened[at], h[at], *gradients, to_candidate.numpy()[at])
            _open_gates_back(opened[at], h[at], *gradients, product(to_candidate[at], candidate.T).numpy())
            if at:
                to_state += product(to_gates[at], gates.T)
        return (
            torch.cat([to_gates.transpose(0, 1), to_candidate.transpose(0, 1)], 2),
            product(states[:-1].flatten(0, 1).T, to_gates.flatten(0, 1)),
            product(reset.flatten(0, 1).T, to_candidate.flatten(0, 1)),
            None,
        )


@vector_kernel
def _open_gates(opened: Singles, from_state: Singles, state: Singles, reset: Singles) -> None:
    """Turn the first two thirds of `opened` into the gates, and fill `reset` with the state that passes."""
    units = state.shape[1]
    for row in range(len(state)):
        gates, more, before, passed = opened[row], from_state[row], state[row], reset[row]
        for unit in range(2 * units):
            gates[unit] = sigmoid(gates[unit] + more[unit])
        for unit in range(units):
            passed[unit] = gates[unit] * before[unit]


@vector_kernel
def _mix(opened: Singles, from_reset: Singles, state: Singles, following: Singles) -> None:
    """Turn the last third of `opened` into the candidate, and move the state towards it."""
    units = state.shape[1]
    for row in range(len(state)):
        update, candidate = opened[row][units:], opened[row][2 * units :]
        more, before, after = from_reset[row], state[row], following[row]
        for unit in range(units):
            candidate[unit] = tanh(candidate[unit] + more[unit])
        for unit in range(units):
            after[unit] = before[unit] + update[unit] * (candidate[unit] - before[unit])


@vector_kernel
def _mix_back(
    opened: Singles, state: Singles, to_state: Singles, to_gates: Singles, to_candidate: Singles
) -> None:
    """`to_state` comes as the following state's gradient, and becomes part of this one's."""
    units = state.shape[1]
    for row in range(len(state)):
        update, candidate, before = opened[row][units:], opened[row][2 * units :], state[row]
        slope, to_update, to_own = to_state[row], to_gates[row][units:], to_candidate[row]
        for unit in range(units):
            to_own[unit] = slope[unit] * update[unit] * (ONE - candidate[unit] * candidate[unit])
        for unit in range(units):
            slope[unit] *= ONE - update[unit]
        for unit in range(units):
            to_update[unit] = slope[unit] * update[unit] * (candidate[unit] - before[unit])


@vector_kernel
def _open_gates_back(
    opened: Singles, state: Singles, to_state: Singles, to_gates: Singles, to_reset: Singles
) -> None:
    for row in range(len(state)):
        gate, before, passed, slope, to_gate = (
            opened[row],
            state[row],
            to_reset[row],
            to_state[row],
            to_gates[row],
        )
        for unit in range(len(before)):
            to_gate[unit] = passed[unit] * before[unit] * gate[unit] * (ONE - gate[unit])
        for unit in range(len(before)):
            slope[unit] += passed[unit] * gate[unit]
