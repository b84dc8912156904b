"""Losses, optimisers and whole training steps against plain autograd."""

from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from recloop_recommenders.algorithms.neural import trainer as trainer_module
from recloop_recommenders.algorithms.neural.batches import FRESH, Batches, Steps
from recloop_recommenders.algorithms.neural.cpu import products
from recloop_recommenders.algorithms.neural.cuda import losses
from recloop_recommenders.algorithms.neural.objective import Loss
from recloop_recommenders.algorithms.neural.optimiser import Optimiser, WeightTable
from recloop_recommenders.algorithms.neural.scoring import encode
from recloop_recommenders.algorithms.neural.trainer import Trainer
from recloop_recommenders.algorithms.neural.weights import Weights
from recloop_schemas.data.arrays import Ragged
from tests.neural import kernels, plain
from tests.neural.helpers import CPU, ITEMS, VARIANTS, trainer_of, walks

LOSSES = {
    "bpr-max": partial(losses.bpr_max, regularisation=0.7),
    "top1-max": losses.top1_max,
    "cross-entropy": losses.cross_entropy,
}
FAINT = 1e-20  # With this momentum, Adam's trend is the latest gradient.
NO_DROPOUT = {"input_dropout": 0, "hidden_dropout": 0}
UPDATES = [kernels.update, WeightTable.update]


@pytest.fixture(params=["kernels", "bfloat16 kernels", "tensors"])
def tolerance(request, monkeypatch):
    """Each way of making a step, and how close it has to come. A GPU's way is that of the tensors."""
    rounded = request.param == "bfloat16 kernels"
    if rounded and not products.HAS_BFLOAT16:
        pytest.skip("this processor has no bfloat16")
    monkeypatch.setattr(products, "PER_CELL", 2 if rounded else 1)
    monkeypatch.setattr(trainer_module, "uses_kernels", lambda _: request.param != "tensors")
    return 0.05 if rounded else None


def rate_at(optimiser, step, progress):
    return torch.tensor(optimiser.rates_at(np.array([step]), np.array([progress]))[0]).float()


def integers(values):
    return torch.tensor(values, dtype=torch.int32)


@pytest.mark.parametrize("name", LOSSES)
@given(st.integers(0, 999), st.integers(1, 4), st.integers(2, 9), st.booleans())
def test_losses_and_their_gradients(name, seed, plays, candidates, elu):
    random = np.random.default_rng(seed)
    scores = torch.tensor(random.normal(0, 3, (plays, candidates)), requires_grad=True)
    own = random.integers(candidates, size=plays)
    activated = functional.elu(scores, 0.5) if elu else scores
    expected = sum(plain.loss_of_row(name, *row, 0.7) for row in zip(activated, own, strict=True))
    loss = losses.after_elu(LOSSES[name]) if elu else LOSSES[name]

    value, gradient = loss(scores.detach().clone(), torch.tensor(own)[:, None])

    torch.testing.assert_close(value, expected)
    torch.testing.assert_close(gradient, torch.autograd.grad(expected, scores)[0])


@pytest.mark.parametrize("name", LOSSES)
@given(st.integers(0, 999), st.integers(1, 4), st.integers(4, 70), st.booleans())
def test_the_kernels_losses_and_their_gradients(name, seed, plays, candidates, elu):
    random = np.random.default_rng(seed)
    values = np.float32(random.normal(0, 3, (plays, candidates)))
    scores = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    activated = functional.elu(scores, 0.5) if elu else scores
    expected = sum(plain.loss_of_row(name, row, own, 0.7) for own, row in enumerate(activated))

    value, gradient = kernels.loss(Loss[name.upper().replace("-", "_")], values, elu, 0.7)

    assert value == pytest.approx(expected.item(), rel=1e-5, abs=1e-5)
    np.testing.assert_allclose(gradient, torch.autograd.grad(expected, scores)[0], rtol=1e-4, atol=1e-4)


@given(st.floats(-40, 40, width=32))
def test_the_kernels_exp(x):
    assert kernels.exp(x) == pytest.approx(np.exp(x), rel=5e-6)


