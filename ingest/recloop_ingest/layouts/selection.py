"""Which rows are plays. What is known not to be one is dropped and counted, and a doubt is refused."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.drops import Drops
from recloop_ingest.layouts.columns import ITEM_ROLES, Columns
from recloop_ingest.layouts.dates import read_numbers
from recloop_ingest.layouts.known import columns_named, key, unquoted
from recloop_ingest.layouts.times import EARLIEST
from recloop_ingest.layouts.where import Where
from recloop_ingest.readers.table import Batch, Table, matches
from recloop_schemas.data.arrays import Flags, Floats
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import DataSettings

DEFAULT_PLAY_SECONDS: Final = 30
TRUE, FALSE = r"1(\.0)?|true|t|yes|y", r"-1|0(\.0)?|false|f|no|n"
# These are compared without case or punctuation: first the names of columns, then their values.
_EVENTS = r"event|(event|action|behaviou?r|interaction|activity)(type|name|kind)"
_PLAY_FLAGS = r"(is|was|has)?(click(ed)?|played|play|viewed|watched|listened)|label|notskipped"
_OTHER_FLAGS = r"(is|was)?skip(ped|\d)?|isad(vert)?"
_MEASURES = "time|duration|ratio|percent|pct|length|minutes"
_AMOUNTS = rf"(play(ed)?|listen(ed|ing)?)({_MEASURES})\w*|({_MEASURES})(played|listened)"
_PLAYS = r"(item|page|product)?(view|click|play|listen|stream|watch)(s|ed|item|end)?|pv|scrobble|detail"
_OTHERS = (
    r"(addto|removefrom)?(cart|basket|wishlist)s?|purchased?|transaction|orders?|buy|(begin)?checkout"
    r"|ad(vert)?|fav(ou?rite)?|(un)?(dis)?liked?|thumbs?(up|down)|impression|shown|skip(ped)?"
    r"|share|search|pause|playstart"
)


class Selection:
    """Takes the tables of a log one after another. A column that `--where` names is left to it."""

    def __init__(self, settings: DataSettings, drops: Drops) -> None:
        self._settings, self._drops = settings, drops
        self._doubted: dict[str, Counter[str]] = {}  # by column: how often each value has come

    def plays(self, table: Table, columns: Columns) -> Iterator[tuple[Batch, Floats | None]]:
        """The rows that are plays and, if the table tells, the seconds for which each was played."""
        settings, layout, played = self._settings, columns.layout, columns.numbers.get("played")
        where = Where(settings.where, table, settings.date_order) if settings.where else None
        decided = where.columns if where else []
        rules = [
            (n, test, reason, keeps)
            for keeps, group in ((True, layout.keep), (False, layout.drop))
            for name, (test, reason) in group.items()
            for n in columns_named(name, table.header)[:1]
        ]
        doubted = [] if rules or layout.personal else self._doubts(table, columns, decided)
        if (least := settings.min_play_seconds) and played is None:
            raise InputError(f"{table.name} has no column like ms_played for --min-play-seconds; use --where")
        if least is None:
            least = DEFAULT_PLAY_SECONDS * (_is_music(columns) and played not in decided)
        lead = columns.numbers.get("item", columns.numbers.get("title", 0))
        wanted = [lead, *columns.numbers.values(), *decided, *doubted, *(rule[0] for rule in rules)]
        for batch in table.read_ahead(list(dict.fromkeys(wanted))):
            if where and len(batch.places):
                batch = self._dropped(batch, ~where.holds(batch), "rows that --where leaves out", table)
            for n, test, reason, keeps in (rule for rule in rules if rule[0] not in decided):
                cells = batch.cells[n]
                fits = read_numbers(cells) > test if isinstance(test, int) else are(cells, test)
                batch = self._dropped(batch, fits != keeps, f"{reason} (by {table.header[n]})", table)
            seconds = None if played is None else _seconds(batch.cells[played], table.header[played])
            if least and played is not None and seconds is not None:
                unread, short = np.isnan(seconds) & matches(batch.cells[played], r"\d"), seconds < least
                batch = batch.without(unread, f"its {table.header[played]} is not a number")
                batch = self._dropped(batch, short[~unread], f"plays of under {least:g} s", table)
                seconds = seconds[~(unread | short)]
            for n in (n for n in doubted if len(self._doubted.setdefault(table.header[n], Counter())) < 100):
                counts = pc.value_counts(pc.utf8_trim_whitespace(batch.cells[n])).to_pylist()
                self._doubted[table.header[n]].update({row["values"]: row["counts"] for row in counts})
            yield batch, seconds

    def finish(self) -> None:
        """Refuse the log if a column shows that some of its rows may be no plays."""
        for name, counts in self._doubted.items():
            if test := _suggested_test(key(name), [value for value, _ in counts.most_common()]):
                values = ", ".join(f"{value[:40]!r} ({count:,})" for value, count in counts.most_common(8))
                before = "(…) and " * bool(self._settings.where)
                raise InputError(
                    f"some rows may be no plays: the column {name!r} holds {values}. Say which are plays, as "
                    f'in --where "{before}{unquoted(name)} {test}"; one that names the column decides alone'
                )

    def _dropped(self, batch: Batch, rows: Flags, reason: str, table: Table) -> Batch:
        self._drops.add_flagged(reason, rows, lambda row: table.place(batch.places[row]))
        return batch.without(rows)

    def _doubts(self, table: Table, columns: Columns, decided: list[int]) -> list[int]:
        """The columns that may tell plays from other rows, the most telling first."""
        names = [_EVENTS, _PLAY_FLAGS, _OTHER_FLAGS, _AMOUNTS]
        names = names[: 3 if not _is_music(columns) else 2 if "played" in columns.numbers else 4]
        found = [n for own in names for n, name in enumerate(table.header) if re.fullmatch(own, key(name))]
        for n, cells in table.sample.items():
            values = cells.unique()[:21].to_pylist()
            found += [n] * (0 < len(values) <= min(20, 2 * len(_among(values, f"{_PLAYS}|{_OTHERS}"))))
        found = [n for n in dict.fromkeys(found) if n not in columns.numbers.values()]
        return [] if set(found) & set(decided) else found


def _suggested_test(name: str, values: list[str]) -> str | None:
    """What keeps the plays, if these values of a column, commonest first, leave a doubt."""
    true, false = ([v for v in values if re.fullmatch(p, v, re.IGNORECASE)] for p in (TRUE, FALSE))
    is_flag, plays = set(values) <= {*true, *false, ""}, _among(values, _PLAYS)
    if is_flag and re.fullmatch(_PLAY_FLAGS, name):
        return f"= '{(true or ['1'])[0]}'" if false or (true and "" in values) else None
    if is_flag and re.fullmatch(_OTHER_FLAGS, name):
        return f"is distinct from '{true[0]}'" if true else None
    if re.fullmatch(_AMOUNTS, name):
        amounts = read_numbers(pa.array(values, pa.string()))
        return ">= N" if np.fmax.reduce(amounts, initial=np.nan) < EARLIEST else None
    if len(values) > 1 and (_among(values, _OTHERS) or (re.fullmatch(_EVENTS, name) and len(values) <= 20)):
        return f"in ({', '.join(map(repr, plays or [re.sub('[^0-9A-Za-z_ -]', '', values[0])]))})"
    return None


def _among(values: list[str], words: str) -> list[str]:
    return [value for value in values if re.fullmatch(r"[\w -]+", value) and re.fullmatch(words, key(value))]


def are(cells: pa.Array, pattern: str) -> Flags:
    """Which cells are this and no more, in any case. "true" is any of its spellings."""
    return matches(cells, rf"(?i)^\s*(?:{TRUE if pattern == 'true' else pattern})\s*$")


def _is_music(columns: Columns) -> bool:
    names = " ".join(key(columns.names.get(role, "")) for role in ITEM_ROLES)
    return bool(re.search("artist|track|song|recording|performer", names))


def _seconds(cells: pa.Array, column: str) -> Floats:
    if not re.search("^ms|ms$|milli", key(column)):
        return read_numbers(cells)
    return read_numbers(pc.replace_substring_regex(cells, r"^\s*(\d{1,3})[,.](\d{3})\s*$", r"\1\2")) / 1000
