"""GRU4Rec, NARM and SASRec. Importing this package imports torch."""

from recloop_recommenders.algorithms.neural.duration import DurationEstimate, estimate
from recloop_recommenders.algorithms.neural.model import NeuralRecommender

__all__ = ["DurationEstimate", "NeuralRecommender", "estimate"]
