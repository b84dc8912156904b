"""The SQL metrics against worked examples, and against plain Python on random logs."""

import math
from collections import Counter
from itertools import combinations
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recloop
from recloop_analytics.collection import Collection
from recloop_analytics.measures import MEASURES
from tests.analytics.handmade import write_run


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
    assert whole[1]["entropy"] == pytest.approx(math.log(4))
    assert (first[2]["coverage"], whole[2]["coverage"]) == (1, 3)
    nothing = {name: value for name, value in whole[3].items() if value is not None}
    assert nothing == {"iteration": 3} | dict.fromkeys(
        ["coverage", "fill_rate", "precision", "recall", "f1", "overlap"], 0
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
    queries = ["metrics", f"probe_metrics({length})", "listen_metrics", "exposure_by('genre')"]
    whole, cut, listening, genres = rows(
        write_run(tmp_path_factory.mktemp("run"), **log), *map("from {}".format, queries)
    )
    plain = Plain(log)
    iterations = range(len(log["probes"]))
    assert whole == [pytest.approx(plain.probe(n, 5) | plain.accuracy(n)) for n in iterations]
    assert cut == [pytest.approx(plain.probe(n, min(length, 5))) for n in iterations]
    assert listening == [pytest.approx(plain.listening(n)) for n in iterations[1:]]
    assert {(row["iteration"], row["value"]): row["exposure_share"] for row in genres} == pytest.approx(
        plain.genres()
    )


def ratio(part, whole):
    return part / whole if whole else None


def gini(counts):
    return ratio(sum(abs(a - b) for a in counts for b in counts), 2 * len(counts) * sum(counts))


class Plain:
    def __init__(self, log):
        self.log, self.settings = log, log["settings"]
        self.plays = Counter(item for session in log["train"] for item in session)

    def spread(self, items):
        counts, artists = Counter(items), self.log["columns"]["artist_id"]
        by_artist = [sum(artists[item] == artist for item in items) for artist in set(artists) - {None}]
        above = {item: sum(n > self.plays[item] for n in self.plays.values()) for item in self.plays}
        shares = [count / len(items) for count in counts.values()]
        return {
            "gini": gini([counts[item] for item in self.plays]),
            "coverage": len(counts),
            "artist_gini": gini(by_artist),
            "artist_coverage": sum(map(bool, by_artist)) if by_artist else None,
            "entropy": -sum(share * math.log(share) for share in shares) if items else None,
            "long_tail_share": ratio(sum(5 * above[item] >= len(self.plays) for item in items), len(items)),
        }

    def popularity(self, items):
        return ratio(sum(self.plays[item] for item in items), len(items))

    def probe(self, iteration, length):
        playlists = [playlist[:length] for playlist in self.log["probes"][iteration]]
        items = [item for playlist in playlists for item in playlist]
        pairs = zip(playlists, self.log["seeds"], strict=True)
        means = [(self.popularity(playlist), self.popularity(seed)) for playlist, seed in pairs if playlist]
        shared = [len(set(a) & set(b)) / length for a, b in combinations(playlists, 2)]
        return self.spread(items) | {
            "iteration": iteration,
            "popularity": ratio(sum(own for own, _ in means), len(means)),
            "popularity_rel": ratio(sum(own - seed for own, seed in means), len(means)),
            "fill_rate": len(items) / length / len(playlists),
            "overlap": ratio(sum(shared), len(shared)),
        }

    def accuracy(self, iteration):
        laters = [session[start:] for session in self.log["test"] for start in range(1, len(session))]
        if not laters:
            return dict.fromkeys(["precision", "recall", "f1"])
        relevant = list if self.settings["accuracy"]["recall"] == "plays" else set
        pairs = zip(self.log["answers"][iteration], laters, strict=True)
        scores = [(len(set(answer[:3]) & set(later)), len(relevant(later))) for answer, later in pairs]
        precision, recall = mean(hits / 3 for hits, _ in scores), mean(hits / n for hits, n in scores)
        return {
            "precision": precision,
            "recall": recall,
            "f1": ratio(2 * precision * recall, precision + recall) or 0,
        }

    def listening(self, iteration):
        every, growing = self.settings["retraining.every"], self.settings["listening.sessions"] == "growing"
        sessions, items, organic = Counter(), [], 0
        for number, heard in enumerate(self.log["rounds"][: iteration * every]):
            today = number >= (iteration - 1) * every
            for listener, seed, carried, listens, positions in heard:
                if growing or today:
                    sessions[listener, growing or number] += len(listens if carried else seed + listens)
                if today:
                    items, organic = items + listens, organic + len(positions)
        return {f"listen_{name}": value for name, value in self.spread(items).items()} | {
            "iteration": iteration,
            "listen_count": len(items),
            "listen_popularity": self.popularity(items),
            "organic_share": ratio(organic, len(items)),
            "session_length": ratio(sessions.total(), len(+sessions)),
        }

    def genres(self):
        genres = [(attributes or {}).get("genre") for attributes in self.log["columns"]["attributes"]]
        shown = [
            Counter(genres[item] for playlist in probe for item in playlist) for probe in self.log["probes"]
        ]
        return {
            (n, genre): ratio(slots[genre], slots.total())
            for n, slots in enumerate(shown)
            for genre in genres
        }
