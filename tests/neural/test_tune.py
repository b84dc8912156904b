import json
import tomllib

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import recloop
from recloop.cli import app
from recloop.configure import configure
from recloop.tuning.validation import split_validation
from recloop_recommenders.contract import catalogue_of
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.errors import InputError, RecloopError

SMALL = {"algorithm.units": 8, "algorithm.epochs": 1}


@pytest.fixture(scope="module")
def plays():
    return recloop.generate(sessions=300)


class Shifted:
    """Recommends the items that come `by` places after the query's last."""

    def __init__(self, by=0):
        self.by = by

    def fit(self, log):
        self.items = len(log.catalogue)

    def recommend(self, queries, length):
        last = queries.sessions.values[queries.sessions.offsets[1:] - 1]
        return ((last[:, None] + self.by + np.arange(length)) % self.items).astype(np.int32)


def test_validation_is_the_latest_tenth_without_unseen_items():
    sessions = Ragged.of([[0, 2, 4]] * 18 + [[4, 1, 2, 2], [3, 0]])
    catalogue, train, validation = split_validation(catalogue_of(5), sessions)
    assert catalogue.table["item_id"].to_pylist() == ["000000", "000002", "000004"]
    assert train.tolist() == [[0, 1, 2]] * 18
    assert validation.tolist() == [[2, 1, 1]]


def test_the_file_holds_the_best_trial_and_what_was_given(plays, tmp_path):
    given = {"algorithm.similarity": "cosine", "listening.share": 0.5, "retraining.window": None}
    rows = recloop.tune(
        plays, out=tmp_path / "best.toml", trials=8, metric="mrr@20", settings=given, quiet=True
    )
    settings = configure(tmp_path / "best.toml").settings
    assert sorted(rows["trial"]) == list(range(1, 9))
    assert rows["mrr@20"].is_monotonic_decreasing
    assert rows.set_index("trial").loc[1, ["algorithm.k", "algorithm.m"]].tolist() == [50, 2500]
    assert [settings.algorithm.k, settings.algorithm.m] == rows.loc[
        0, ["algorithm.k", "algorithm.m"]
    ].tolist()
    assert (settings.algorithm.similarity, settings.listening.share) == ("cosine", 0.5)


def test_the_held_out_sessions_play_no_part(plays):
    late = plays["SessionId"] > 250
    tests = plays[late], plays[late].assign(ItemId=plays["ItemId"].iloc[0])
    found = [recloop.tune(plays[~late], test, algorithm="sr", trials=4, quiet=True) for test in tests]
    pd.testing.assert_frame_equal(*(rows.drop(columns="seconds") for rows in found))


@pytest.mark.parametrize("algorithm", ["gru4rec", "narm", "sasrec"])
def test_neural_models_are_tuned(plays, algorithm):
    rows = recloop.tune(plays, algorithm=algorithm, trials=2, settings=SMALL, quiet=True)
    assert rows["algorithm.learning_rate"].nunique() == 2
    assert rows["hr@20"].notna().all()
    assert "algorithm.epochs" not in rows


def test_a_search_ends_when_every_choice_has_been_tried(plays):
    assert sorted(recloop.tune(plays, algorithm="cagh", quiet=True)["algorithm.own_artist"]) == [False, True]


def test_a_search_ends_when_time_is_up(plays):
    assert len(recloop.tune(plays, minutes=1e-9, quiet=True)) == 1


def test_a_plugins_options_are_searched(tmp_path):
    steps = [(session, f"{(session + 30 * n) % 100:02d}") for session in range(200) for n in range(4)]
    plays = pd.DataFrame(steps, columns=["SessionId", "ItemId"]).assign(Time=range(len(steps)))
    search, out = {"algorithm.options.by": [5, 30, 60]}, tmp_path / "best.toml"
    rows = recloop.tune(plays, out=out, algorithm=f"{__file__}:Shifted", search=search, quiet=True)
    assert rows["mrr@20"].tolist() == [1, 0, 0, 0]
    assert tomllib.loads(out.read_text())["algorithm"]["options"] == {"by": 30}


def test_a_diverging_trial_is_recorded_and_never_chosen(plays):
    wild = SMALL | {"algorithm.learning_rate": 1e6}
    search = {"algorithm.learning_rate": [0.01]}
    rows = recloop.tune(plays, algorithm="narm", trials=2, settings=wild, search=search, quiet=True)
    assert rows["trial"].tolist() == [2, 1]
    assert "diverged" in rows["error"][1]
    with pytest.raises(RecloopError, match="every trial failed"):
        recloop.tune(plays, algorithm="narm", trials=1, settings=wild, quiet=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algorithm": "popular"}, "no settings left"),
        ({"search": {"algorithm.kk": (1, 5)}}, "unknown setting 'algorithm.kk'"),
        ({"search": {"algorithm.k": (0, 5)}}, "'algorithm.k' cannot be 0"),
        ({"search": {"algorithm.k": (9, 5)}}, "from low to high"),
        ({"search": {"listening.listens": (1, 5)}}, "of the algorithm or the reranker"),
        ({"settings": {"listening.share": 0.5}}, "cannot honour the setting 'listening.share'"),
        ({"rerank": "consumption"}, "cannot honour rerank=consumption"),
        ({"trials": 0}, "'trials' cannot be 0"),
        ({"metric": "gini"}, "'metric' cannot be"),
        ({"out": __file__}, "already taken"),
    ],
)
def test_mistakes_are_refused_before_the_data_is_read(arguments, message):
    with pytest.raises(InputError, match=message):
        recloop.tune("missing.tsv", **arguments)


def test_too_few_sessions_are_refused(plays):
    with pytest.raises(InputError, match="too few to tune on"):
        recloop.tune(plays[plays["SessionId"] < 6], quiet=True)


def test_the_command_writes_a_file_that_other_commands_read(plays, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plays.to_csv("plays.tsv", sep="\t", index=False)
    command = (
        "tune plays.tsv --out best.toml --trials 3 --json --search algorithm.k=3:9 --search algorithm.m=70,80"
    )
    best = json.loads(CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout)
    assert configure("best.toml").settings.algorithm.k == best["algorithm.k"]
    assert recloop.evaluate("plays.tsv", config="best.toml", quiet=True)["hr@20"][0] > 0
