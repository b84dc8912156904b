"""A study's data, read once for each way of reading it."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from recloop.data import synthetic_files
from recloop.studies.design import PlannedRun
from recloop.studies.file import StudyFile
from recloop_analytics.manifest import run_path
from recloop_ingest.load import Source, load
from recloop_schemas.dataset import Dataset
from recloop_schemas.errors import DamagedLogError, InputError
from recloop_schemas.history import data_hash, history_events
from recloop_schemas.reading import DataSettings, Reading
from recloop_services.opening import check_fit
from recloop_streams.folder import RunFolder, holds_run


class Input(NamedTuple):
    dataset: Dataset
    reading: Reading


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
            inputs[settings] = Input(*load(data, test, settings, items=items))
    for plan in {run.arm: run.plan for run in runs}.values():
        check_fit(plan.settings, inputs[plan.data].dataset.catalogue)
    return inputs


def check_same(runs: Sequence[PlannedRun], inputs: Mapping[DataSettings, Input], study: Path) -> None:
    """Refuse to carry on runs that began with other settings or data: their results would be mixed up."""
    hashes: dict[DataSettings, str] = {}
    for name, _, plan in runs:
        if not holds_run(path := run_path(study, name)):
            continue
        try:
            folder = RunFolder(path)
        except DamagedLogError as error:
            raise DamagedLogError(f"{error}; delete {path} to run it anew") from None
        if plan.data not in hashes:
            hashes[plan.data] = data_hash(history_events(inputs[plan.data].dataset))
        difference = folder.started.difference(plan.settings, hashes[plan.data])
        if difference or folder.goal > plan.rounds:
            fault = difference or f"{folder.goal} rounds, more than {plan.rounds}"
            raise InputError(f"{path} was started with {fault}; choose a new folder for a changed study")