@pytest.mark.parametrize("name", LOSSES)
def test_logarithms_are_guarded(name):
    value, gradient = LOSSES[name](torch.tensor([[-500.0, 0, 1]]), torch.tensor([[0]]))
    assert value.isfinite()
    assert gradient.isfinite().all()
    value, gradient = kernels.loss(
        Loss[name.upper().replace("-", "_")], np.float32([[-500, 0, 1]]), False, 1.0
    )
    assert np.isfinite(value)
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("momentum", [0, 0.3])
def test_adagrad_starts_at_zero_keeps_its_rate_and_moves_only_touched_rows(update, momentum):
    optimiser, random = Optimiser(0.1, momentum), np.random.default_rng(0)
    table, (weights, squares, velocity) = WeightTable(9, 21, optimiser, CPU), np.zeros((3, 9, 21))
    for step in range(1, 20):
        rows, gradients = random.integers(9, size=6), random.normal(0, 0.01, (6, 21))
        for row in set(rows):
            gradient = gradients[rows == row].sum(0)
            squares[row] += gradient**2
            velocity[row] = momentum * velocity[row] - 0.1 * gradient / np.sqrt(squares[row] + 1e-6)
            weights[row] += velocity[row]
        rate = rate_at(optimiser, step, step / 20)
        update(table, integers(rows), torch.tensor(gradients).float(), rate)
    np.testing.assert_allclose(table.weights, weights, atol=1e-5)


@pytest.mark.parametrize("update", UPDATES)
def test_adam_is_torchs_sparse_adam(update):
    optimiser, random = Optimiser(0.01, 0.9, 0.98), np.random.default_rng(0)
    table, embedding = WeightTable(9, 21, optimiser, CPU), torch.zeros(9, 21, requires_grad=True)
    reference = torch.optim.SparseAdam([embedding], 0.01, (0.9, 0.98))
    for step in range(1, 20):
        rows, gradients = (
            integers(random.integers(9, size=6)),
            torch.tensor(random.normal(size=(6, 21))).float(),
        )
        reference.zero_grad()
        functional.embedding(rows, embedding, sparse=True).backward(gradients)
        reference.step()
        update(table, rows, gradients, rate_at(optimiser, step, 0))
    torch.testing.assert_close(table.weights, embedding.detach())


@pytest.mark.parametrize("variant", ["bpr-max", "one-hot", "narm", "sasrec"])
def test_a_query_is_scored_by_the_formulas_from_its_latest_items(variant):
    context = {} if VARIANTS[variant]["name"] == "gru4rec" else {"context": 4}
    network, weights, trainer = trainer_of(variant, walks(100), **context)
    list(trainer.run(1))  # So that no bias is 0.
    queries = walks(12, seed=1)

    scores = encode(network, weights, queries) @ weights.items.T

    formula, copy = plain.SCORES[network.settings.name], plain.copy_of(weights)
    expected = [formula(copy, query[-context.get("context", 99) :]) for query in queries.tolist()]
    torch.testing.assert_close(scores, torch.stack(expected).float())


def observed(variant, sessions, **algorithm):
    """Weights that have had a little training, and a trainer whose steps leave their gradients behind."""
    network, trained, trainer = trainer_of(variant, walks(100), **NO_DROPOUT, **algorithm)
    list(trainer.run(1))
    network.item_optimiser = network.layer_optimiser = Optimiser(0, FAINT, decay=0.5)
    weights = Weights(network, ITEMS, np.random.default_rng(0), CPU)
    for name, table in weights.tables.items():
        table.weights.copy_(trained.tables[name].weights)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer_module, "FEWEST_NEGATIVES", 4)
        patch.setattr(trainer_module, "ITEMS_PER_NEGATIVE", ITEMS)
        return network, weights, Trainer(network, weights, sessions, np.random.default_rng(0), size=16)


def step_gradients(weights, trainer, inputs, targets, carry, negatives):
    """Make a step that moves nothing, and return its loss and the gradients that the optimiser was given."""
    for name in weights.tables.keys() - {"layers"}:
        weights.tables[name].state[2] = 0
    plays, length = np.size(inputs), len(inputs[0])
    rows = np.int32(inputs).ravel(), np.int32(targets).ravel(), np.repeat(carry, length)
    batches = Batches(*rows, np.array([0, plays]), np.array([length]))
    loss = trainer.engine.run(Steps(batches, np.int32([negatives]), np.zeros(plays, int), np.zeros((1, 2))))
    found = {name: table.state[2].clone() for name, table in weights.tables.items()}
    return torch.tensor(loss), found | weights.split(found["layers"][0])


