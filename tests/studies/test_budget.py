import pytest

from recloop.studies.budget import Capacity, budget
from recloop.studies.design import design
from recloop.studies.file import StudyFile
from recloop.studies.inputs import read_inputs
from recloop_recommenders.algorithms import neural

CORES, WORK = 4, 40_000


@pytest.mark.parametrize(("seeds", "threads"), [(1, None), (4, None), (8, None), (4, 2)])
def test_a_neural_study_is_estimated_to_use_each_core_once(seeds, threads, monkeypatch):
    def estimate(settings, dataset, rounds):
        return neural.DurationEstimate(WORK / (settings.algorithm.threads or CORES), 0, "", 0)

    monkeypatch.setattr(neural, "estimate", estimate)
    settings = {"algorithm": {"name": "narm", "threads": threads}}
    file = StudyFile({"synthetic": {"sessions": 50}, "seeds": seeds, "settings": settings}, {})
    runs = design(file).runs
    inputs, left = read_inputs(file, runs, None, None), {run.name: 1 for run in runs}
    found = budget(left, runs, inputs, None, Capacity(CORES, 1e12, 1e12, is_local=True))
    assert found.seconds == pytest.approx(seeds * WORK / CORES, rel=0.01)
