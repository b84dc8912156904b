"""How each metric is named and written for readers. What it is, the SQL files say."""

from typing import NamedTuple


class Measure(NamedTuple):
    label: str
    decimals: int

    @property
    def phrase(self) -> str:
        """The label inside a sentence."""
        return self.label if self.label.startswith(("Gini", "F1")) else self.label[0].lower() + self.label[1:]

    def write(self, value: float | None, sign: str = "") -> str:
        if value is None:
            return "n/a"
        # A small difference must not read as none.
        if value and not round(value, self.decimals):
            return f"{value:{sign}.1g}"
        return f"{value:{sign if value else ''},.{self.decimals}f}"


MEASURES = {
    "gini": Measure("Gini", 4),
    "coverage": Measure("Coverage", 0),
    "popularity": Measure("Popularity", 2),
    "popularity_rel": Measure("Relative popularity", 2),
    "fill_rate": Measure("Fill rate", 4),
    "precision": Measure("Precision", 4),
    "recall": Measure("Recall", 4),
    "f1": Measure("F1", 4),
    "artist_gini": Measure("Gini by artist", 4),
    "artist_coverage": Measure("Artist coverage", 0),
    "entropy": Measure("Entropy", 3),
    "long_tail_share": Measure("Long-tail share", 4),
    "overlap": Measure("Overlap", 4),
    "listen_count": Measure("Listens", 0),
    "listen_gini": Measure("Gini of listens", 4),
    "listen_coverage": Measure("Coverage of listens", 0),
    "listen_artist_gini": Measure("Gini of listens by artist", 4),
    "listen_artist_coverage": Measure("Artist coverage of listens", 0),
    "listen_popularity": Measure("Popularity of listens", 2),
    "listen_entropy": Measure("Entropy of listens", 3),
    "listen_long_tail_share": Measure("Long-tail share of listens", 4),
    "organic_share": Measure("Organic share", 4),
    "session_length": Measure("Session length", 2),
}

HEADLINE = ("gini", "coverage", "popularity", "f1")
