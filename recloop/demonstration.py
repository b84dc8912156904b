"""The paper's four algorithms on a small synthetic log."""

from itertools import count
from pathlib import Path

from recloop import launch
from recloop.analysis import report
from recloop.configure import PathLike, configure
from recloop.data import synthetic_files
from recloop.progress import RunProgress
from recloop_ingest.load import load
from recloop_schemas.errors import InputError
from recloop_streams.writer import FolderWriter

# A catalogue of a few hundred items needs no more than small networks.
ALGORITHMS: dict[str, dict[str, int]] = {
    "sknn": {},
    "cagh": {},
    "gru4rec": {"units": 32, "batch_size": 512},
    "narm": {"units": 32},
}
SESSIONS = 800


def demo(out: PathLike | None = None, *, quiet: bool = False) -> Path:
    """Run each algorithm into a folder under `out`, and return the path of the report that compares them.

    By default `out` is runs/demo, or runs/demo-2 and so on if that is taken.
    """
    names = (Path("runs") / (f"demo-{n}" if n > 1 else "demo") for n in count(1))
    folder = Path(out) if out is not None else next(name for name in names if not name.exists())
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} holds other files; choose a new or empty folder")
    with synthetic_files(sessions=SESSIONS) as (plays, items):
        dataset, reading = load(plays, items=items)
    RunProgress(quiet=quiet).say(reading.brief())
    for algorithm, settings in ALGORITHMS.items():
        progress = RunProgress(algorithm, quiet=quiet)
        progress.say(f"Simulating 30 rounds of {algorithm} into {folder / algorithm}")
        with FolderWriter(folder / algorithm) as writer:
            writer.claim()
            launch.begin(
                dataset, reading, configure(None, {"algorithm": {"name": algorithm, **settings}}), writer
            )
            launch.finish(writer, progress)
    return report(*(folder / algorithm for algorithm in ALGORITHMS), out=folder / "report")
