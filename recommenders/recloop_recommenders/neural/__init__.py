"""GRU4Rec, NARM and SASRec. Importing this package imports torch."""

from recloop_recommenders.neural.duration import Estimate, estimate
from recloop_recommenders.neural.model import NeuralRecommender

__all__ = ["Estimate", "NeuralRecommender", "estimate"]
