"""The tables of the benchmark matrix, and what each of their rows runs."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.measuring import RECLOOP, server
from tools import broker

OPTIONS = [
    *(f"rerank={name}" for name in ("artist-cap", "group", "explore")),
    *("choice=decay", "choice=cascade", "listening.adoption=0.5", "retraining.mode=never"),
]
SETTINGS = [
    *(f"algorithm={name}" for name in ("cagh", "sr", "popular", "random")),
    *(f"rerank={name}" for name in ("exposure", "consumption", "calibrated", "parity")),
    *(*OPTIONS, "protocol=released", "protocol=fitted", "releases.share=0.1", "seeds.length=3"),
]
SLOW_SETTINGS = [
    *(f"algorithm={name}" for name in ("gru4rec", "narm", "sasrec", "examples.next_item:NextItem")),
    "rerank=examples.xquad:XQuad",
]
NEEDED_WITH = {
    name: ["--set=rerank.attribute=artist_id", "--set=rerank.values={artist}"]
    for name in ("rerank=group", "rerank=parity")
}
RUN = ["run", "{data}", "--out={out}"]
MOST_HEARD = "select item_id, count(*) n from listens group by 1 order by n desc limit 10"
STUDY = Path(__file__).parents[1] / "examples" / "reranker.toml"


class Table(NamedTuple):
    title: str
    sizes: tuple[str, ...]
    rows: dict[str, list[str]]
    """In the order in which they run: a later row may read the folder {run} or {short} of an earlier one."""


def _runs(settings: list[str], *flags: str) -> dict[str, list[str]]:
    return {name: [*RUN, f"--set={name}", *NEEDED_WITH.get(name, []), *flags] for name in settings}


TABLES = [
    Table(
        "30 rounds",
        ("tenth", "nowplaying", "30music", "tenfold"),
        {
            "run": ["run", "{data}", "--out={run}"],
            "sql: the listens of 30 rounds": ["sql", "{run}", MOST_HEARD],
        },
    ),
    Table(
        "30 rounds, varied",
        ("tenth", "nowplaying"),
        {
            "floor": [],
            "run from Python": [
                "python",
                "import sys, recloop; recloop.run(*sys.argv[1:])",
                "{data}",
                "{out}",
            ],
            "run over HTTP": [*RUN, "--algorithm=http://{serve}"],
            "run on Kafka": [*RUN, "--broker={broker}"],
            **_runs(SETTINGS),
        },
    ),
    Table("3 rounds", ("tenth",), _runs(SLOW_SETTINGS, "--rounds=3")),
    Table(
        "Commands",
        ("tenth", "nowplaying", "tenfold"),
        {
            "generate": [],
            "inspect": ["inspect", "{data}"],
            "backtest": ["backtest", "{data}"],
            "evaluate": ["evaluate", "{data}"],
            "tune: 3 trials": ["tune", "{data}", "--trials=3", "--out={out}/tuned.toml"],
            "study: 2 runs of 3 rounds": [
                *("study", str(STUDY), "--data={data}", "--out={out}", "--seeds=1", "--rounds=3"),
                '--set=grid.rerank=["none"]',
            ],
            "run: 6 rounds": ["run", "{data}", "--out={short}", "--rounds=6"],
            "status": ["status", "{short}"],
            "sql: metrics": ["sql", "{short}", "select * from metrics"],
            "sql: all listens": ["sql", "{short}", MOST_HEARD],
            "sql from Python": [
                "python",
                "import sys, recloop; recloop.sql(*sys.argv[1:])",
                "{short}",
                MOST_HEARD,
            ],
            "tail: all listens": ["tail", "{short}", "--event=listens"],
            "report": ["report", "{short}"],
            "plot": ["plot", "{short}", "--out={out}/figure.pdf"],
            "replay": ["replay", "{short}"],
            "resume: 3 more rounds": ["resume", "{short}", "--rounds=9"],
        },
    ),
]
CELLS = {name: words for table in TABLES for name, words in table.rows.items()}


@contextmanager
def command(cell: str, folder: Path) -> Iterator[list[object]]:
    """The cell's command line for the log in the folder, with any server that it needs running."""
    data, template = folder / "plays.tsv", CELLS[cell]
    with data.open() as lines:
        artist = dict(zip(next(lines).split(), next(lines).split(), strict=False))["ArtistId"]
    names = {"data": data, "artist": artist} | {name: folder / name for name in ("run", "short", "out")}

    def filled(**more: str) -> list[object]:
        words = [word.format(**names, **more) for word in template]
        return [sys.executable, "-c", *words[1:]] if words[0] == "python" else [*RECLOOP, *words]

    if cell == "run over HTTP":
        with server(*RECLOOP, "serve", names["run"]) as address:
            yield filled(serve=address)
    elif cell == "run on Kafka":
        with (
            TemporaryDirectory() as topics,
            server(sys.executable, broker.__file__, "--data", topics) as address,
        ):
            yield filled(broker=address)
    else:
        yield filled()
    shutil.rmtree(folder / "out", ignore_errors=True)
