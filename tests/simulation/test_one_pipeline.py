"""`run`, `evaluate`, `tune` and `serve` give the same playlists for the same settings, or refuse them."""

import httpx
import pytest

import recloop
from recloop import InputError
from tests import support
from tests.simulation.test_http import serving

PIPELINES = [
    {"playlist.exclude_seed": True},
    {"algorithm.k": 1, "playlist.padding": "popular", "playlist.exclude_seed": True},
    {"algorithm.k": 1, "playlist.padding": "random"},
    {"rerank": {"name": "explore", "rate": 1}},
    {"rerank": {"name": "artist-cap", "cap": 1}, "playlist.length": 25},
    {"rerank": {"name": "group", "attribute": "artist_id", "values": ["1", "2", "3"], "weight": 40}},
    {"rerank": "examples.xquad:XQuad", "playlist.exclude_seed": True},
]
NEXT_ITEM = """
select avg(coalesce(1 / rank, 0)) as mrr, avg((rank is not null)::int) as hr
from (select *, position - 1 as prefix_length from history where split = 'test' and position > 1)
left join (from answers where rank <= 20) using (session_id, prefix_length, item_id)
"""


def evaluate(settings, **arguments):
    return recloop.evaluate(support.TRAIN, support.TEST, settings=settings, quiet=True, **arguments).iloc[0]


@pytest.mark.parametrize("settings", PIPELINES, ids=str)
def test_evaluate_measures_the_playlists_of_a_run(tmp_path, settings):
    support.run(tmp_path, settings | {"accuracy.queries": "prefixes"}, rounds=0)
    measured, plain = evaluate(settings), evaluate({"algorithm.k": settings.get("algorithm.k", 50)})
    assert measured[["mrr@20", "hr@20"]].tolist() == pytest.approx(
        recloop.sql(tmp_path, NEXT_ITEM).iloc[0].tolist()
    )
    assert measured["mrr@20"] != plain["mrr@20"]


def test_tune_measures_and_searches_the_reranker_too():
    log = support.made_up_log(sessions=400, items=300)
    search, fixed = {"rerank.rate": [0.0, 1.0]}, {"algorithm": {"k": 50, "m": 500, "similarity": "cosine"}}
    rows = recloop.tune(log, rerank="explore", search=search, settings=fixed, quiet=True).set_index(
        "rerank.rate"
    )
    assert rows["hr@20"][0] > 3 * rows["hr@20"][1]
    excluding = recloop.tune(log, trials=1, settings={"playlist.exclude_seed": True}, quiet=True)
    assert excluding["mrr@20"][0] != recloop.tune(log, trials=1, quiet=True)["mrr@20"][0]


@pytest.mark.parametrize(
    "settings",
    [
        *({"rerank": name} for name in ("exposure", "consumption")),
        *({"rounds": 3}, {"choice": "top"}, {"listening.share": 0.5}, {"retraining.mode": "never"}),
        *({"accuracy.length": 5}, {"protocol": "released"}, {"seeds.length": 2}, {"playlist.length": 5}),
    ],
    ids=str,
)
def test_a_setting_that_evaluate_cannot_honour_is_refused(settings):
    with pytest.raises(InputError, match=f"evaluate cannot honour .*{next(iter(settings))}"):
        recloop.evaluate("not read.tsv", settings=settings)


def test_evaluate_takes_its_part_of_a_runs_config_and_names_the_rest(tmp_path, capsys):
    (config := tmp_path / "run.toml").write_text("rounds = 6\nplaylist.exclude_seed = true")
    measured = recloop.evaluate(support.TRAIN, support.TEST, config=config).iloc[0]
    assert "these apply only to a run: rounds" in capsys.readouterr().err
    assert measured["mrr@20"] == evaluate({"playlist.exclude_seed": True})["mrr@20"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [PIPELINES[1] | {"rerank": "exposure", "playlist.length": 12}, {"rerank": "consumption"}, PIPELINES[-1]],
    ids=str,
)
def test_serve_answers_as_the_last_probe_was_answered(tmp_path, settings):
    support.run(tmp_path, settings)
    probe = recloop.tail(tmp_path, events=["recommendations"]).query("kind == 'probe' and number == 2")
    plugins = ["--plugin", settings["rerank"]] if ":" in settings["rerank"] else []
    asked = {"query": probe.seed.tolist(), "listener": list(range(len(probe)))}
    with (
        serving(tmp_path, *plugins) as (_, address),
        httpx.Client(base_url=address, trust_env=False) as client,
    ):
        assert client.post("/playlists", json=asked).json() == {"playlist": probe.playlist.tolist()}
        scored = client.post("/playlists?scores=true", json=asked).json()
        assert [len(row) for row in scored["scores"]] == [len(row) for row in probe.playlist]
        stranger = client.post("/playlists", json={"query": asked["query"][:1], "listener": [9999]})
        assert (stranger.status_code, "unknown listener" in stranger.text) == (422, True)
    with serving(tmp_path, "--model-only") as (_, address):
        bare = httpx.post(f"{address}/playlists", json=asked, trust_env=False).json()["playlist"]
    assert bare != probe.playlist.tolist()
    assert all(seed[0] in playlist for seed, playlist in zip(asked["query"][:5], bare, strict=False))
