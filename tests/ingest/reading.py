"""A loaded log as plain Python values."""

import json
import shlex

import pytest

from recloop_ingest.load import load
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import DataSettings

T = 1_700_000_000  # 2023-11-14 22:13:20


class Log:
    def __init__(self, data, test=None, **settings):
        self.dataset, self.reading = load(data, test, DataSettings(**settings))
        self.items = {item["item_id"]: item for item in self.dataset.catalogue.table.to_pylist()}
        self.train, self.test = self._sessions(self.dataset.train), self._sessions(self.dataset.test)
        self.sessions = list(self.train.values())
        self.times = self.dataset.train.times.tolist()
        self.drops = {drop.reason: (drop.count, drop.example) for drop in self.reading.drops}

    def _sessions(self, part):
        ids = list(self.items)
        plays = ([ids[item] for item in session] for session in part.plays.tolist())
        return dict(zip(part.ids.to_pylist(), plays, strict=True))

    @property
    def everything(self):
        return self.items, list(self.train.items()), list(self.test.items()), self.times


def refusal(data, test=None, **settings):
    with pytest.raises(InputError) as error:
        Log(data, test, **settings)
    return str(error.value)


def table(*rows, header="session,item,time"):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def spotify(*plays):
    """An export of (minute of the end, title, seconds played)."""
    names = ("endTime", "artistName", "trackName", "msPlayed")
    rows = [
        (f"2024-05-02 {9 + end // 60:02}:{end % 60:02}", "Ada", title, s * 1000) for end, title, s in plays
    ]
    return json.dumps([dict(zip(names, row, strict=True)) for row in rows], indent=2)


def advised(message, flag):
    """The value that a refusal suggests for a flag."""
    return shlex.split(message[message.index(f"{flag} ") :].partition("; ")[0])[1]
