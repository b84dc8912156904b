"""The metrics, written as plainly as possible, for a log that is given as lists."""

import math
from collections import Counter
from itertools import combinations
from statistics import mean


def ratio(part, whole):
    return part / whole if whole else None


def gini(counts):
    return ratio(sum(abs(a - b) for a in counts for b in counts), 2 * len(counts) * sum(counts))


def attention(place):
    return 1 / math.log2(place + 2)


def ndcg(answer, relevant, length):
    gain = sum(attention(place) for place, item in enumerate(answer[:length]) if item in relevant)
    return gain / sum(map(attention, range(min(length, len(relevant)))))


def ranking_kept(playlist, own, length):
    depths = range(1, length + 1)
    return sum(len(set(playlist[:d]) & set(own[:d])) for d in depths) / sum(len(own[:d]) for d in depths)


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
            "new_share": None,
            "overlap": ratio(sum(shared), len(shared)),
            "rank_gini": gini(
                [sum(attention(p.index(item)) for p in playlists if item in p) for item in self.plays]
            ),
        }

    def accuracy(self, iteration):
        laters = [session[start:] for session in self.log["test"] for start in range(1, len(session))]
        if not laters:
            return dict.fromkeys(["precision", "recall", "f1", "hit_rate", "mrr", "ndcg"])
        relevant = list if self.settings["accuracy"]["recall"] == "plays" else set
        pairs = [
            (answer[:3], later) for answer, later in zip(self.log["answers"][iteration], laters, strict=True)
        ]
        scores = [(len(set(answer[:3]) & set(later)), len(relevant(later))) for answer, later in pairs]
        precision, recall = mean(hits / 3 for hits, _ in scores), mean(hits / n for hits, n in scores)
        return {
            "precision": precision,
            "recall": recall,
            "f1": ratio(2 * precision * recall, precision + recall) or 0,
            "hit_rate": mean(later[0] in answer for answer, later in pairs),
            "mrr": mean(
                1 / (answer.index(later[0]) + 1) if later[0] in answer else 0 for answer, later in pairs
            ),
            "ndcg": mean(ndcg(answer, set(later), 3) for answer, later in pairs),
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
            **self.personal(iteration),
            # The playlists of such a log are its listens.
            "uptake": ratio(len(items) - organic, len(items)),
            **dict.fromkeys(["taste_fit", "listen_new_share", "new_reached", "new_wait"]),
        }

    def personal(self, iteration):
        every, artists = self.settings["retraining.every"], self.log["columns"]["artist_id"]
        known, today, repeats = [set(session) for session in self.log["train"]], {}, []
        for number, heard in enumerate(self.log["rounds"][: iteration * every]):
            for listener, seed, _, listens, _ in heard:
                known[listener] |= set(seed)
                for item in listens:
                    if number >= (iteration - 1) * every:
                        today.setdefault(listener, []).append(item)
                        repeats.append(item in known[listener])
                    known[listener].add(item)

        def mix(items):
            counts = Counter(artists[item] or item for item in items)
            return Counter({artist: count / len(items) for artist, count in counts.items()})

        drifts = [
            1 - (mix(items) & mix(self.log["train"][listener])).total() for listener, items in today.items()
        ]
        cosines = [
            len(a & b) / math.sqrt(len(a) * len(b)) for a, b in combinations(map(set, today.values()), 2)
        ]
        distinct = [len({artists[item] for item in items} - {None}) for items in today.values()]
        return {
            "listener_artists": ratio(sum(distinct), len(distinct)) if any(artists) else None,
            "repeat_share": ratio(sum(repeats), len(repeats)),
            "listener_similarity": ratio(sum(cosines), len(cosines)),
            "drift": ratio(sum(drifts), len(drifts)),
        }

    def real(self):
        plays = list(self.plays.elements())
        spread = {name: value for name, value in self.spread(plays).items() if "coverage" not in name}
        return spread | {
            "new_share": None,
            "popularity": self.popularity(plays),
            "session_length": len(plays) / len(self.log["train"]),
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
