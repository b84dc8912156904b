import json

import pandas as pd
import pytest

import recloop
from tests import support

COLUMNS = ["gini", "coverage", "repeat_share", "same_artist_share"]


def test_the_real_future_is_measured_as_by_hand():
    # Each user's last fifth is the plays 0, 9, where 0 is a repeat by the artist of 9.
    rows = [
        (user, at, item, item % 3)
        for user in range(100)
        for at, item in enumerate([0, 1, 2, 3, 4, 5, 6, 7, 0, 9])
    ]
    log = pd.DataFrame(rows, columns=["user_id", "order", "item_id", "artist_id"])
    found = recloop.backtest(log, quiet=True).set_index("listener")
    assert found.index.tolist() == ["real", "fitted", "popularity", "own-past"]
    assert found.loc["real"].tolist() == pytest.approx([7 / 9, 2 / 9, 0.5, 1, 2])
    assert found.repeat_share["own-past"] == 1


@pytest.mark.slow
def test_the_fitted_listener_knows_nothing_of_the_future():
    log = recloop.generate(sessions=600, users=20)
    future = log.Time > log.Time.quantile(0.8)
    shuffled = log.copy()
    shuffled.loc[future, ["ItemId", "ArtistId"]] = (
        log.loc[future, ["ItemId", "ArtistId"]].sample(frac=1, random_state=0).values
    )
    first, second = (recloop.backtest(each, quiet=True) for each in (log, shuffled))
    assert first[1:].equals(second[1:])
    assert first.repeat_share[0] > second.repeat_share[0]


@pytest.mark.slow
def test_the_command_gives_json_and_a_page(tmp_path):
    recloop.generate(tmp_path / "plays.tsv", sessions=600)
    done = support.command("backtest", tmp_path / "plays.tsv", "--json", "--out", tmp_path / "page")
    rows = json.loads(done.stdout)
    assert all(set(COLUMNS) < row.keys() for row in rows)
    page = (tmp_path / "page/backtest.html").read_text("utf-8")
    assert all(
        text in page
        for text in (f"{rows[1]['gini']:.3f}", "synthetic", "<b>assumed</b>", "figure-concentration")
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "too thin to backtest"),
        ({"data.test_share": 0.1}, "cannot honour"),
        ({"rerank": "exposure"}, "cannot honour"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(recloop.InputError, match=message):
        recloop.backtest(support.TRAIN, settings=settings)


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["30music_users", "lastfm_year"])
def test_real_listeners_are_matched(real_data, name):
    found = recloop.backtest(real_data / f"{name}.tsv.gz", quiet=True).set_index("listener")
    gaps = (found.loc["fitted"] - found.loc["real"]).abs()
    assert (gaps[["gini", "repeat_share", "same_artist_share"]] <= [0.03, 0.04, 0.04]).all()
