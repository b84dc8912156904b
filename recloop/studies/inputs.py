"""A study's data, read once for each way of reading it."""

from collections.abc import Sequence
from contextlib import ExitStack

from recloop.api.generate import synthetic_files
from recloop.sources import Input, Sources
from recloop.studies.design import PlannedRun
from recloop.studies.file import StudyFile
from recloop_ingest.load import Source
from recloop_schemas.errors import InputError
from recloop_schemas.settings.data import DataSettings
from recloop_services.start_events import check_fit


def read_inputs(
    file: StudyFile, runs: Sequence[PlannedRun], data: "Source | None", test: "Source | None"
) -> dict[DataSettings, Input]:
    """`data` and `test` win over the file's. Settings that the data cannot serve are refused."""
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
    return inputs
