"""A study from its file to its report."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from recloop.analysis import report, sql
from recloop.broker import place
from recloop.configure import PathLike, given
from recloop.progress import RunProgress
from recloop.studies.budget import budget, size
from recloop.studies.design import design
from recloop.studies.file import StudyFile
from recloop.studies.inputs import check_same, read_inputs
from recloop.studies.running import Running, share_done
from recloop_analytics.manifest import MANIFEST, holds_study
from recloop_schemas.errors import InputError, RecloopError
from recloop_schemas.files import as_json, whole_file
from recloop_schemas.text import counted
from recloop_streams.writer import FolderWriter

if TYPE_CHECKING:
    import pandas as pd

    from recloop_ingest.load import Source


class Outcome(NamedTuple):
    page: Path | None
    failures: dict[str, str]

    def check(self) -> None:
        if self.failures:
            name, fault = next(iter(self.failures.items()))
            raise RecloopError(
                f"{counted(len(self.failures), 'run')} failed, first {name}: {fault}. "
                "The others are kept, and running the study again retries only these"
            )


def study(
    file: PathLike,
    out: PathLike,
    *,
    data: "Source | None" = None,
    test: "Source | None" = None,
    rounds: int | None = None,
    seeds: int | Sequence[int] | None = None,
    arms: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    broker: str | None = None,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Run or carry on the study in `file`, write its report under `out`, and return its `comparison`.

    `settings` are the overrides of `--set`. If a run fails the rest still run, and `RecloopError` follows.
    """
    study_file = StudyFile(Path(file), {**(settings or {}), **given(rounds=rounds)}, seeds)
    conduct(study_file, Path(out), data, test, arms=arms, jobs=jobs, broker=broker, quiet=quiet).check()
    return sql(out, "from comparison")


def conduct(
    file: StudyFile,
    out: Path,
    data: "Source | None",
    test: "Source | None",
    *,
    arms: Sequence[str] = (),
    jobs: int | None = None,
    broker: str | None = None,
    quiet: bool = False,
    dry_run: bool = False,
) -> Outcome:
    """Everything is checked before anything is written."""
    planned, say = design(file, [arms] if isinstance(arms, str) else arms), RunProgress(quiet=quiet).say
    if (
        out.exists()
        and not holds_study(out)
        and (not out.is_dir() or any(p.suffix != ".tmp" for p in out.iterdir()))
    ):
        raise InputError(f"{out} holds other files; choose a new or empty folder")
    if kafka := place(out, broker, None):
        kafka.check(planned.runs[0].plan.settings)
        jobs = jobs or 1  # One run's services are five processes already.
    inputs = read_inputs(file, planned.runs, data, test)
    check_same(planned.runs, inputs, out)
    for _, reading in inputs.values():
        say(reading.brief())

    left = {run.name: 1 - share_done(run, out) for run in planned.runs}
    due = [run for run in planned.runs if left[run.name] > 0]
    seeds = len(file.heading.seeds)
    shape = f"{counted(len(left) // seeds, 'arm')} with {counted(seeds, 'seed')}"
    say(f"{shape}: {counted(len(left), 'run')}, {len(due):,} to do")
    if due:
        cost = budget(left, due, inputs, jobs)
        say(str(cost))
        free = shutil.disk_usage(next(path for path in (out, *out.absolute().parents) if path.exists())).free
        if cost.disk > free:
            raise InputError(f"the study needs about {size(cost.disk)} in {out}, and {size(free)} are free")
    if dry_run:
        return Outcome(None, {})

    with FolderWriter(out):  # Its lock keeps a second study out.
        with whole_file(out / MANIFEST) as manifest:
            manifest.write(as_json(planned.manifest))
        failures = Running(out.absolute(), inputs, cost.jobs, broker, quiet).run(due) if due else {}
        return Outcome(
            report(out) if any(share_done(run, out) >= 1 for run in planned.runs) else None, failures
        )
