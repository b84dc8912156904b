"""The words that suit a log. recloop's own texts speak of music, and are put into them for the reader."""

import re
from dataclasses import dataclass
from typing import Self

from recloop_schemas.data.ingest_report import IngestReport

_MUSIC = "track listener play plays played listen listens listening playlist music"
_KINDS = {
    "amazon": "product customer review reviews reviewed review reviews reviewing list choice",
    "diginetica|retailrocket|rees46|otto|google analytics|yoochoose|product|asin|sku|visitor|customer": (
        "product visitor view views viewed view views browsing list choice"
    ),
    "movie|film": "film viewer view views viewed view views viewing list choice",
    "kuairand|youtube|video": "video viewer view views viewed view views viewing playlist choice",
    "article": "article reader view views viewed view views reading list choice",
    "track|song|recording|artist|music|last.fm|lfm|spotify|deezer|scrobbler|listenbrainz|yambda": _MUSIC,
    "": "item listener play plays played listen listens listening playlist choice",
}
"""By a pattern for the layout's name and the names of the columns. The first that fits is taken."""
_MAKERS = {
    "brand": ("brand", "brands"),
    "categor": ("category", "categories"),
    "author": ("author", "authors"),
}
# A word with a dot or a sign beside it is part of a setting's name, or of the markup.
_WORD = re.compile(r"(?<![\w#\"/.=-])([Aa]n? )?([A-Za-z]+)\b(?![.]\w|[\"=_])")


@dataclass(frozen=True)
class Words:
    pairs: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, reading: IngestReport) -> Self:
        signs = " ".join(
            [reading.layout, *reading.columns.values(), "artist" * bool(reading.artists)]
        ).lower()
        theirs = next(words for pattern, words in _KINDS.items() if re.search(pattern, signs))
        pairs = dict(zip(_MUSIC.split(), theirs.split(), strict=True))
        pairs |= {f"{word}s": f"{pairs[word]}s" for word in ("track", "listener", "playlist")}
        maker = (reading.columns.get("artist") or reading.columns.get("artist_name", "")).lower()
        if forms := next((forms for sign, forms in _MAKERS.items() if sign in maker), None):
            pairs |= zip(("artist", "artists"), forms, strict=True)
        return cls(tuple(pairs.items()))

    def __call__(self, text: str) -> str:
        """For recloop's own text, and never for a user's."""
        pairs = dict(self.pairs)

        def replaced(match: re.Match[str]) -> str:
            article, word = match.groups()
            if (new := pairs.get(word.lower())) is None:
                return match[0]
            article = article and article[0] + ("n " if new[0] in "aeiou" else " ")
            return (article or "") + (new.capitalize() if word[0].isupper() else new)

        return _WORD.sub(replaced, text)
