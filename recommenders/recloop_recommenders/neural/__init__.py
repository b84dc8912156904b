"""GRU4Rec, NARM and SASRec. Importing this package imports torch."""

from recloop_recommenders.neural.duration import Estimate, estimate
from recloop_recommenders.neural.model import NeuralRecommender
from recloop_recommenders.protocol import Notify
from recloop_schemas.settings import Settings

__all__ = ["Estimate", "NeuralRecommender", "build", "estimate"]


def build(settings: Settings, notify: Notify) -> NeuralRecommender:
    """The untrained model that `settings.algorithm` names."""
    return NeuralRecommender(settings, notify)
