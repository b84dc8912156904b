"""Intervals, tests and verdicts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from recloop_analytics.arms import Arm, summarise
from recloop_analytics.comparison import Pair, compare
from recloop_analytics.statistics import estimate, holm
from tests import support

BASELINE = {0: 1, 1: 2, 2: 3}


def arm(name, ginis, settings=None):
    return Arm(name, {seed: [{"gini": 0}, {"gini": gini}] for seed, gini in ginis.items()}, settings or {})


def scored(precisions, recalls=None, queries=None, **more):
    """An arm of one iteration, from each seed's scores of each held-out session."""
    recalls = precisions if recalls is None else recalls
    queries = np.ones(len(precisions[0])) if queries is None else queries
    curves, sessions = {}, {}
    for seed, columns in enumerate(zip(precisions, recalls, strict=True)):
        p, r = (np.average(column, weights=queries) for column in columns)
        curves[seed] = [{"precision": p, "recall": r, "f1": 2 * p * r / (p + r)}]
        sessions[seed] = {"queries": queries[None], "precision": columns[0][None], "recall": columns[1][None]}
    return Arm("arm", curves, session_scores=lambda: sessions, **more)


def row_of(ours, theirs, metric="gini", **more):
    (row,) = compare([Pair(ours, theirs)], [metric], **more).to_pylist()
    return row


def test_a_comparison_is_scipys_paired_test_on_the_shared_seeds():
    ours, theirs = (
        arm("a", {3: 0.52, 1: 0.61, 2: 0.73, 9: 5.0}),
        arm("b", {1: 0.60, 2: 0.71, 3: 0.505, 4: 0.0}),
    )
    (row,) = compare([Pair(ours, theirs)], ["gini", "f1"]).to_pylist()
    expected = stats.ttest_rel([0.61, 0.73, 0.52], [0.60, 0.71, 0.505])
    assert (row["p"], row["low"], row["high"]) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    assert (row["seeds"], row["mean"], row["verdict"]) == (3, pytest.approx(0.62), "higher")
    # One of four tests, the same difference is no longer clear.
    assert compare([Pair(ours, theirs)] * 4, ["gini"])["verdict"][0].as_py() == "no clear difference"


def test_a_summary_is_a_t_interval():
    values = [0.2, 0.3, 0.7]
    last = summarise([arm("a", dict(enumerate(values)))]).to_pylist()[-1]
    assert (last["low"], last["high"]) == pytest.approx(stats.t.interval(0.95, 2, 0.4, stats.sem(values)))


def test_where_seeds_agree_accuracy_is_scipys_paired_test_on_the_sessions():
    ours, theirs = np.random.default_rng(0).random((2, 199))
    row = row_of(scored([ours] * 5), scored([theirs] * 5), "precision")
    expected = stats.ttest_rel(ours, theirs)
    assert (row["p"], row["low"], row["high"]) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    assert row["sessions"] == 199
    summary = summarise([scored([ours] * 5)]).to_pylist()[0]
    assert summary["high"] == pytest.approx(stats.t.interval(0.95, 198, ours.mean(), stats.sem(ours))[1])


def test_the_error_of_f1_over_sessions_of_unequal_weight_is_that_of_a_bootstrap():
    random = np.random.default_rng(0)
    precisions, queries = random.random(400) ** 3, random.integers(1, 30, 400).astype(float)
    recalls = np.minimum(1, 3 * precisions * random.random(400))

    def f1(p, r, weights):
        p, r = np.average(p, weights=weights), np.average(r, weights=weights)
        return 2 * p * r / (p + r)

    resampled = stats.bootstrap(
        (precisions, recalls, queries), f1, paired=True, method="basic", n_resamples=3000, random_state=0
    )
    found = scored([precisions] * 3, [recalls] * 3, queries).curve("f1")[0]
    assert found.error == pytest.approx(resampled.standard_error, rel=0.05)


@pytest.mark.parametrize("seeds", [3, 5])
@pytest.mark.parametrize(
    ("by_seed", "by_both", "by_session"),
    [(0.01, 0, 0), (0, 0.1, 0), (0, 0, 0.1), (0.01, 0.1, 0.1), (0.02, 0.05, 0.1)],
    ids=["seeds", "seeds within sessions", "sessions", "both", "mostly seeds"],
)
def test_with_no_true_difference_3_to_7_percent_are_called_different(seeds, by_seed, by_both, by_session):
    random = np.random.default_rng(seeds)

    def noisy():
        shapes = (by_seed, (seeds, 1)), (by_both, (seeds, 199)), (by_session, (1, 199))
        return scored(0.5 + sum(random.normal(0, size, shape) for size, shape in shapes))

    verdicts = [row_of(noisy(), noisy(), "f1")["verdict"] for _ in range(1000)]
    assert 30 <= verdicts.count("higher") + verdicts.count("lower") <= 70


