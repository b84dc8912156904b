"""The SQL metrics against worked examples, and against plain Python on random logs."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recloop
from recloop_analytics.collection import Collection
from recloop_analytics.measures import MEASURES
from tests.analytics.handmade import write_run
from tests.reference.metrics import Plain


def rows(run, *queries):
    with Collection.open(run).database() as database:
        return [database.table(query).to_pylist() for query in queries]


def test_worked_examples(tmp_path):
    probes = [[[0, 1], [0, 1]], [[0, 1], [2, 3]], [[0, 1], [0, 2]], [[], []]]
    answers = [[[1], []]] * 3 + [[[], []]]
    run = write_run(tmp_path, [[0, 1], [2, 3]], probes, test=[[0, 1], [2, 3]], answers=answers)
    whole, first = rows(run, "from metrics", "from probe_metrics(1)")
    assert whole[0]["gini"] == 0.5
    assert whole[0]["recall"] == 0.5
    assert [whole[0][name] for name in ("hit_rate", "mrr", "ndcg")] == [0.5] * 3
    assert whole[1]["rank_gini"] == pytest.approx((1 - 1 / math.log2(3)) / (1 + 1 / math.log2(3)) / 2)
    assert whole[1]["entropy"] == pytest.approx(math.log(4))
    assert (first[2]["coverage"], whole[2]["coverage"]) == (1, 3)
    nothing = {name: value for name, value in whole[3].items() if value is not None}
    assert nothing == {"iteration": 3, "ranking_kept": 1} | dict.fromkeys(
        ["coverage", "fill_rate", "precision", "recall", "f1", "overlap", "hit_rate", "mrr", "ndcg"], 0
    )


def test_every_metric_has_a_measure(story):
    (columns,) = rows(story, "from metrics join listen_metrics using (iteration)")
    assert list(columns[0]) == ["iteration", *MEASURES]


def test_an_attribute_that_no_item_has_is_refused(story):
    with pytest.raises(recloop.InputError, match="no item has the attribute gnere"):
        recloop.sql(story, "from exposure_by('gnere')")


@st.composite
def logs(draw):
    count, listeners, every = draw(st.integers(2, 11)), draw(st.integers(1, 5)), draw(st.integers(1, 2))
    rounds, item = draw(st.integers(every, 5)), st.integers(0, count - 1)

    def some(element, size):
        return draw(st.lists(element, min_size=size, max_size=size))

    def heard(listener):
        listens = draw(st.lists(item, max_size=4))
        organic = [position + 1 for position in range(len(listens)) if draw(st.booleans())]
        return listener, draw(seed), draw(st.booleans()), listens, organic

    playlist, seed = st.lists(item, max_size=5, unique=True), st.lists(item, min_size=1, max_size=3)
    train = some(st.lists(item, min_size=1, max_size=6), listeners)
    train[0] += range(count)
    test = draw(st.lists(st.lists(item, min_size=2, max_size=5), max_size=3))
    taking_part = st.sets(st.integers(0, listeners - 1), min_size=1)
    return {
        "train": train,
        "test": test,
        "seeds": some(seed, listeners),
        "probes": [some(playlist, listeners) for _ in range(rounds // every + 1)],
        "answers": [some(playlist, sum(len(s) - 1 for s in test)) for _ in range(rounds // every + 1)],
        "rounds": [[heard(listener) for listener in sorted(draw(taking_part))] for _ in range(rounds)],
        "columns": {
            "artist_id": some(st.sampled_from([None, "x", "y", "z"]), count),
            "attributes": [{"genre": "rock"}, *some(st.sampled_from([None, {"genre": "pop"}]), count - 1)],
        },
        "settings": {
            "playlist.length": 5,
            "retraining.every": every,
            "listening.sessions": draw(st.sampled_from(["new", "growing"])),
            "accuracy": {
                "queries": "prefixes",
                "length": 3,
                "recall": draw(st.sampled_from(["distinct", "plays"])),
            },
        },
    }


@settings(max_examples=12)
@given(logs(), st.integers(1, 7))
def test_sql_equals_plain_python(tmp_path_factory, log, length):
    queries = [
        "metrics",
        f"probe_metrics({length})",
        "listen_metrics",
        "exposure_by('genre')",
        "real_metrics",
    ]
    whole, cut, listening, genres, (real,) = rows(
        write_run(tmp_path_factory.mktemp("run"), **log), *map("from {}".format, queries)
    )
    plain = Plain(log)
    iterations = range(len(log["probes"]))
    assert whole == [
        pytest.approx(plain.probe(n, 5) | plain.accuracy(n) | {"ranking_kept": 1}) for n in iterations
    ]
    assert cut == [pytest.approx(plain.probe(n, min(length, 5))) for n in iterations]
    assert real == pytest.approx(plain.real())
    assert listening == [pytest.approx(plain.listening(n), abs=1e-8) for n in iterations[1:]]
    assert {(row["iteration"], row["value"]): row["exposure_share"] for row in genres} == pytest.approx(
        plain.genres()
    )