def assert_step_matches(found, expected_loss, copy, batch_size, tolerance):
    loss, gradients = found
    torch.testing.assert_close(loss.float(), expected_loss.float(), atol=1e-5, rtol=tolerance or 1.3e-6)
    expected = torch.autograd.grad(expected_loss / batch_size, list(copy.values()))
    for name, gradient in zip(copy, expected, strict=True):
        ours, wanted = gradients[name].flatten(), gradient.flatten().float()
        if tolerance:  # Rounding can switch a ReLU, which moves single numbers far, so compare the whole.
            assert (ours - wanted).norm() <= 1e-3 + tolerance * wanted.norm()
        else:
            torch.testing.assert_close(ours, wanted, atol=2e-6, rtol=1e-4)


def log_plays(sessions):
    return torch.tensor(np.log(np.maximum(1, np.bincount(sessions.values, minlength=ITEMS))))


@pytest.mark.parametrize("units", [7, 16, 35])
@pytest.mark.parametrize("variant", ["bpr-max", "top1-max", "cross-entropy", "one-hot"])
def test_a_gru4rec_step(variant, units, tolerance):
    """Lanes carry their state or start afresh, and rank against each other's targets and the drawn items."""
    sessions = walks(100)
    network, weights, trainer = observed(variant, sessions, batch_size=5, units=units)
    settings, copy, negatives = network.settings, plain.copy_of(weights), [7, 30, 30, 2]
    zero = torch.zeros(settings.units, dtype=torch.float64)
    step_gradients(weights, trainer, [[1], [2], [3], [4]], [[5], [6], [7], [8]], [FRESH] * 4, negatives)

    found = step_gradients(weights, trainer, [[9], [7], [8]], [[7], [11], [12]], [FRESH, 2, 3], negatives)

    before = [zero, *(plain.gru4rec_step(copy, item, zero).detach() for item in (3, 4))]
    columns = [7, 11, 12, *negatives]
    correction = settings.logq * log_plays(sessions)[columns] * torch.tensor([1] * 3 + [settings.alpha] * 4)
    expected = 0
    for lane, item in enumerate([9, 7, 8]):
        scores = (
            plain.gru4rec_scores(copy, plain.gru4rec_step(copy, item, before[lane]))[columns] - correction
        )
        scores = functional.elu(scores, 0.5) if settings.activation == "elu" else scores
        expected += plain.loss_of_row(settings.loss, scores, lane, settings.regularisation)
    assert_step_matches(found, expected, copy, 5, tolerance)


@pytest.mark.parametrize("units", [7, 16, 35])
@pytest.mark.parametrize("variant", ["narm", "full-softmax", "sasrec"])
def test_one_pass_trains_every_prefix_as_if_it_were_alone(variant, units, tolerance):
    sessions, negatives = Ragged.of([[1, 2, 3, 2, 5], [9, 2, 7, 7, 1]]), [7, 30, 30, 2]
    network, weights, trainer = observed(variant, sessions, batch_size=8, units=units)
    negatives = range(ITEMS) if variant == "full-softmax" else negatives
    copy, rows = plain.copy_of(weights), np.array(sessions.tolist())

    found = step_gradients(weights, trainer, rows[:, :-1], rows[:, 1:], [FRESH] * 2, negatives)

    expected = 0
    for session in sessions.tolist():
        for end in range(1, 5):
            scores = plain.SCORES[network.settings.name](copy, session[:end])
            if variant == "full-softmax":
                expected += plain.loss_of_row("cross-entropy", scores, session[end])
            else:
                log_draws = (network.settings.alpha * log_plays(sessions)).log_softmax(0) + np.log(4)
                prefix, target = set(session[:end]), session[end]
                scores = scores - log_draws.index_fill(0, torch.tensor(list(prefix)), 0)
                others = [*(prefix - {target}), *(item for item in negatives if item not in prefix)]
                expected += plain.loss_of("cross-entropy", scores[target], scores[others])
    assert_step_matches(found, expected, copy, 8, tolerance)
