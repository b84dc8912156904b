"""recloop's random draws, restated with Python integers."""

TIES, SHARE, SEED, CHOICE, ORGANIC, PLAYLIST, PROBE, ACCURACY, TRAINING, NO_FEEDBACK = range(1, 11)
TASTE, STAND_IN = 11, 12


def splitmix64(state, output):
    z = (state + (output + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def key(seed, *path):
    for number in path:
        seed = splitmix64(seed, number)
    return seed >> 11


def uniform(key, draw):
    return (splitmix64(key, draw) >> 11) / 2**53


def below(key, draw, limit):
    return int(uniform(key, draw) * limit)


def best(scores, tie, length):
    scored = [item for item, score in scores.items() if score > 0]
    return sorted(scored, key=lambda item: (-scores[item], splitmix64(tie, item)))[:length]
