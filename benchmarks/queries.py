"""SKNN's multi-item queries against wsknn's, and the latency of single requests to `recloop serve`.

    pip install wsknn; python -m benchmarks.queries TRAIN TEST

Exits 1 unless we are 20 times as fast, and nine requests in ten take under 5 ms.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import wsknn

import recloop
from benchmarks.measuring import RECLOOP, server
from recloop_ingest.load import load
from recloop_recommenders.algorithms.sknn import Sknn
from recloop_recommenders.draws import tie_seeds
from recloop_recommenders.evaluation import prefixes
from recloop_recommenders.protocol import Queries, TrainingLog
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.data.dataset import Dataset
from recloop_schemas.settings.algorithms import SknnSettings

QUERIES, LENGTH, SETTINGS = 3000, 20, SknnSettings()


def ours(dataset: Dataset, queries: Ragged) -> float:
    model = Sknn(SETTINGS)
    model.fit(TrainingLog(dataset.catalogue, [dataset.train.plays]))
    model.recommend(Queries(queries.span(0, 1), tie_seeds(0, queries.span(0, 1))), LENGTH)
    began = time.process_time()
    model.recommend(Queries(queries, tie_seeds(0, queries)), LENGTH)
    return (time.process_time() - began) / len(queries)


def peers(dataset: Dataset, queries: Ragged) -> float:
    sessions = {n: [plays, [n] * len(plays)] for n, plays in enumerate(dataset.train.plays.tolist())}
    items: dict[int, list[list[int]]] = {}
    for n, (plays, _) in sessions.items():
        for item in set(plays):
            for column in items.setdefault(item, [[], []]):
                column.append(n)
    model = wsknn.fit(sessions, items, LENGTH, SETTINGS.k, "recent", SETTINGS.m)
    began = time.process_time()
    for query in queries.tolist():
        model.recommend([query, list(range(len(query)))])
    return (time.process_time() - began) / len(queries)


def latencies(train: str, test: str, queries: list[list[str]]) -> list[float]:
    seconds = []
    with TemporaryDirectory() as scratch:
        recloop.run(train, Path(scratch, "run"), test=test, quiet=True)
        with (
            server(*RECLOOP, "serve", Path(scratch, "run")) as address,
            httpx.Client(trust_env=False) as client,
        ):
            for query in queries:
                began = time.perf_counter()
                client.post(f"http://{address}/playlists", json={"query": [query]}).raise_for_status()
                seconds.append(time.perf_counter() - began)
    return seconds


def main(train: str, test: str) -> bool:
    dataset, _ = load(train, test)
    session, lengths = prefixes(dataset.test.plays)
    picked = np.random.default_rng(0).choice(np.flatnonzero(lengths > 1), QUERIES)
    queries = dataset.test.plays.take(session[picked], lengths[picked])
    we, they = ours(dataset, queries), peers(dataset, queries)
    print(f"CPU time a query: recloop {we * 1e6:.1f} µs, wsknn {they * 1e6:.0f} µs, ratio {they / we:.0f}")
    ids = dataset.catalogue.table["item_id"].to_pylist()
    median, p90 = np.percentile(
        latencies(train, test, [[ids[n] for n in q] for q in queries.tolist()]), [50, 90]
    )
    print(f"recloop serve, after night 10: median {median * 1e3:.1f} ms, p90 {p90 * 1e3:.1f} ms")
    return they >= 20 * we and p90 < 0.005


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
