"""A model from a library: matrix factorisation by ALS, from `implicit` (pip install implicit).

recloop run plays.tsv --algorithm examples/implicit_als.py:Als --out runs/als
"""

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits


class Als:
    """Each session is one of the library's users, and a query is folded in as a new one."""

    def __init__(self, factors=32, iterations=10, alpha=20.0):
        self.options = {"factors": factors, "iterations": iterations, "alpha": alpha}

    def fit(self, log):
        with threadpool_limits(1, "blas"):  # implicit has threads of its own.
            self.als = AlternatingLeastSquares(**self.options, random_state=log.seed)
            self.als.fit(log.matrix(), show_progress=False)

    def recommend(self, queries, length):
        plays, items = queries.sessions, len(self.als.item_factors)
        counts = np.ones(len(plays.values), np.float32)
        asked = csr_matrix((counts, plays.values, plays.offsets), shape=(len(plays), items), copy=True)
        asked.sum_duplicates()
        with threadpool_limits(1, "blas"):
            return self.als.recommend(  # the pair (items, scores)
                np.arange(len(plays)),
                asked,
                N=min(length, items),
                filter_already_liked_items=False,
                recalculate_user=True,
            )

    # With these two, `resume` starts from the latest night's factors, and does not train again.
    def weights(self):
        return {"item_factors": self.als.item_factors}

    def restore(self, catalogue, weights):
        with threadpool_limits(1, "blas"):
            self.als = AlternatingLeastSquares(**self.options)
        self.als.item_factors = weights["item_factors"]
