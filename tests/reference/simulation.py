"""The method, written as plainly as possible and sharing no code with recloop. Slow on purpose."""

import math
from collections import Counter
from statistics import mean

from tests.reference import chance, models
from tests.reference.metrics import ranking_kept
from tests.reference.taste import Chain, pick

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
    "listening.history": "listener",
    "taste.name": "none",
    "taste.follows": True,
}
FITTED = PAPER | {
    "seeds.first": "taste",
    "listening.history": "user",
    "choice.name": "taste",
    "taste.name": "chain",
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

    def __init__(self, train, test, settings, parameters=None, release_rounds=None):
        """The chain's `parameters` and the items' `release_rounds` are given, and tested elsewhere."""
        self.s = {"released": RELEASED, "fitted": FITTED}.get(settings.get("protocol"), PAPER) | settings
        self.ids = sorted(set(train.ItemId.astype(str)))
        number = {item: n for n, item in enumerate(self.ids)}
        artist_of = dict(zip(train.ItemId.astype(str), train.ArtistId, strict=True))
        self.artists = [artist_of[item] for item in self.ids]
        real = sessions_of(train)
        self.names, self.real = list(real), [[number[item] for item in plays] for plays in real.values()]
        self.all_plays = [item for session in self.real for item in session]
        self.plays = Counter(self.all_plays)
        self.release_rounds, self.now = release_rounds or [0] * len(self.ids), 0
        old = self.released(0)
        self.known = [[item for item in session if item in old] for session in self.real]
        by_user = self.s["listening.history"] == "user"
        users = {
            str(row.SessionId): row.UserId if by_user else row.SessionId
            for frame in (train, test)
            for row in frame.itertuples()
        }
        latest = {users[name]: listener for listener, name in enumerate(self.names)}
        self.people, self.askers = (
            [latest[users[name]] for name in self.names],
            {name: latest.get(user) for name, user in users.items()},
        )
        self.histories = {person: [] for person in self.people}
        for person, session in zip(self.people, self.known, strict=True):
            self.histories[person] += session
        self.chain = parameters and Chain(parameters, self.histories, self.artists, self.plays, old)
        self.heard = {person: [] for person in self.people}
        self.shown, self.rounds_done = Counter(), 0
        known = {
            name: [number[i] for i in plays if number.get(i) in old]
            for name, plays in sessions_of(test).items()
        }
        self.test = [(name, plays) for name, plays in known.items() if len(plays) > 1][
            : self.s["accuracy.sessions"]
        ]
        self.log = []  # (round, listener, plays)
        self.played = [[] for _ in self.real]
        self.exposure = Counter()
        self.views = {"seeds": [], "recommendations": [], "listens": [], "probes": [], "answers": []}
        self.metrics = []

    def run(self, rounds):
        known = [session for session in self.known if session]
        self.train(known)
        self.measure(0)
        for number in range(1, rounds + 1):
            self.round(number)
            if number % self.s["retraining.every"] == 0:
                if self.s["retraining.mode"] != "never":
                    self.train(known * self.s["retraining.real"] + self.simulated_sessions(number))
                self.measure(number // self.s["retraining.every"])
        return self

    def released(self, number):
        return [item for item, first in enumerate(self.release_rounds) if first <= number]

    def findable(self, listener, number):
        """The real session as far as it is out, or else a play of somebody's."""
        if plays := [item for item in self.real[listener] if self.release_rounds[item] <= number]:
            return plays
        old = [item for session in self.known for item in session]
        return [old[self.key(chance.STAND_IN, 0, listener) % len(old)]]

    def past(self, listener, number):
        person = self.people[listener]
        return self.histories[person] + self.heard[person] * (self.s["taste.follows"] and number > 1)

    def round(self, number):
        self.now, start = number, len(self.log)
        self.all_plays = [
            item for listener in range(len(self.real)) for item in self.findable(listener, number)
        ]
        everyone = range(len(self.real))
        by_lot = sorted(everyone, key=lambda listener: self.key(chance.SHARE, number, listener))
        shown = Counter()
        for listener in sorted(by_lot[: max(1, round(self.s["listening.share"] * len(everyone)))]):
            seed, carried = self.seed(listener, number, self.s["seeds.later"] == "last-played")
            playlist = self.playlist(seed, self.key(chance.PLAYLIST, number, listener), self.people[listener])
            listens = self.listen(playlist, listener, number, seed)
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
        self.exposure, self.shown, self.rounds_done = shown, self.shown + shown, number
        for _, listener, plays in self.log[start:]:
            self.heard[self.people[listener]] += plays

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
        number = 1 if carries else number
        length, session, released = (
            self.s["seeds.length"],
            self.findable(listener, number),
            self.released(number),
        )
        if carries and self.played[listener]:
            return self.played[listener][-length:], True
        key = self.key(chance.SEED, number, listener)
        if self.s["seeds.first"] == "taste":
            return self.chain.draw(
                self.people[listener], self.past(listener, number), released, key, length
            ), False
        if self.s["seeds.first"] == "catalogue":
            return [released[chance.below(key, n, len(released))] for n in range(length)], False
        if self.s["seeds.first"] == "most-played":
            return chance.best(Counter(session), key, length), False
        start = chance.below(key, 0, max(1, len(session) - length + 1))
        return session[start : start + length], False

    def ranking(self, name, query, key):
        if name == "random":
            order, draw = {}, 0
            while len(order) < min(len(self.ids), 1000 if any(self.release_rounds) else 100):
                order[chance.below(key, draw, len(self.ids))], draw = None, draw + 1
            items = list(order)
        else:
            if (name, *query) not in self.rankings:
                self.rankings[name, *query] = chance.best(
                    self.models[name](query), self.key(chance.TIES, 0, *query), None
                )
            items = self.rankings[name, *query]
        items = [item for item in items if self.release_rounds[item] <= self.now]
        return [item for item in items if not (self.s["playlist.exclude_seed"] and item in query)]

    def playlist(self, query, key, person):
        length, rerank = self.s["playlist.length"], self.s["rerank.name"]
        pool = self.ranking(self.s["algorithm.name"], query, key)[: length + 30]
        penalty = {
            "exposure": lambda item: 10 * math.log(self.exposure[item]) if self.exposure[item] else 0,
            "consumption": lambda item: 10 * self.heard.get(person, []).count(item),
            "parity": lambda item: -self.boost() * (str(self.artists[item]) in self.s["rerank.values"]),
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

    def boost(self):
        def share(counts):
            return (
                sum(n for item, n in counts.items() if str(self.artists[item]) in self.s["rerank.values"])
                / counts.total()
            )

        target = share(Counter(item for session in self.known for item in session))
        rounds = self.rounds_done
        return (
            0.7 * rounds * (target - share(self.shown)) * self.s["playlist.length"] / (target * (1 - target))
            if rounds
            else 0
        )

    def choose_by_taste(self, playlist, listener, number, seed, slots):
        chances = self.chain.probabilities(
            self.people[listener], self.past(listener, number) + seed, self.released(number)
        )
        odds = {
            item: (chances[item] / self.chain.p["typical_chance"]) ** self.s.get("choice.sensitivity", 1)
            / math.log2(rank + 1)
            for rank, item in enumerate(playlist, 1)
        }
        for slot in range(slots):
            point = chance.uniform(self.key(chance.CHOICE, number, listener), slot) * (sum(odds.values()) + 1)
            odds.pop(pick([*odds.items(), (None, 1)], point), None)
        return [item for item in playlist if item not in odds]

    def listen(self, playlist, listener, number, seed):
        key, slots = self.key(chance.ORGANIC, number, listener), []
        for slot in range(self.s["listening.listens"]):
            own = chance.uniform(key, 3 * slot + 1) < self.s["listening.organic_own"]
            source = self.findable(listener, number) if own else self.all_plays
            organic = chance.uniform(key, 3 * slot) >= self.s["listening.adoption"]
            slots.append(source[chance.below(key, 3 * slot + 2, len(source))] if organic else None)
        key, wanted, chosen = self.key(chance.CHOICE, number, listener), slots.count(None), []
        for n, item in enumerate(playlist):
            lot = 0 if self.s["choice.name"] == "top" else chance.below(key, n, len(playlist) - n)
            if lot < wanted - len(chosen):
                chosen.append(item)
        if fills := self.s["choice.name"] == "taste":
            chosen = self.choose_by_taste(playlist, listener, number, seed, wanted)
        if not self.s["listening.feedback"]:
            key, own = self.key(chance.NO_FEEDBACK, number, listener), self.findable(listener, number)
            for slot in [n for n, item in enumerate(slots) if item is None][: len(chosen)]:
                slots[slot] = own[chance.below(key, 3 * slot + 2, len(own))]
            chosen = []
        if self.chain:
            unused = [n for n, item in enumerate(slots) if item is None][len(chosen) :]
            own = [n for n, item in enumerate(slots) if item is not None or (fills and n in unused)]
            past, key = self.past(listener, number) + seed, self.key(chance.TASTE, number, listener)
            drawn = self.chain.draw(self.people[listener], past, self.released(number), key, len(own))
            for slot, item in zip(own, drawn, strict=True):
                slots[slot] = item
        return [
            (chosen.pop(0), "recommended") if item is None else (item, "organic")
            for item in slots
            if item is not None or chosen
        ]

    def measure(self, iteration):
        probes, kept, length = [], [], self.s["playlist.length"]
        for listener, name in enumerate(self.names):
            seed, _ = self.seed(listener, 1, self.s["probe.seeds"] == "last-played")
            playlist = self.playlist(seed, self.key(chance.PROBE, 0, listener), self.people[listener])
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
                "gini": gini([counts[item] for item in self.released(self.now)]),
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
                playlist = self.playlist(
                    plays[:cut], self.key(chance.ACCURACY, 0, len(recalls)), self.askers[name]
                )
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
