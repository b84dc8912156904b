"""The rows of the benchmark matrix: what each one runs."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import RECLOOP, server
from recloop.configure import assignments, configure
from recloop_ingest.load import load
from recloop_schemas.settings.neural import NeuralSettings
from tools import broker

NEURAL = [f"algorithm={name}" for name in ("gru4rec", "narm", "sasrec")]
OPTIONS = [
    *(f"rerank={name}" for name in ("artist-cap", "group", "explore")),
    *("choice=decay", "choice=cascade", "listening.adoption=0.5", "retraining.mode=never"),
]
SETTINGS = [
    *(f"algorithm={name}" for name in ("cagh", "sr", "popular", "random")),
    *("rerank=exposure", "rerank=consumption", *OPTIONS, "protocol=released", "seeds.length=3"),
    *("protocol=fitted", "rerank=calibrated", "rerank=parity", "releases.share=0.1"),
    "algorithm=examples.next_item:NextItem",
    "rerank=examples.xquad:XQuad",
    *NEURAL,
    *(f"{name} listening.share=0.05" for name in NEURAL),
]
NEEDED_WITH = dict.fromkeys(
    ("rerank=group", "rerank=parity"), " rerank.attribute=artist_id rerank.values={artist}"
)
MOST_HEARD = "select item_id, count(*) n from listens group by 1 order by n desc limit 10"
STUDY = Path(__file__).parents[1] / "examples" / "reranker.toml"

# In this order: later cells use the run that `run` leaves behind.
CELLS = {
    "inspect": ["inspect", "{data}"],
    "backtest": ["backtest", "{data}"],
    "evaluate": ["evaluate", "{data}"],
    "tune: 3 trials": ["tune", "{data}", "--trials=3", "--out={out}/tuned.toml"],
    "run": ["run", "{data}", "--out={run}"],
    "status": ["status", "{run}"],
    "sql: metrics": ["sql", "{run}", "select * from metrics"],
    "sql: all listens": ["sql", "{run}", MOST_HEARD],
    "sql from Python": ["python", "import sys, recloop; recloop.sql(*sys.argv[1:])", "{run}", MOST_HEARD],
    "tail: all listens": ["tail", "{run}", "--event=listens"],
    "report": ["report", "{run}"],
    "plot": ["plot", "{run}", "--out={out}/figure.pdf"],
    "replay": ["replay", "{run}"],
    "run from Python": ["python", "import sys, recloop; recloop.run(*sys.argv[1:])", "{data}", "{out}"],
    "run over HTTP": ["run", "{data}", "--out={out}", "--algorithm=http://{serve}"],
    "run on Kafka": ["run", "{data}", "--out={out}", "--broker={broker}"],
    "resume: 3 more rounds": ["resume", "{run}", "--rounds=33"],
    "study: 6 runs of 3 rounds": [
        "study",
        str(STUDY),
        "--data={data}",
        "--out={out}",
        "--seeds=1",
        "--rounds=3",
    ],
    **{
        f"run {settings}": [
            *("run", "{data}", "--out={out}"),
            *(f"--set={setting}" for setting in (settings + NEEDED_WITH.get(settings, "")).split()),
        ]
        for settings in SETTINGS
    },
}


@contextmanager
def command(cell: str, folder: Path) -> Iterator[list[object]]:
    """The cell's command line for the log in the folder, with any server that it needs running."""
    data, template = folder / "plays.tsv", CELLS[cell]
    with data.open() as lines:
        artist = dict(zip(next(lines).split(), next(lines).split(), strict=False))["ArtistId"]
    names = {"data": data, "run": folder / "run", "out": folder / "out", "artist": artist}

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


def announced_seconds(cell: str, folder: Path) -> float | None:
    """For a neural model, the time that `recloop run` would announce."""
    given = [word.removeprefix("--set=") for word in CELLS[cell] if word.startswith("--set=")]
    plan = configure(None, assignments(given))
    if not isinstance(plan.settings.algorithm, NeuralSettings):
        return None
    from recloop_recommenders.algorithms.neural import estimate

    return estimate(plan.settings, load(folder / "plays.tsv")[0], plan.rounds).seconds
