"""The method, written as plainly as possible and sharing no code with recloop. Slow on purpose."""

import math
from collections import Counter
from statistics import mean

from tests.reference import chance, models
from tests.reference.metrics import ranking_kept

PAPER = {
    "seed": 0,
    "algorithm.name": "sknn",
    "rerank.name": "none",
    "choice.name": "uniform",
    "seeds.first": "session",
    "seeds.later": "redraw",
    "seeds.length": 1,
    "playlist.length": 30,
    "playlist.exclude_seed": False,
    "playlist.padding": "none",
    "listening.listens": 10,
    "listening.share": 1,
    "listening.sessions": "new",
    "listening.adoption": 1,
    "listening.organic_own": 0.5,
    "listening.feedback": True,
    "probe.seeds": "first",
    "retraining.every": 3,
    "retraining.mode": "continue",
    "retraining.window": None,
    "retraining.real": True,
    "accuracy.queries": "first-item",
    "accuracy.sessions": None,
    "accuracy.recall": "distinct",
}
RELEASED = PAPER | {
    "seeds.first": "catalogue",
    "seeds.later": "last-played",
    "choice.name": "top",
    "listening.sessions": "growing",
    "probe.seeds": "last-played",
    "accuracy.queries": "prefixes",
    "accuracy.sessions": 99,
    "accuracy.recall": "plays",
}


def sessions_of(frame):
    """{session id: item ids}, ordered by (time of last play, id as text)."""
    plays = {}
    for row in sorted(frame.itertuples(), key=lambda row: row.Time):
        plays.setdefault(str(row.SessionId), []).append((row.Time, str(row.ItemId)))
    order = sorted(plays, key=lambda session: (plays[session][-1][0], session))
    return {session: [item for _, item in plays[session]] for session in order}


def gini(counts):
    n = len(counts)
    return sum((2 * i - n - 1) * x for i, x in enumerate(sorted(counts), 1)) / (n * sum(counts))


