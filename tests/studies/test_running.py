"""Whole studies, with real workers."""

import json
import subprocess
import time
from pathlib import Path

import pytest

import recloop
from recloop import lifecycle
from recloop.configure import configure
from recloop.progress import RunProgress
from recloop.sources import Input
from recloop.studies.worker import ArmPlugins, Job, finish
from recloop_analytics.collection import Collection
from recloop_analytics.report.findings import Findings
from recloop_ingest.load import load
from recloop_services.runners.embedded import EmbeddedRunner
from tests import support

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {"data": support.TRAIN, "test": support.TEST, "quiet": True}


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes longer than these studies do."""
    monkeypatch.setattr("recloop_analytics.report.files.write_report", lambda _, out: out)


@pytest.mark.slow
def test_does_my_reranker_help(tmp_path):
    out, overrides = (
        tmp_path / "a study [1]",
        ["--set", 'grid.algorithm=["sknn"]', "--set", "synthetic.sessions=300"],
    )
    done = support.command(
        "study", EXAMPLES / "reranker.toml", "--out", out, "--rounds", 3, "--seeds", 3, *overrides
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.index("of disk") < done.stderr.index("finished")
    assert done.stdout.splitlines()[2].split()[:2] == ["sknn,", "exposure"]

    moved = out.rename(tmp_path / "moved")
    ginis = recloop.sql(
        moved, "pivot (from metrics where iteration = 1) on rerank using first(gini) group by seed"
    )
    first = recloop.sql(moved, "from comparison").iloc[0]
    assert (first.metric, first.baseline, first.verdict) == ("gini", "sknn, no reranker", "lower")
    assert first.difference == pytest.approx((ginis.exposure - ginis.none).mean())
    assert list(recloop.sql(moved, "from listens limit 1").columns[:5]) == [
        "run",
        "arm",
        "seed",
        "rerank",
        "round",
    ]
    page = (moved / "report/report.html").read_text("utf-8")
    assert all(
        text in page
        for text in ("Gini is lower by", "not cover its assumptions", "figure-tradeoff", "is synthetic")
    )
    assert "Poly" in (moved / "report/figures/overview.svg").read_text("utf-8")
    assert (moved / "report/tables/comparison.tex").read_text("utf-8").count(" lower ") >= 1


@pytest.mark.slow
def test_how_much_does_adoption_matter(tmp_path, no_report):
    file, out = EXAMPLES / "adoption.toml", tmp_path / "study"
    comparison = recloop.study(file, out, rounds=0, seeds=1, jobs=1, **SMALL)
    assert set(comparison.difference) == {0}
    comparison = recloop.study(file, out, rounds=3, seeds=1, jobs=1, **SMALL)
    assert (len(comparison), set(comparison.verdict)) == (12, {"too few seeds"})
    organic = recloop.sql(out, "select listening_adoption, organic_share from listen_metrics order by 1")
    assert list(organic.organic_share) == pytest.approx([1, 0.75, 0.5, 0], abs=0.05)
    support.run(tmp_path / "alone", {"listening.adoption": 0.5, "listening.organic_own": 1}, rounds=3)
    assert support.digest(out / "runs/listening.adoption=0.5-seed0") == support.digest(tmp_path / "alone")

    manifest = (out / "study.json").read_bytes()
    changes = {
        r"other settings \(playlist.length is 30, not 5\)": {"settings": {"playlist.length": 5}},
        "other data": {"data": support.TRAIN[1:]},
        "3 rounds, more than 2": {"rounds": 2},
    }
    for message, change in changes.items():
        with pytest.raises(recloop.InputError, match=f"started with {message}"):
            recloop.study(file, out, **SMALL | change)
    assert (out / "study.json").read_bytes() == manifest


@pytest.mark.slow
def test_a_study_goes_on_past_failed_runs_and_retries_them(tmp_path, no_report):
    switch, file, out = tmp_path / "switch", tmp_path / "study.toml", tmp_path / "study"
    file.write_text(f"""
        seeds = 1
        rounds = 0
        baseline = "sound"
        settings.algorithm.name = "tests.studies.models:Fragile"
        settings.algorithm.options.switch = {json.dumps(str(switch))}
        arms.dies.algorithm.options.fault = "die"
        arms.raises.algorithm.options.fault = "raise"
        arms.sound = {{}}
        arms.filtered.data.min_session_length = 3
    """)
    switch.touch()
    with pytest.raises(recloop.RecloopError, match="2 runs failed, first dies-seed0: its process died"):
        recloop.study(file, out, jobs=1, **SMALL)
    runs = recloop.sql(out, "from runs")
    assert list(runs.run[runs.finished]) == ["sound-seed0", "filtered-seed0"]
    assert list(recloop.sql(out, "from metrics").data_min_session_length) == [1, 3]
    assert "Left out, as unfinished or failed: 2 of the study's 4 runs." in Findings(
        Collection.open(out)
    ).cautions(["gini"])

    switch.unlink()
    verdicts = dict(recloop.study(file, out, jobs=1, **SMALL)[["arm", "verdict"]].values)
    assert verdicts == {"dies": "too few seeds", "raises": "too few seeds", "filtered": "not comparable"}


@pytest.mark.slow
def test_runs_share_a_first_model_only_where_they_would_train_the_same(tmp_path, monkeypatch):
    from recloop_recommenders.algorithms.neural import NeuralRecommender

    fits, fit = [], NeuralRecommender.fit
    monkeypatch.setattr(NeuralRecommender, "fit", lambda model, log: fits.append(fit(model, log)))
    neural, data = (
        {"algorithm": {"name": "gru4rec", "epochs": 1, "units": 8}},
        Input(*load(support.TRAIN, support.TEST)),
    )

    def fits_after(name, settings):
        plan, runner = configure(None, neural, {"rounds": 3}, settings), EmbeddedRunner()
        with lifecycle.start(tmp_path / name, data, plan, runner, RunProgress(quiet=True)):
            pass
        assert finish(Job(tmp_path / name, 3, tmp_path, runner, ArmPlugins.of(plan.settings).objects)) is None
        return len(fits)

    changes = {
        "plain": {},
        "reranked": {"rerank": "exposure"},
        "seed": {"seed": 1},
        "wide": {"algorithm.units": 9},
    }
    assert [fits_after(*change) for change in changes.items()] == [1, 1, 2, 3]
    support.run(tmp_path / "alone", neural, rounds=3, rerank="exposure")
    assert support.digest(tmp_path / "reranked") == support.digest(tmp_path / "alone")


@pytest.mark.slow
def test_a_killed_study_leaves_no_worker_and_carries_on(tmp_path, no_report):
    support.TRAIN.to_csv(tmp_path / "plays.tsv", sep="\t", index=False)
    (file := tmp_path / "study.toml").write_text('data = "plays.tsv"\nseeds = 1\nrounds = 60')
    out = tmp_path / "study"
    run = out / "runs/default-seed0"
    with subprocess.Popen([*support.COMMAND, "study", file, "--out", out, "--quiet"]) as study:
        while not (run / "control/closed/round-0002.json").exists():
            assert study.poll() is None
            time.sleep(0.01)
        study.kill()
    while recloop.status(run).state[0] == "running":
        time.sleep(0.05)
    assert recloop.status(run).state[0] == "interrupted"
    recloop.study(file, out, quiet=True)
    recloop.run(tmp_path / "plays.tsv", tmp_path / "alone", rounds=60, quiet=True)
    assert support.digest(run) == support.digest(tmp_path / "alone")


@pytest.mark.parametrize(
    ("text", "data", "message"),
    [
        ("", None, "names no data"),
        ('data = "lost.tsv"', None, "lost.tsv"),
        ('grid.algorithm = ["sknn", "cagh"]', support.TRAIN.drop(columns="ArtistId"), "cagh needs artists"),
    ],
)
def test_bad_input_leaves_nothing_behind(tmp_path, text, data, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(recloop.InputError, match=message):
        recloop.study(tmp_path / "study.toml", tmp_path / "out", data=data, quiet=True)
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "study.toml").touch()
    with pytest.raises(recloop.InputError, match="holds other files"):
        recloop.study(tmp_path / "study.toml", tmp_path, **SMALL)
