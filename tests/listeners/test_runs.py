"""Whole runs with fitted listeners."""

import numpy as np
import pytest

import recloop
from examples.favourite_artists import FavouriteArtists
from tests import support

FITTED = {"protocol": "fitted", "releases.share": 0.2, "releases.until": 6, "rerank": "calibrated"}


@pytest.mark.slow
def test_one_digest_with_any_block_size_interrupted_or_not(tmp_path):
    support.run(tmp_path / "whole", FITTED)
    support.run(tmp_path / "cut", FITTED | {"block_size": 7}, rounds=2)
    recloop.resume(tmp_path / "cut", rounds=6, quiet=True)
    assert recloop.replay(tmp_path / "cut", quiet=True).digest[0] == support.digest(tmp_path / "whole")


@pytest.mark.slow
def test_listeners_who_are_offered_nothing_to_their_liking_play_their_own_music(tmp_path):
    log, found = recloop.generate(sessions=1500), {}
    for name in ("sknn", "random"):
        recloop.run(log, tmp_path / name, protocol="fitted", algorithm=name, rounds=3, quiet=True)
        found[name] = recloop.sql(tmp_path / name, "from listen_metrics").iloc[0]
    assert found["random"].organic_share > 2 * found["sknn"].organic_share
    assert found["random"].taste_fit < found["sknn"].taste_fit / 2
    assert found["random"].session_length == 11
    page = recloop.report(tmp_path / "sknn").read_text("utf-8")
    assert all(text in page for text in ("missed the real future by", "a recency of", "<b>assumed</b>"))


def test_a_held_out_session_is_asked_as_its_user(tmp_path):
    class Watching:
        def __init__(self):
            self.asked = {}

        def rerank(self, pool, length, context):
            if context.listeners is not None and len(pool) < 12 and not context.rounds_done:
                self.asked |= dict(zip(context.listeners.tolist(), context.history().tolist(), strict=True))
            return pool[:, :length]

    support.run(
        tmp_path, {"protocol": "fitted", "block_size": 100}, rounds=0, rerank=(watching := Watching())
    )
    held_out = recloop.sql(tmp_path, "select session_id::int as id from history where split = 'test'").id
    users = support.TEST.UserId[support.TEST.SessionId.isin(held_out)]
    lengths = sorted(sum(item >= 0 for item in history) for history in watching.asked.values())
    assert lengths == sorted(support.TRAIN[support.TRAIN.UserId.isin(users)].groupby("UserId").size())
    page = recloop.report(tmp_path).read_text("utf-8")
    assert ("†" in page, "too thin for a backtest" in page) == (False, True)


@pytest.mark.slow
def test_a_taste_of_ones_own_draws_the_seeds_and_the_organic_plays(tmp_path):
    support.run(
        tmp_path, {"protocol": "fitted", "listening.adoption": 0}, rounds=3, taste=FavouriteArtists(loyalty=1)
    )
    foreign = """
        select count(*) n
        from (select listener_id, item_id from listens union all select listener_id, item_id from seeds) l
        join (select distinct session_id as listener_id, user_id from history) using (listener_id)
        anti join history h using (user_id, item_id)"""
    assert recloop.sql(tmp_path, foreign).n[0] == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"choice": "taste"}, "needs a taste model"),
        ({"protocol": "fitted", "taste": "none"}, "needs a taste model"),
        ({"taste.memory": 5}, "unknown setting 'taste.memory'"),
        ({"protocol": "fitted", "listening.organic_own": 1}, "does not apply"),
    ],
)
def test_settings_that_would_be_ignored_are_refused(tmp_path, settings, message):
    with pytest.raises(recloop.InputError, match=message):
        support.run(tmp_path / "run", settings)


@pytest.mark.slow
@pytest.mark.real_data
def test_parity_holds_women_artists_within_a_point_of_their_share_of_the_plays(real_data, tmp_path):
    settings = {
        "data": {
            "user_column": "station",
            "attributes": "gender",
            "where": "gender is not null",
            "fixed_length": 15,
        },
        "rerank": {"name": "parity", "attribute": "gender", "values": "women"},
    }
    recloop.run(real_data / "country_radio", tmp_path, settings=settings, quiet=True)
    shares = recloop.sql(tmp_path, "from exposure_by('gender') where value = 'women' and iteration > 0")
    assert np.abs(shares.exposure_share - shares.play_share).max() < 0.01
