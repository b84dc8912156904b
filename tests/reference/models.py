"""The count-based models, straight from their formulas. Each gives a function from a query to scores."""

import math
from collections import Counter
from fractions import Fraction


def fixed(similarity):
    return math.floor(similarity * math.lcm(*range(1, 31)) + 0.5)


def sknn(sessions, artists, k=50, m=2500, similarity="jaccard"):
    sets = [set(session) for session in sessions]

    def scores(query):
        query = set(query)
        candidates = [other for other in reversed(sets) if other & query][:m]

        def order(other):
            shared = len(query & other)
            if similarity == "jaccard":
                return Fraction(shared, len(query | other))
            return Fraction(shared**2, len(query) * len(other))

        votes = Counter()
        for other in sorted(candidates, key=order, reverse=True)[:k]:
            for item in other:
                votes[item] += fixed(order(other) if similarity == "jaccard" else math.sqrt(order(other)))
        return votes

    return scores


def cagh(sessions, artists, own_artist=True):
    plays = Counter(item for session in sessions for item in session)
    sessions_with = {artist: set() for artist in artists}
    for number, session in enumerate(sessions):
        for item in session:
            sessions_with[artists[item]].add(number)

    def similarity(a, b):
        shared = len(sessions_with[a] & sessions_with[b])
        if None in (a, b) or not shared or (a == b and not own_artist):
            return 0
        return fixed(shared / math.sqrt(len(sessions_with[a]) * len(sessions_with[b])))

    def scores(query):
        heard = {artists[item] for item in query}
        weights = {artist: sum(similarity(artist, other) for other in heard) for artist in sessions_with}
        return {item: count * weights[artists[item]] for item, count in plays.items()}

    return scores


def sr(sessions, artists, steps=10, weighting="inverse"):
    rules = {}
    for session in sessions:
        for at, item in enumerate(session):
            for distance, later in enumerate(session[at + 1 : at + 1 + steps], 1):
                weight = Fraction(1, distance if weighting == "inverse" else distance**2)
                rules.setdefault(item, Counter())[later] += weight
    return lambda query: rules.get(query[-1], {})


def popular(sessions, artists):
    plays = Counter(item for session in sessions for item in session)
    return lambda query: plays
