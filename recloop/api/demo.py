"""The paper's four algorithms on a small synthetic log."""

from itertools import count
from pathlib import Path

from recloop.api.generate import synthetic_files
from recloop.api.report import report
from recloop.api.run import simulate
from recloop.configure import configure
from recloop.progress import RunProgress
from recloop.sources import Sources
from recloop_schemas.errors import InputError
from recloop_schemas.files import PathLike
from recloop_schemas.settings.data import DataSettings
from recloop_services.runners.embedded import EmbeddedRunner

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
        log = Sources(plays, items=items).read(DataSettings())
    RunProgress(quiet=quiet).say(log.reading.brief())
    for algorithm, settings in ALGORITHMS.items():
        progress = RunProgress(algorithm, quiet=quiet)
        progress.say(f"Simulating 30 rounds of {algorithm} into {folder / algorithm}")
        plan = configure(None, {"algorithm": {"name": algorithm, **settings}})
        simulate(folder / algorithm, log, plan, EmbeddedRunner(), progress)
    return report(*(folder / algorithm for algorithm in ALGORITHMS), out=folder / "report")
