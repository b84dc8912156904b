"""A study's data, read once for each way of reading it."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from recloop import lifecycle
from recloop.api.generate import synthetic_files
from recloop.configure import Plan
from recloop.progress import RunProgress
from recloop.sources import Input, Sources
from recloop.studies.design import PlannedRun
from recloop.studies.file import StudyFile
from recloop_analytics.collection import Collection
from recloop_analytics.measures import group_of, with_own
from recloop_analytics.runs import own_values
from recloop_ingest.load import Source
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import DataSettings
from recloop_services.releases import hold_back
from recloop_services.runners.registry import runner_for
from recloop_services.start_events import check_fit


def read_inputs(
    file: StudyFile, runs: Sequence[PlannedRun], data: "Source | None", test: "Source | None"
) -> dict[DataSettings, Input]:
    """`data` and `test` win over the file's. Settings and metrics that the data cannot serve are refused."""
    heading, inputs = file.heading, {}
    if data is None:
        data = [file.path.parent / path for path in heading.data] or None
        if test is None:
            test = [file.path.parent / path for path in heading.test] or None
    with ExitStack() as stack:
        items = None
        if data is None:
            if heading.synthetic is None:
                raise InputError(f"{file.path} names no data; add --data FILE")
            data, items = stack.enter_context(synthetic_files(**heading.synthetic.model_dump()))
        for settings in dict.fromkeys(run.plan.data for run in runs):
            inputs[settings] = Sources(data, test, items).read(settings)
    for plan in {run.arm: run.plan for run in runs}.values():
        check_fit(plan.settings, inputs[plan.data].dataset.catalogue)
        hold_back(*inputs[plan.data], plan.settings.releases)
    for metric, (dataset, _) in product(heading.metrics, inputs.values()):
        if group := group_of(metric):
            dataset.catalogue.members(group[0], group[1:], f"metric '{metric}'")
    if heading.measures:
        _try_measures(heading.measures, inputs[runs[0].plan.data], runs[0].plan)
    return inputs


def _try_measures(queries: Mapping[str, str], log: Input, plan: Plan) -> None:
    """On a run with no step yet, which has every view and costs nothing to query."""
    with TemporaryDirectory() as scratch:
        with lifecycle.start(
            Path(scratch), log, plan, runner_for(Path(scratch), None), RunProgress(quiet=True)
        ):
            pass
        measures = with_own([], queries)
        with Collection.open(scratch).runs[0].database(confined=True) as database:
            for name in queries:
                own_values(database, name, measures[name])
