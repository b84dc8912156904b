import re

import numpy as np
import pytest
import torch

from recloop_recommenders.algorithms import neural
from recloop_recommenders.algorithms.neural import model as model_module
from recloop_recommenders.algorithms.neural import trainer as trainer_module
from recloop_recommenders.algorithms.neural.duration import nightly_targets
from recloop_recommenders.algorithms.neural.trainer import Trainer
from recloop_recommenders.contract import RecommenderContract, catalogue_of
from recloop_recommenders.protocol import Checkpointed, TrainingLog
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.data.dataset import Dataset, RealSessions
from recloop_schemas.errors import DamagedLogError, InputError, RecloopError
from recloop_schemas.settings.options import parse
from recloop_schemas.settings.run import Settings
from tests.neural.helpers import (
    ITEMS,
    MODELS,
    VARIANTS,
    accuracy,
    ask,
    build,
    fitted,
    log_of,
    same_weights,
    settings_of,
    trainer_of,
    walks,
)


class TestGru4Rec(RecommenderContract):
    def make(self):
        return build("bpr-max")


class TestNarm(RecommenderContract):
    def make(self):
        return build("narm")


class TestSasRec(RecommenderContract):
    def make(self):
        return build("sasrec")


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_defaults_learn_from_a_small_log(variant):
    """One of three items comes next. Guessing finds it in the top 5 one time in 16."""
    model = neural.NeuralRecommender(parse(Settings, {"algorithm": VARIANTS[variant]}), lambda _: None)
    model.fit(log_of(count=200))
    assert accuracy(model, walks(100, seed=9))[0] > 0.7


@pytest.mark.parametrize("variant", VARIANTS)
def test_restoring_and_going_on_equals_never_stopping(variant):
    straight, resumed = fitted(variant), build(variant)
    straight.update(log_of(1))
    saved = straight.weights()
    straight.update(log_of(2))

    assert isinstance(resumed, Checkpointed)
    assert all(array.dtype.kind in "fi" for array in saved.values())
    resumed.restore(catalogue_of(ITEMS), saved)
    resumed.update(log_of(2))
    assert same_weights(resumed.weights(), straight.weights())
    assert np.array_equal(ask(resumed, walks(20)), ask(straight, walks(20)))


@pytest.mark.parametrize("variant", MODELS)
def test_the_environments_threads_and_seeds_neither_matter_nor_change(variant):
    before, results = torch.get_num_threads(), []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        state = torch.manual_seed(threads).get_state()
        with torch.no_grad():
            results.append(fitted(variant, units=200).weights())
        assert torch.get_num_threads() == threads
        assert torch.equal(torch.get_rng_state(), state)
    torch.set_num_threads(before)
    assert same_weights(*results)


@pytest.mark.parametrize("variant", VARIANTS)
def test_any_number_of_threads_trains_the_same_bits(variant):
    alone = fitted(variant, units=50, threads=1).weights()
    for threads in (2, 7, 40):
        assert same_weights(fitted(variant, units=50, threads=threads).weights(), alone)


def after_a_night(first_log, **retraining):
    model = build("narm", {"retraining": retraining})
    model.fit(first_log)
    model.update(log_of(1))
    return model.weights()


def test_retraining_modes():
    first, other = fitted("narm").weights(), log_of(count=50)
    assert same_weights(after_a_night(log_of(), mode="never", epochs=3), first)
    assert same_weights(after_a_night(log_of(), mode="restart"), after_a_night(other, mode="restart"))
    assert not same_weights(after_a_night(log_of()), after_a_night(other))
    night = after_a_night(log_of(), mode="restart")["steps"]
    assert after_a_night(log_of(), epochs=3)["steps"] == first["steps"] + 3 * night


@pytest.mark.parametrize(
    ("variant", "setting"),
    [
        *(
            (variant, {name: 0.45})
            for variant in MODELS
            for name in ("input_dropout", "hidden_dropout", "alpha")
        ),
        *((variant, {name: 9}) for variant in MODELS for name in ("batch_size", "negatives", "units")),
        *(("bpr-max", {name: 0.45}) for name in ("learning_rate", "momentum", "regularisation")),
        ("one-hot", {"input_dropout": 0.45}),
        ("cross-entropy", {"logq": 0}),
        ("narm", {"others": {"seed": 1}}),
    ],
    ids=str,
)
def test_every_setting_acts(variant, setting):
    items = [fitted(variant, **changes).weights()["items"][0] for changes in ({}, setting)]
    assert not np.array_equal(*items)


