"""Every built-in part, and each example plug-in, passes the tests that are shipped for plug-in authors."""

import numpy as np
import pytest

from recloop.configure import configure
from recloop_listeners.protocol import build_choice
from recloop_recommenders.contract import ChoiceContract, RecommenderContract, RerankerContract
from recloop_recommenders.registry import build_recommender, build_reranker

ALS = {"name": "examples.implicit_als:Als", "options": {"factors": 4, "iterations": 2}}


class TestAlgorithms(RecommenderContract):
    @pytest.fixture(
        autouse=True, params=["sknn", "cagh", "sr", "popular", "random", "examples.next_item:NextItem", ALS]
    )
    def _settings(self, request):
        self.settings = configure(None, {"algorithm": request.param}).settings

    def make(self):
        return build_recommender(self.settings)


class TestRerankers(RerankerContract):
    GROUP = {"name": "group", "attribute": "artist_id", "values": "a1"}  # noqa: RUF012

    @pytest.fixture(
        autouse=True,
        params=["exposure", "consumption", "artist-cap", "explore", GROUP, "examples.xquad:XQuad"],
        ids=str,
    )
    def _settings(self, request):
        self.settings = configure(None, {"rerank": request.param}).settings

    def make(self):
        return build_reranker(self.settings)


class TestChoiceModels(ChoiceContract):
    @pytest.fixture(
        autouse=True, params=["uniform", "top", "decay", "cascade", "tests.kafka.plugins:Unheard"]
    )
    def _settings(self, request):
        self.settings = configure(None, {"choice": request.param}).settings

    def make(self):
        return build_choice(self.settings.choice)


class Tiring:
    """Keeps a count of its calls, which shows only after several."""

    calls = 0

    def _tired(self):
        self.calls += 1
        return self.calls > 7

    def fit(self, log):
        pass

    def recommend(self, queries, length):
        return [[int(self._tired())]] * len(queries)

    def rerank(self, pool, length, context):
        return pool[:, : length - self._tired()]

    def choose(self, playlists, slots, keys):
        return (np.arange(playlists.shape[1]) < slots[:, None] - self._tired()) & (playlists >= 0)


class Forgetful(Tiring):
    def fit(self, log):
        self.calls = 9

    def weights(self):
        return {}

    def restore(self, catalogue, weights):
        pass


@pytest.mark.parametrize(
    ("contract", "plugin", "test"),
    [
        (RecommenderContract, Tiring, "test_an_answer_does_not_depend_on_what_was_asked_before"),
        (RerankerContract, Tiring, "test_a_playlist_does_not_depend_on_what_was_asked_before"),
        (ChoiceContract, Tiring, "test_listens_do_not_depend_on_what_was_asked_before"),
        (RecommenderContract, Forgetful, "test_a_model_restored_from_its_weights_goes_on_as_the_original"),
    ],
)
def test_the_contracts_catch_what_would_break_resume(contract, plugin, test):
    tests = contract()
    tests.make = plugin
    with pytest.raises(AssertionError, match=r"resumed run|must hold all"):
        getattr(tests, test)()
