"""The recurrent layer of GRU4Rec and NARM."""

import torch
from torch import Tensor

from recloop_recommenders.algorithms.neural.network import Layers


def gru_step(layers: Layers, projected: Tensor, state: Tensor) -> Tensor:
    """The next (rows, units) state. `projected` is x·W + b for the reset gate, update gate and candidate."""
    units = state.shape[1]
    to_gates, to_candidate = projected.split_with_sizes([2 * units, units], 1)
    reset, update = torch.addmm(to_gates, state, layers["gates"]).sigmoid().chunk(2, 1)
    candidate = torch.addmm(to_candidate, reset * state, layers["candidate"]).tanh()
    return torch.lerp(state, candidate, update)