def test_gru4rec_starts_from_glorot_uniform_weights_and_zero_biases():
    _, weights, _ = trainer_of("bpr-max", walks(10), items=500, units=100)
    gates = torch.cat([weights.layers[name] for name in ("input", "gates", "candidate")], 1).chunk(6, 1)
    for matrix in [weights.items[:, :-1], *gates]:
        limit = (6 / sum(matrix.shape)) ** 0.5
        assert matrix.abs().max() == pytest.approx(limit, rel=0.01)
        assert matrix.std() == pytest.approx(limit / 3**0.5, rel=0.03)
    assert not weights.items[:, -1].any()
    assert not weights.layers["bias"].any()


def test_each_loss_brings_defaults_that_the_logged_settings_spell_out():
    settings = settings_of("cross-entropy", alpha=0.1)
    assert (settings.algorithm.logq, settings.algorithm.alpha) == (1, 0.1)
    assert settings_of("bpr-max").algorithm.logq == 0
    assert Settings.model_validate_json(settings.model_dump_json()) == settings
    with pytest.raises(InputError, match="cross-entropy only"):
        settings_of("bpr-max", logq=1)


@pytest.mark.parametrize("variant", VARIANTS)
def test_divergence_stops_training_and_leaves_nothing_to_answer_with(variant):
    model = build(variant, learning_rate=1e6)
    with pytest.raises(RecloopError, match=r"diverged in epoch 1 of night 0.*algorithm\.learning_rate"):
        model.fit(log_of())
    with pytest.raises(RecloopError, match="not been trained"):
        ask(model, walks(1))


@pytest.mark.parametrize("allocate", [torch.empty, np.empty])
def test_lack_of_memory_is_explained(allocate, monkeypatch):
    monkeypatch.setattr(Trainer, "_steps", lambda *_: allocate(2**50))
    with pytest.raises(RecloopError, match=r"out of memory.*algorithm\.batch_size"):
        fitted("narm")


def test_weights_of_another_catalogue_are_refused():
    with pytest.raises(DamagedLogError, match="another model or catalogue"):
        build("narm").restore(catalogue_of(ITEMS + 1), fitted("narm").weights())


def test_progress_gives_the_loss_and_the_time_left_and_changes_nothing(monkeypatch):
    monkeypatch.setattr(trainer_module, "MOST_STEPS_AT_ONCE", 1)
    lines, unwatched = [], fitted("sasrec", epochs=2).weights()
    monkeypatch.setattr(model_module, "SECONDS_PER_REPORT", 0)
    model = build("sasrec", notify=lines.append, epochs=2)
    model.fit(log_of())
    assert all(re.fullmatch(r"epoch [12]/2, \d+%, loss \d+\.\d+, \d+ s left", line) for line in lines)
    assert len(lines) == unwatched["steps"]
    assert same_weights(model.weights(), unwatched)


def test_a_night_may_lack_some_items_or_any_plays():
    model = fitted("cross-entropy")
    model.update(TrainingLog(catalogue_of(ITEMS), [Ragged.of([[1, 2, 3]])], 1))
    model.update(TrainingLog(catalogue_of(ITEMS), [], 2))
    assert np.isfinite(model.weights()["items"]).all()


@pytest.mark.parametrize(
    ("others", "targets"),
    [
        ({}, [63, 123]),
        ({"listening.share": 0.5, "retraining.real": False}, [30, 60]),
        ({"retraining.window": 4}, [63, 83]),
        ({"retraining.mode": "never"}, []),
    ],
)
def test_the_estimate_counts_each_nights_plays(others, targets):
    assert nightly_targets(settings_of("narm", others), Ragged.of([[1, 2], [3, 4, 5]]), rounds=7) == targets


@pytest.mark.parametrize("sessions", [walks(100), Ragged.of([[0], [1]])])
def test_the_estimate_names_a_duration_and_what_shortens_it(sessions):
    real = RealSessions(None, sessions, None, None)
    estimate = neural.estimate(settings_of("narm"), Dataset(catalogue_of(ITEMS), real, real), rounds=30)
    assert estimate.seconds > 0
    assert re.match(r"narm will take about \d+ .* listening\.share", estimate.message)
