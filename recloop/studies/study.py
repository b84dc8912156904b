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
from recloop.studies.worker import ArmPlugins
from recloop_analytics.collection import Collection
from recloop_analytics.manifest import MANIFEST, holds_study, run_path
from recloop_recommenders.plugins.objects import packed, providing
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
    arms: str | Sequence[str] = (),
    jobs: int | None = None,
    broker: str | None = None,
    cluster: object = None,
    redo: bool = False,
    replace: bool = False,
    quiet: bool = False,
    dry_run: bool = False,
) -> Outcome:
    """Everything is checked before anything is written. The file's objects must have been provided."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}")
    planned, say = design(file, [arms] if isinstance(arms, str) else arms), RunProgress(quiet=quiet).say
    if (
        out.exists()
        and not holds_study(out)
        and (not out.is_dir() or any(p.suffix != ".tmp" for p in out.iterdir()))
    ):
        raise InputError(f"{out} holds other files; choose a new or empty folder")
    runner, every_arm = runner_for(out, broker), {run.arm: run.plan.settings for run in planned.runs}
    for settings in every_arm.values():
        runner.check(settings)
    plugins = {arm: ArmPlugins.of(settings) for arm, settings in every_arm.items()}
    code = {arm: own.code for arm, own in plugins.items()}
    with providing(packed(name for own in code.values() for name in own)):  # Trying them may change them.
        inputs = read_inputs(file, planned.runs, data, test)
    earlier = survey(planned.runs, inputs, code, out, redo=redo or replace, replace=replace)
    for _, reading in inputs.values():
        say(reading.brief())

    left = {
        run.name: 1 if run in (*earlier.stale, *earlier.other) else 1 - share_done(run, out)
        for run in planned.runs
    }
    due = [run for run in planned.runs if run not in earlier.finished]
    seeds = len(file.heading.seeds)
    shape = f"{counted(len(left) // seeds, 'arm')} with {counted(seeds, 'seed')}"
    say(f"{shape}: {counted(len(left), 'run')}, {len(due):,} to do")
    if earlier.stale:
        say(f"{counted(len(earlier.stale), 'run')} made with other code will start again from the first step")
    if earlier.other:
        say(f"{counted(len(earlier.other), 'run')} made with other settings or data will be replaced")
    if earlier.damaged:
        say(f"{counted(len(earlier.damaged), 'damaged run')} will be mended, first {earlier.damaged[0].name}")
    with ExitStack() as stack:
        pool = stack.enter_context(_pool(cluster, say))
        if due:
            plans = {run.arm: run.plan for run in due}
            capacity = pool.check({arm: plan.settings for arm, plan in plans.items()}, plugins)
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
            for run in earlier.other:
                with FolderWriter(run_path(out, run.name)) as writer:
                    writer.clear()
            with atomic_write(out / MANIFEST) as manifest:
                manifest.write(as_json(planned.manifest))
            failures = (
                Scheduler(out.absolute(), inputs, plugins, pool, cost.jobs, broker, quiet).run(due)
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
