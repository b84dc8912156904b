"""A study's data, read once for each way of reading it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from recloop.data import generate
from recloop.studies.design import PlannedRun
from recloop.studies.file import StudyFile
from recloop_analytics.manifest import run_path
from recloop_ingest.load import Source, load
from recloop_schemas.dataset import Dataset
from recloop_schemas.errors import DamagedLogError, InputError
from recloop_schemas.options import flatten
from recloop_schemas.reading import DataSettings, Reading
from recloop_schemas.settings import Settings
from recloop_services.opening import check_fit, opening_events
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
    with TemporaryDirectory() as scratch:
        items = None
        if data is None:
            if heading.synthetic is None:
                raise InputError(f"{file.path} names no data; add --data FILE")
            data, items = Path(scratch, "synthetic.tsv"), Path(scratch, "synthetic-items.tsv")
            generate(data, **heading.synthetic.model_dump(), item_table=items)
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
            hashes[plan.data] = opening_events(*inputs[plan.data], Settings(), 0)[0].data
        then, now = (flatten(s.model_dump(mode="json")) for s in (folder.started.settings, plan.settings))
        faults = [f"{k} = {then.get(k)}, not {now.get(k)}" for k in then | now if then.get(k) != now.get(k)]
        faults += ["other data"] * (folder.started.data != hashes[plan.data])
        faults += [f"{folder.goal} rounds, more than {plan.rounds}"] * (folder.goal > plan.rounds)
        if faults:
            raise InputError(f"{path} was started with {faults[0]}; choose a new folder for a changed study")