class Simulation:
    """After `run`, `views` has the rows that recloop's should have, and `metrics` a dict per iteration."""

    def __init__(self, train, test, settings):
        self.s = (RELEASED if settings.get("protocol") == "released" else PAPER) | settings
        self.ids = sorted(set(train.ItemId.astype(str)))
        number = {item: n for n, item in enumerate(self.ids)}
        artist_of = dict(zip(train.ItemId.astype(str), train.ArtistId, strict=True))
        self.artists = [artist_of[item] for item in self.ids]
        real = sessions_of(train)
        self.names, self.real = list(real), [[number[item] for item in plays] for plays in real.values()]
        self.all_plays = [item for session in self.real for item in session]
        self.plays = Counter(self.all_plays)
        known = {name: [number[i] for i in plays if i in number] for name, plays in sessions_of(test).items()}
        self.test = [(name, plays) for name, plays in known.items() if len(plays) > 1][
            : self.s["accuracy.sessions"]
        ]
        self.log = []  # (round, listener, plays)
        self.played = [[] for _ in self.real]
        self.exposure = Counter()
        self.views = {"seeds": [], "recommendations": [], "listens": [], "probes": [], "answers": []}
        self.metrics = []

    def run(self, rounds):
        self.train(self.real)
        self.measure(0)
        for number in range(1, rounds + 1):
            self.round(number)
            if number % self.s["retraining.every"] == 0:
                if self.s["retraining.mode"] != "never":
                    self.train(self.real * self.s["retraining.real"] + self.simulated_sessions(number))
                self.measure(number // self.s["retraining.every"])
        return self

    def round(self, number):
        everyone = range(len(self.real))
        by_lot = sorted(everyone, key=lambda listener: self.key(chance.SHARE, number, listener))
        shown = Counter()
        for listener in sorted(by_lot[: max(1, round(self.s["listening.share"] * len(everyone)))]):
            seed, carried = self.seed(listener, number, self.s["seeds.later"] == "last-played")
            playlist = self.playlist(seed, self.key(chance.PLAYLIST, number, listener), self.played[listener])
            listens = self.listen(playlist, listener, number)
            plays = ([] if carried else seed) + [item for item, _ in listens]
            self.log.append((number, listener, plays))
            self.played[listener] += plays
            shown.update(playlist)
            who = number, self.names[listener]
            self.views["seeds"] += [(*who, *row) for row in self.numbered(seed)]
            self.views["recommendations"] += [(*who, *row) for row in self.numbered(playlist)]
            self.views["listens"] += [
                (*who, n, self.ids[item], source) for n, (item, source) in enumerate(listens, 1)
            ]
        self.exposure = shown

    def simulated_sessions(self, now):
        log = [
            entry for entry in self.log if entry[0] > now - (self.s["retraining.window"] or now) and entry[2]
        ]
        if self.s["listening.sessions"] == "new":
            return [plays for _, _, plays in log]
        grown = {}
        for _, listener, plays in log:
            grown[listener] = grown.pop(listener, []) + plays
        return list(grown.values())

    def train(self, sessions):
        name = self.s["algorithm.name"]
        options = {key.split(".")[1]: value for key, value in self.s.items() if key.startswith("algorithm.")}
        del options["name"]
        self.models = {"popular": models.popular(sessions, self.artists)}
        if name != "random":
            self.models[name] = getattr(models, name)(sessions, self.artists, **options)
        self.rankings = {}

    def seed(self, listener, number, carries):
        length, session = self.s["seeds.length"], self.real[listener]
        if carries and self.played[listener]:
            return self.played[listener][-length:], True
        key = self.key(chance.SEED, 1 if carries else number, listener)
        if self.s["seeds.first"] == "catalogue":
            return [chance.below(key, n, len(self.ids)) for n in range(length)], False
        if self.s["seeds.first"] == "most-played":
            return chance.best(Counter(session), key, length), False
        start = chance.below(key, 0, max(1, len(session) - length + 1))
        return session[start : start + length], False

    def ranking(self, name, query, key):
        if name == "random":
            order, draw = {}, 0
            while len(order) < min(len(self.ids), 100):
                order[chance.below(key, draw, len(self.ids))], draw = None, draw + 1
            items = list(order)
        else:
            if (name, *query) not in self.rankings:
                self.rankings[name, *query] = chance.best(
                    self.models[name](query), self.key(chance.TIES, 0, *query), None
                )
            items = self.rankings[name, *query]
        return [item for item in items if not (self.s["playlist.exclude_seed"] and item in query)]

    def playlist(self, query, key, played):
        length, rerank = self.s["playlist.length"], self.s["rerank.name"]
        pool = self.ranking(self.s["algorithm.name"], query, key)[: length + 30]
        penalty = {
            "exposure": lambda item: 10 * math.log(self.exposure[item]) if self.exposure[item] else 0,
            "consumption": lambda item: 10 * played.count(item),
            "group": lambda item: 10 * (str(self.artists[item]) in self.s["rerank.values"]),
        }.get(rerank, lambda item: 0)
        pool = [item for _, item in sorted(enumerate(pool), key=lambda pair: pair[0] + penalty(pair[1]))]
        if rerank == "artist-cap":
            by = [self.artists[item] for item in pool]
            pool = [item for n, item in enumerate(pool) if by[:n].count(by[n]) < 2]
        playlist = pool[:length]
        if self.s["playlist.padding"] != "none":
            playlist += [
                item for item in self.ranking(self.s["playlist.padding"], query, key) if item not in playlist
            ]
        return playlist[:length]

    def listen(self, playlist, listener, number):
        key, slots = self.key(chance.ORGANIC, number, listener), []
        for slot in range(self.s["listening.listens"]):
            own = chance.uniform(key, 3 * slot + 1) < self.s["listening.organic_own"]
            source = self.real[listener] if own else self.all_plays
            organic = chance.uniform(key, 3 * slot) >= self.s["listening.adoption"]
            slots.append(source[chance.below(key, 3 * slot + 2, len(source))] if organic else None)
        key, wanted, chosen = self.key(chance.CHOICE, number, listener), slots.count(None), []
        for n, item in enumerate(playlist):
            lot = 0 if self.s["choice.name"] == "top" else chance.below(key, n, len(playlist) - n)
            if lot < wanted - len(chosen):
                chosen.append(item)
        if not self.s["listening.feedback"]:
            key, own = self.key(chance.NO_FEEDBACK, number, listener), self.real[listener]
            for slot in [n for n, item in enumerate(slots) if item is None][: len(chosen)]:
                slots[slot] = own[chance.below(key, 3 * slot + 2, len(own))]
            chosen = []
        return [
            (chosen.pop(0), "recommended") if item is None else (item, "organic")
            for item in slots
            if item is not None or chosen
        ]

    def measure(self, iteration):
        probes, kept, length = [], [], self.s["playlist.length"]
        for listener, name in enumerate(self.names):
            seed, _ = self.seed(listener, 1, self.s["probe.seeds"] == "last-played")
            playlist = self.playlist(seed, self.key(chance.PROBE, 0, listener), self.played[listener])
            probes.append((seed, playlist))
            if own := self.ranking(self.s["algorithm.name"], seed, self.key(chance.PROBE, 0, listener)):
                kept.append(ranking_kept(playlist, own, length))
            self.views["probes"] += [
                (iteration, name, self.ids[seed[-1]], *row) for row in self.numbered(playlist)
            ]
        counts = Counter(item for _, playlist in probes for item in playlist)

        def popularity(items):
            return mean(self.plays[item] for item in items)

        self.metrics.append(
            {
                "iteration": iteration,
                "gini": gini([counts[item] for item in range(len(self.ids))]),
                "coverage": len(counts),
                "popularity": mean(popularity(playlist) for _, playlist in probes if playlist),
                "popularity_rel": mean(
                    popularity(playlist) - popularity(seed) for seed, playlist in probes if playlist
                ),
                "fill_rate": counts.total() / (len(probes) * self.s["playlist.length"]),
                "ranking_kept": mean(kept),
            }
            | self.accuracy(iteration)
        )

    def accuracy(self, iteration):
        precisions, recalls = [], []
        for name, plays in self.test:
            for cut in range(1, len(plays) if self.s["accuracy.queries"] == "prefixes" else 2):
                playlist = self.playlist(plays[:cut], self.key(chance.ACCURACY, 0, len(recalls)), [])
                self.views["answers"] += [(iteration, name, cut, *row) for row in self.numbered(playlist)]
                later = plays[cut:]
                hits = len(set(playlist[:10]) & set(later))
                precisions.append(hits / 10)
                recalls.append(hits / len(later if self.s["accuracy.recall"] == "plays" else set(later)))
        p, r = mean(precisions), mean(recalls)
        return {"precision": p, "recall": r, "f1": 2 * p * r / (p + r) if p + r else 0}

    def key(self, *path):
        return chance.key(self.s["seed"], *path)

    def numbered(self, items):
        return [(n, self.ids[item]) for n, item in enumerate(items, 1)]