@pytest.mark.parametrize(
    ("ours", "settings", "verdict", "reason"),
    [
        (BASELINE, None, "no clear difference", "equal in every seed"),
        ({0: 0, 1: 1, 2: 2}, None, "no variance", "the same difference"),
        ({0: 1.1, 1: 2.1, 2: 3.1}, None, "no variance", "the same difference"),
        ({0: 9, 1: 9}, None, "too few seeds", "at least 3"),
        ({0: 9}, None, "too few seeds", "at least 3"),
        ({0: 0, 1: 1, 2: 2}, {"data": "other"}, "not comparable", "their data"),
        ({0: 0, 1: 1, 2: 2}, {"listening.share": 0.5}, "not comparable", "listening.share (0.5 and unset)"),
    ],
)
def test_verdicts_without_a_test(ours, settings, verdict, reason):
    row = row_of(arm("a", ours, settings), arm("b", BASELINE))
    assert (row["verdict"], row["p"]) == (verdict, None)
    assert reason in row["reason"]


@pytest.mark.parametrize(
    ("setting", "barred"),
    [
        ("rounds", {"gini", "precision", "recall", "listen_gini", "organic_share"}),
        ("playlist.length", {"gini"}),
        ("accuracy.length", {"precision", "recall"}),
        ("accuracy.recall", {"recall"}),
        ("listening.listens", {"listen_gini"}),
        ("algorithm.k", set()),
    ],
)
def test_what_can_be_compared_goes_by_metric(setting, barred):
    metrics = ["gini", "precision", "recall", "listen_gini", "organic_share"]
    arms = (Arm("a", {0: [dict.fromkeys(metrics, 1)]}, {setting: value}) for value in (5, 6))
    rows = compare([Pair(*arms)], metrics).to_pylist()
    assert {row["metric"] for row in rows if row["verdict"] == "not comparable"} == barred
    assert all(row["difference"] is None for row in rows if row["metric"] in barred)


def test_arms_with_other_nights_are_compared_after_the_same_round():
    def every(rounds, days):
        curve = [{"gini": at * rounds, "listen_gini": 1} for at in range(days + 1)]
        return Arm("a", {0: curve}, {"retraining.every": rounds})

    gini, listens = compare([Pair(every(3, 10), every(4, 7))], ["gini", "listen_gini"]).to_pylist()
    assert (gini["round"], gini["mean"], gini["baseline_mean"]) == (24, 24, 24)
    assert listens["reason"] == "they differ in retraining.every (3 and 4)"
    assert row_of(every(3, 3), every(4, 2))["reason"] == "their nights never fall after the same round"


def test_an_arm_that_the_accuracy_test_could_not_exercise_gets_no_verdict_on_accuracy():
    ours, theirs = np.random.default_rng(0).random((2, 3, 50))
    row = row_of(scored(ours), scored(theirs, untested="why"), "f1", margins={"f1": 0.5})
    assert [row[name] for name in ("verdict", "reason", "difference", "margin_verdict")] == [
        "not tested",
        "why",
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("shift", "verdict"),
    [(0, "equivalent"), (0.05, "non-inferior"), (-0.05, "not shown"), (-0.012, "not shown")],
)
def test_a_margin_is_two_one_sided_tests(shift, verdict):
    noise = np.random.default_rng(0).normal(0, 0.1, 300)
    noise += shift - noise.mean()
    row = row_of(
        scored([0.5 + noise] * 3), scored([np.full(300, 0.5)] * 3), "precision", margins={"precision": 0.02}
    )
    above = stats.ttest_1samp(noise, -0.02, alternative="greater").pvalue < 0.05
    below = stats.ttest_1samp(noise, 0.02, alternative="less").pvalue < 0.05
    assert (
        row["margin_verdict"]
        == verdict
        == {(1, 1): "equivalent", (1, 0): "non-inferior"}.get((above, below), "not shown")
    )


def test_only_accuracy_can_be_non_inferior():
    row = row_of(arm("a", {0: 2, 1: 3.1, 2: 4}), arm("b", BASELINE), margins={"gini": 0.1})
    assert row["margin_verdict"] == "not shown"


def test_the_seeds_needed_give_a_power_of_four_in_five():
    # By Cohen's tables, half a standard deviation takes 34 pairs.
    assert estimate([-0.5, 0.5, 1.5]).seeds_needed(0.05) == 34
    row = row_of(arm("a", {0: 0.5, 1: 2.5, 2: 4.5}), arm("b", BASELINE))
    assert (row["seeds_needed"], row["reason"]) == (34, "about 34 seeds would probably settle it")
    ours, theirs = np.random.default_rng(0).random((2, 199))
    row = row_of(scored([ours] * 5), scored([theirs] * 5), "f1")
    assert (row["seeds_needed"], "more held-out sessions" in row["reason"]) == (None, True)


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
            pair = Pair(*(Arm("arm", {seed: pool[run] for seed, run in enumerate(runs)}) for runs in drawn))
            called += set(compare([pair], metrics)["verdict"].to_pylist()) != {"no clear difference"}
        return called / 1000

    shares = [share_called_different(5, ["gini"]), share_called_different(3, ["gini", "popularity", "f1"])]
    assert all(0.03 <= share <= 0.07 for share in shares), shares
