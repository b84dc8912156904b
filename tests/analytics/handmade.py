"""Run folders written from plain lists, so that a test decides every playlist."""

from itertools import groupby

import numpy as np
import pyarrow as pa

from recloop_schemas.data.arrays import Ragged
from recloop_schemas.data.dataset import CATALOGUE_LAYOUT, Catalogue, Dataset, RealSessions
from recloop_schemas.data.ingest_report import IngestReport, Lengths, Size
from recloop_schemas.events.schedule import Schedule
from recloop_schemas.events.types import Answers, Goal, Listens, Questions, Recommendations, Seeds
from recloop_schemas.settings.options import parse
from recloop_schemas.settings.run import Settings
from recloop_services.seeder import questions
from recloop_services.start_events import start_events
from recloop_streams.writer import FolderWriter


def write_run(
    path,
    train,
    probes,
    *,
    seeds=None,
    test=(),
    answers=None,
    rounds=(),
    settings=None,
    columns=None,
    steps=None,
    source="plays.tsv",
    synthetic=False,
):
    """Items are numbers from 0, with the ids a, b, c... A day is one round unless `settings` says otherwise.

    `probes` and `answers` hold each iteration's playlists. `rounds` holds a row for each listener who takes
    part: (listener, seed, carried, listens, organic positions). Only the first `steps` steps are closed.
    """
    settings = parse(Settings, {"retraining.every": 1} | (settings or {}))
    count = max(map(max, train)) + 1
    items = {name: [None] * count for name in CATALOGUE_LAYOUT.names}
    items |= {"item_id": [chr(ord("a") + item) for item in range(count)]} | (columns or {})
    dataset = Dataset(
        Catalogue(pa.table(items, CATALOGUE_LAYOUT)), _sessions(train, "s"), _sessions(test, "t")
    )
    goal = len(rounds) or (len(probes) - 1) * settings.retraining.every
    started, events = start_events(dataset, _reading(train, test, source, synthetic), Settings(), goal, {})
    sessions, lengths = questions(dataset.test, settings.accuracy)
    started = started.model_copy(update={"settings": settings, "questions": len(sessions)})
    seeds = seeds or [session[:1] for session in train]
    everyone = [(listener, seed, False, [], []) for listener, seed in enumerate(seeds)]
    with FolderWriter(path) as writer:
        writer.reserve()
        history = [list(blocks) for _, blocks in groupby(events[:-1], lambda block: block.series)]
        writer.start(started, Goal(number=goal), history)
        for step in list(Schedule(started).steps(goal))[:steps]:
            header = step._asdict()
            if step.kind == "accuracy":
                asked = {"session": sessions, "prefix_length": lengths}
                playlists = Ragged.of(answers[step.number])
                blocks = [
                    Questions(**header, **asked, night=0),
                    Answers(**header, **asked, playlist=playlists, unexercised=False),
                ]
            else:
                rows = rounds[step.number - 1] if step.kind == "round" and rounds else everyone
                blocks = _listener_blocks(header, rows, probes[step.number] if step.kind == "probe" else None)
            writer.close_step(step, goal, [[block] for block in blocks])
    return path


def _listener_blocks(header, rows, probe):
    listener, seed, carried, listens, organic = zip(*rows, strict=True)
    asked = header | {
        "listener": np.array(listener, np.int32),
        "seed": Ragged.of(seed),
        "carried": np.array(carried),
    }
    unknown = np.full(len(rows), np.nan, np.float32)
    blocks = [
        Seeds(**asked, night=0),
        Recommendations(**asked, playlist=Ragged.of(probe or listens), kept=unknown),
    ]
    if probe is None:
        blocks.append(Listens(**asked, listens=Ragged.of(listens), organic=Ragged.of(organic), fit=unknown))
    return blocks


def _sessions(plays, prefix):
    ids = pa.array([f"{prefix}{number}" for number in range(len(plays))], pa.string())
    times = np.arange(sum(map(len, plays)), dtype=float)
    return RealSessions(ids, Ragged.of(plays), times, np.zeros(len(plays), np.int32))


def _reading(train, test, source, synthetic):
    def size(sessions):
        return Size(events=sum(map(len, sessions)), sessions=len(sessions), items=len(set().union(*sessions)))

    return IngestReport(
        **size(train).model_dump(),
        source=[source],
        synthetic=synthetic,
        layout="session-rec",
        columns={"item": "track_id"},
        cut="as given",
        artists=0,
        dated=False,
        first_time=0,
        last_time=0,
        session_lengths=Lengths(min=1, median=1, mean=1, max=1),
        gini=0,
        train=size(train),
        test=size(test),
        drops=[],
    )


HOSTILE = [
    "<script>alert(1)</script>",
    "'); drop table items; --",
    "=1+1",
    '</svg><img src=x onerror="alert(2)">',
    r"$\frac{$ {{ 7*7 }} 100% [red]坂本[/x]",
    "\x1b[2Jbell\x07\u202e\rnext",
]


def hostile_run(path, **arguments):
    """Every text that a user can bring is hostile, and every item gains or loses."""
    columns = dict.fromkeys(("item_id", "artist_id", "title", "artist_name"), HOSTILE)
    columns["attributes"] = [{"genre": name} for name in HOSTILE]
    probes = [[[0, 1], [2]], [[3, 4], [5]]]
    return write_run(path, [[0, 1, 2], [3, 4, 5]], probes, columns=columns, source=HOSTILE[0], **arguments)
