"""A study from its file to its report."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from recloop import lifecycle
from recloop.progress import RunProgress
from recloop.sizes import check_size, free_disk, size
from recloop.studies.budget import budget
from recloop.studies.design import design
from recloop.studies.file import StudyFile
from recloop.studies.inputs import read_inputs
from recloop.studies.pool import LocalPool, Pool
from recloop.studies.scheduler import Scheduler, share_done
from recloop.studies.survey import survey
from recloop_analytics.collection import Collection
from recloop_analytics.manifest import MANIFEST, holds_study, run_path
from recloop_recommenders.plugins.loading import fingerprints
from recloop_schemas.errors import InputError, RecloopError
from recloop_schemas.files import as_json, atomic_write
from recloop_schemas.text import counted
from recloop_services.runners.registry import last_runner, runner_for
from recloop_streams.writer import FolderWriter

if TYPE_CHECKING:
    from recloop_ingest.load import Source


class Outcome(NamedTuple):
    page: Path | None
    failures: dict[str, str]
    collection: Collection | None = None

    def check(self) -> None:
        if self.failures:
            name, fault = next(iter(self.failures.items()))
            raise RecloopError(
                f"{counted(len(self.failures), 'run')} failed, first {name}: {fault}. "
                "The others are kept, and running the study again retries only these"
            )


def conduct(
    file: StudyFile,
    out: Path,
    data: "Source | None",
    test: "Source | None",
    *,
    arms: Sequence[str] = (),
    jobs: int | None = None,
    broker: str | None = None,
    cluster: object = None,
    redo: bool = False,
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
    runner = runner_for(out, broker)
    runner.check(planned.runs[0].plan.settings)
    inputs = read_inputs(file, planned.runs, data, test)
    # Taken once, so that a file which is edited while the study runs fails those runs and joins no arm.
    code = {arm: fingerprints(plan.settings) for arm, plan in {r.arm: r.plan for r in planned.runs}.items()}
    earlier = survey(planned.runs, inputs, code, out, redo=redo)
    for _, reading in inputs.values():
        say(reading.brief())

    left = {run.name: 1 if run in earlier.stale else 1 - share_done(run, out) for run in planned.runs}
    due = [run for run in planned.runs if run not in earlier.finished]
    seeds = len(file.heading.seeds)
    shape = f"{counted(len(left) // seeds, 'arm')} with {counted(seeds, 'seed')}"
    say(f"{shape}: {counted(len(left), 'run')}, {len(due):,} to do")
    if earlier.stale:
        say(f"{counted(len(earlier.stale), 'run')} made with other code will start again from the first step")
    if earlier.damaged:
        say(f"{counted(len(earlier.damaged), 'damaged run')} will be mended, first {earlier.damaged[0].name}")
    with ExitStack() as stack:
        pool = stack.enter_context(_pool(cluster, say))
        if due:
            plans = {run.arm: run.plan for run in due}
            capacity = pool.check({arm: plan.settings for arm, plan in plans.items()}, code)
            for plan in plans.values():
                check_size(plan, inputs[plan.data].dataset, out, capacity.most_memory)
            say(str(cost := budget(left, due, inputs, jobs or runner.usual_jobs, capacity)))
            if cost.disk > (free := free_disk(out)):
                raise InputError(
                    f"the study needs about {size(cost.disk)} in {out}, and {size(free)} are free"
                )
        if dry_run:
            return Outcome(None, {})

        stack.enter_context(FolderWriter(out))  # Its lock keeps a second study out.
        with pool.open(out.absolute(), cost) if due else nullcontext():
            for run in earlier.stale:  # All now, so that an interruption leaves no arm with two versions.
                with FolderWriter(path := run_path(out, run.name)) as writer:
                    lifecycle.restart(writer, code[run.arm], last_runner(path, broker or "none"))
            with atomic_write(out / MANIFEST) as manifest:
                manifest.write(as_json(planned.manifest))
            failures = (
                Scheduler(out.absolute(), inputs, code, pool, cost.jobs, broker, quiet).run(due)
                if due
                else {}
            )
        if len(failures) == len(planned.runs):
            return Outcome(None, failures)
        from recloop_analytics.report.files import write_report

        collection = Collection.open(out)
        return Outcome(write_report(collection, out / "report"), failures, collection)


@contextmanager
def _pool(cluster: object, say: Callable[[str], None]) -> Iterator[Pool]:
    """`cluster` is None, a Dask scheduler's address or a Dask client, which is left open."""
    if cluster is None:
        yield LocalPool()
        return
    if not find_spec("distributed"):
        raise InputError('a study on a cluster needs Dask: in the checkout, pip install ".[cluster]"')
    from recloop.studies.cluster import ClusterPool, connect

    with connect(cluster) if isinstance(cluster, str) else nullcontext(cluster) as client:
        yield ClusterPool(client, say)
