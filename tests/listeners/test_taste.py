"""The chain, its fitting, and the choice that goes by it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from examples.favourite_artists import FavouriteArtists
from recloop_listeners.choice_models import ByTaste
from recloop_listeners.contract import TasteContract
from recloop_listeners.taste.calibration import calibrate
from recloop_listeners.taste.chain import Chain
from recloop_listeners.taste.plugin import CheckedTaste
from recloop_listeners.taste.protocol import TasteLog
from recloop_recommenders.context import ChoiceContext, Context, Past
from recloop_recommenders.contract import catalogue_of, made_up_context, made_up_past
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.data.taste_report import ChainParameters
from recloop_schemas.errors import RecloopError
from recloop_schemas.settings.choice_models import TasteChoiceSettings
from recloop_schemas.settings.taste import ChainSettings
from tests.reference import taste as plain

PARAMETERS = ChainParameters(memory=6, recency=0.6, succession=0.4, popularity=0.8, repeat_odds=1.5)


class TestChain(TasteContract):
    def make(self):
        return Chain(PARAMETERS)


class TestTheExample(TasteContract):
    def make(self):
        return FavouriteArtists()


@given(st.lists(st.lists(st.integers(0, 11), max_size=14), min_size=1, max_size=5), st.integers(0, 99))
def test_chances_add_up_to_1_and_they_and_the_draws_are_those_of_the_plain_chain(histories, key):
    log, items = TasteLog.of(catalogue_of(12), Ragged.of(histories)), list(range(12))
    (chain := Chain(PARAMETERS)).fit(log)
    reference = plain.Chain(
        PARAMETERS.model_dump(), dict(enumerate(histories)), [n // 4 for n in items], log.plays, items
    )
    context = Context(Past(log.catalogue, log.histories), Ragged.empty(1), np.uint64([key]), np.int32([0]))

    chances, expected = (
        chain.appeal(np.int32([items]), context)[0],
        reference.probabilities(0, histories[0], items),
    )

    assert chances.sum() == pytest.approx(1)
    assert chances.tolist() == pytest.approx([expected[item] for item in items])
    assert chain.draw(np.int32([20]), context).tolist() == [reference.draw(0, histories[0], items, key, 20)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "known",
    [
        {"recency": 0.4, "succession": 0.7, "popularity": 0.5},
        {"recency": 1.2, "succession": 0.2, "popularity": 1.2},
    ],
)
def test_known_parameters_are_recovered(known):
    """The plain chain adds each person's last quarter to a log of skewed, random plays."""
    random, items = np.random.default_rng(0), list(range(400))
    appeal = random.lognormal(0, 1.2, len(items))
    earlier = dict(enumerate(random.choice(items, (200, 90), p=appeal / appeal.sum()).tolist()))
    parameters = known | {"memory": 1000, "repeat_odds": 1}
    chain = plain.Chain(
        parameters, earlier, items, np.bincount(np.ravel(list(earlier.values())), minlength=400), items
    )
    whole = [past + chain.draw(person, past, items, person, 30) for person, past in earlier.items()]

    found = calibrate(ChainSettings(), TasteLog.of(catalogue_of(400, per_artist=1), Ragged.of(whole)))

    assert {name: getattr(found, name) for name in known} == pytest.approx(known, abs=0.1)
    assert found.repeat_odds == pytest.approx(1, abs=0.1)


def test_what_is_set_is_not_fitted_and_a_thin_log_gets_usual_values():
    found = calibrate(ChainSettings(recency=2), TasteLog.of(catalogue_of(9), Ragged.of([[1, 2, 1], [3]])))
    assert (found.recency, found.succession, found.calibrated) == (2, 0.5, False)


def first_choices(appeal, **settings):
    rows = 20_000
    playlists, keys = np.tile(np.int32([5, 6, 7]), (rows, 1)), np.arange(rows, dtype=np.uint64)
    context = ChoiceContext(made_up_past(), Ragged.empty(rows), keys, None, np.tile(appeal, (rows, 1)))
    return ByTaste(TasteChoiceSettings(**settings)).choose(playlists, np.ones(rows, np.int32), keys, context)


def test_the_odds_of_a_play_are_attention_times_appeal_against_ones_own_music():
    odds = np.array([1 * 4**0.5, 0, 0.5 * 9**0.5])
    assert first_choices([4.0, 0, 9], sensitivity=0.5, own_music=2).mean(axis=0) == pytest.approx(
        odds / (odds.sum() + 2), abs=0.01
    )
    assert not first_choices([0.0, 0, 0]).any()


def test_with_no_sensitivity_the_choice_is_by_rank_alone():
    chosen = first_choices([1e-9, 0, 500], sensitivity=0, own_music=0)
    assert np.array_equal(chosen, first_choices([1.0, 1, 1], sensitivity=0, own_music=0))
    attention = 1 / np.log2([2, 3, 4])
    assert chosen.mean(axis=0) == pytest.approx(attention / attention.sum(), abs=0.01)


@pytest.mark.parametrize(
    ("plays", "message"),
    [
        ([[1]], "as many plays"),
        ([[1, 99]], "unknown item 99"),
        ("no", "item numbers"),
        (np.ones((1, 2)), "item numbers"),
    ],
)
def test_a_wrong_draw_never_reaches_the_log(plays, message):
    taste = CheckedTaste(
        type("Wrong", (), {"draw": lambda *_: plays, "appeal": lambda *_: [[-1.0]]})(), "wrong"
    )
    context = made_up_context(made_up_past()).span(slice(0, 1))
    with pytest.raises(RecloopError, match=message):
        taste.draw(np.int32([2]), context)
    with pytest.raises(RecloopError, match="from 0 up"):
        taste.appeal(np.int32([[1]]), context)
