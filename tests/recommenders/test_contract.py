"""Every built-in part, and the example plug-in, passes the tests that are shipped for plug-in authors."""

import pytest

from recloop.configure import configure
from recloop_recommenders.contract import ChoiceContract, RecommenderContract, RerankerContract
from recloop_recommenders.registry import build_choice, build_recommender, build_reranker


class TestAlgorithms(RecommenderContract):
    @pytest.fixture(
        autouse=True, params=["sknn", "cagh", "sr", "popular", "random", "examples.next_item:NextItem"]
    )
    def _settings(self, request):
        self.settings = configure(None, {"algorithm": request.param}).settings

    def make(self):
        return build_recommender(self.settings)


class TestRerankers(RerankerContract):
    GROUP = {"name": "group", "attribute": "artist_id", "values": "a1"}  # noqa: RUF012

    @pytest.fixture(autouse=True, params=["exposure", "consumption", "artist-cap", "explore", GROUP], ids=str)
    def _settings(self, request):
        self.settings = configure(None, {"rerank": request.param}).settings

    def make(self):
        return build_reranker(self.settings.rerank)


class TestChoiceModels(ChoiceContract):
    @pytest.fixture(autouse=True, params=["uniform", "top", "decay", "cascade"])
    def _settings(self, request):
        self.settings = configure(None, {"choice": request.param}).settings

    def make(self):
        return build_choice(self.settings.choice)
