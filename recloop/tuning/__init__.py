"""Search an algorithm's settings on a validation split of the training sessions."""

from recloop.tuning.search import tune

__all__ = ["tune"]
