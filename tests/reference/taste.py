"""The repeat-or-discover chain, written as plainly as possible."""

from collections import Counter, defaultdict
from itertools import pairwise

from tests.reference import chance


def pick(weights, point):
    for item, weight in weights:
        if (point := point - weight) < 0:
            return item
    raise AssertionError


class Chain:
    """Classes are (heard before, by the last play's artist), in the order 00, 01, 10, 11."""

    def __init__(self, parameters, histories, artists, plays, released):
        self.p, self.artists, self.plays = parameters, artists, plays
        self.successors, self.own, self.everyone = defaultdict(Counter), Counter(), Counter()
        for person, history in histories.items():
            for item, following in pairwise(history):
                self.successors[item][following] += artists[item] != artists[following]
            for at in range(max(1, (len(history) + 1) // 2), len(history)):
                past = history[:at][-self.p["memory"] :]
                move = self.state(past, released), self.kind(past, history[at])
                self.own[person, *move] += 1
                self.everyone[move] += 1

    def kind(self, past, item):
        return 2 * (item in past) + (bool(past) and self.artists[item] == self.artists[past[-1]])

    def state(self, past, released):
        if not past:
            return 0, False
        return self.kind(past[:-1], past[-1]), any(self.kind(past, item) == 1 for item in released)

    def popularity(self, item):
        return max(1, round((self.plays[item] + 0.5) ** self.p["popularity"] * 2**10))

    def members(self, past, released):
        """For each class, its (item, weight) pairs."""
        classes = [[], [], [], []]
        for item in released:
            if item not in past:
                classes[self.kind(past, item)].append((item, self.popularity(item)))
        for back, item in enumerate(reversed(past), 1):
            classes[self.kind(past, item)].append((item, max(1, round(back ** -self.p["recency"] * 2**32))))
        return classes

    def chances(self, person, past, classes, released):
        state = self.state(past, released)
        pooled = [self.everyone[state, kind] + 1 for kind in range(4)]
        odds = [
            (self.own[person, state, kind] + 5 * pooled[kind] / sum(pooled))
            * self.p["repeat_odds"] ** (kind >= 2)
            * bool(classes[kind])
            for kind in range(4)
        ]
        return [each / sum(odds) for each in odds]

    def fresh(self, past):
        pairs = sorted(self.successors[past[-1]].items()) if past else []
        return [(item, count) for item, count in pairs if count and item not in past]

    def probabilities(self, person, past, released):
        past, found = past[-self.p["memory"] :], Counter()
        classes, fresh = self.members(past, released), self.fresh(past)
        for kind, share in enumerate(self.chances(person, past, classes, released)):
            follows = self.p["succession"] if kind == 0 and fresh else 0
            for pairs, part in (classes[kind], 1 - follows), (fresh, follows):
                total = sum(weight for _, weight in pairs)
                for item, weight in pairs:
                    found[item] += share * part * weight / total
        return found

    def draw(self, person, past, released, key, count):
        plays, n = [], 0
        order = {artist: number for number, artist in enumerate(dict.fromkeys(self.artists))}
        everything = [
            (item, self.popularity(item))
            for item in sorted(released, key=lambda item: order[self.artists[item]])
        ]
        for _ in range(count):
            recent = (past + plays)[-self.p["memory"] :]
            classes, fresh = self.members(recent, released), self.fresh(recent)
            kind = pick(enumerate(self.chances(person, recent, classes, released)), chance.uniform(key, n))
            follows = kind == 0 and fresh and chance.uniform(key, n + 1) < self.p["succession"]
            pairs, n = (classes[kind], n + 1) if kind else (fresh if follows else everything, n + 2)
            item = None
            while item is None or self.kind(recent, item) != kind:
                item, n = pick(pairs, chance.below(key, n, sum(weight for _, weight in pairs))), n + 1
            plays.append(item)
        return plays
