from pathlib import Path

import pytest

from recloop.studies.design import design
from recloop.studies.file import StudyFile

FILES = sorted((Path(__file__).parents[2] / "examples/paper").glob("*/*.toml"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_each_of_the_papers_studies_has_valid_settings_and_baselines(path):
    planned = design(StudyFile(path, {}, None))
    assert {run.plan.settings.seed for run in planned.runs} == set(range(5))
    assert planned.manifest.baselines
