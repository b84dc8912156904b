"""Intervals, tests and verdicts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from recloop_analytics.comparison import Arm, compare, summarise
from recloop_analytics.report.findings import verdicts
from recloop_analytics.statistics import holm
from tests import support


def arm(name, ginis, population=None):
    return Arm(name, {seed: [{"gini": 0}, {"gini": gini}] for seed, gini in ginis.items()}, population)


def test_a_comparison_is_scipys_paired_test_on_the_shared_seeds():
    ours, theirs = {3: 0.52, 1: 0.61, 2: 0.73, 9: 5.0}, {1: 0.60, 2: 0.71, 3: 0.505, 4: 0.0}
    (row,) = compare([(arm("a", ours), arm("b", theirs))], ["gini", "f1"]).to_pylist()
    expected = stats.ttest_rel([0.61, 0.73, 0.52], [0.60, 0.71, 0.505])
    assert (row["p"], row["low"], row["high"]) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    assert (row["seeds"], row["mean"], row["verdict"]) == (3, pytest.approx(0.62), "higher")
    assert verdicts([row]) == "Gini is higher by 0.0150."
    # One of four tests, the same difference is no longer clear.
    rows = compare([(arm("a", ours), arm("b", theirs))] * 4, ["gini"]).to_pylist()
    assert verdicts(rows[:1]) == "There is no clear difference in Gini."


def test_a_summary_is_a_t_interval():
    values = [0.2, 0.3, 0.7]
    last = summarise([arm("a", dict(enumerate(values)))]).to_pylist()[-1]
    assert (last["low"], last["high"]) == pytest.approx(stats.t.interval(0.95, 2, 0.4, stats.sem(values)))


@pytest.mark.parametrize(
    ("ours", "population", "verdict"),
    [
        ({0: 1, 1: 2, 2: 3}, None, "no clear difference"),
        ({0: 0, 1: 1, 2: 2}, None, "lower"),
        ({0: 9, 1: 9}, None, "too few seeds"),
        ({0: 9}, None, "too few seeds"),
        ({0: 0, 1: 1, 2: 2}, "another share", "not comparable"),
    ],
)
def test_verdicts(ours, population, verdict):
    table = compare([(arm("a", ours, population), arm("b", {0: 1, 1: 2, 2: 3}))], ["gini"])
    assert table["verdict"].to_pylist() == [verdict]


def test_holm_on_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@given(st.lists(st.floats(0, 1), max_size=8))
def test_holm_rejects_what_the_step_down_procedure_rejects(ps):
    left = sorted(ps)
    while left and left[0] * len(left) < 0.05:
        left.pop(0)
    assert sorted(p for p, corrected in zip(ps, holm(ps), strict=True) if corrected >= 0.05) == left


@pytest.mark.slow
def test_of_1000_comparisons_with_no_true_difference_3_to_7_percent_are_called_different(tmp_path):
    pool = [support.run(tmp_path / str(seed), rounds=3, seed=seed).to_dict("records") for seed in range(24)]
    random = np.random.default_rng(0)

    def share_called_different(seeds, metrics):
        called = 0
        for _ in range(1000):
            drawn = random.choice(len(pool), (2, seeds), replace=False)
            pair = tuple(Arm("arm", {seed: pool[run] for seed, run in enumerate(runs)}) for runs in drawn)
            called += set(compare([pair], metrics)["verdict"].to_pylist()) != {"no clear difference"}
        return called / 1000

    shares = [share_called_different(5, ["gini"]), share_called_different(3, ["gini", "popularity", "f1"])]
    assert all(0.03 <= share <= 0.07 for share in shares), shares
