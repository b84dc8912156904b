"""Whole studies, from a researcher's question to the sentences that answer it."""

import html
import re
import shutil

import pytest

import recloop
from tests import support
from tests.snippets import ROOT

PLUGINS = """
class ByHistory:
    def rerank(self, pool, length, context):
        return pool[:, :length] if context.history().size else None

class Blind:
    def rerank(self, pool, length, context):
        return pool[:, :length]

class Personal:
    personal = True
    def fit(self, log): ...
    def recommend(self, queries, length):
        return [[0, 1]] * len(queries)
"""


def text_of(page):
    return " ".join(html.unescape(re.sub("<.*?>", " ", page)).split())


def study(folder, text, **arguments):
    """The comparison, and the report's HTML."""
    # One artist has most of the plays of the group `few`.
    label = support.TRAIN.ArtistId.map({2: "few", 21: "few"}).fillna("many")
    (folder / "study.toml").write_text(text)
    comparison = recloop.study(
        folder / "study.toml",
        folder / "out",
        data=support.TRAIN.assign(Label=label),
        test=support.TEST,
        quiet=True,
        **arguments,
    )
    return comparison, (folder / "out/report/report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def grouped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grouped")
    return folder / "out", *study(
        folder,
        """
        rounds = 6
        seeds = 3
        controls = true
        metrics = ["share:label=few", "first_slot", "f1"]
        margins.f1 = 0.5
        measures.first_slot = '''select iteration, count(distinct item_id) as value
            from probes where rank = 1 group by 1'''
        settings.data.attributes = "label"
        arms.plain = {}
        arms.boost.rerank = { name = "group", attribute = "label", values = "few", weight = -40 }
        """,
    )


@pytest.mark.slow
def test_a_groups_share_and_a_measure_of_ones_own_get_verdicts(grouped):
    out, comparison, page = grouped
    rows = comparison[comparison.control.isna()].set_index("metric")
    plainly = recloop.sql(
        out,
        """select arm, avg(share) as share, avg(firsts) as firsts from (
            select p.arm, run, avg((artist_id in ('2', '21'))::int) as share,
                count(distinct item_id) filter (rank = 1) as firsts
            from probes p join items using (run, item_id) where iteration = 2 group by all
        ) group by arm""",
    ).set_index("arm")
    assert rows["mean"][:2].tolist() == pytest.approx(plainly.loc["boost"].tolist())
    assert (rows.verdict.iloc[0], rows.margin_verdict["f1"]) == ("higher", "equivalent")
    assert 0 < rows.ranking_kept.iloc[0] < 1
    first = text_of(re.search("<p.*?</p>", page.partition("</h1>")[2], re.DOTALL)[0])
    real = support.TRAIN.ArtistId.isin([2, 21]).mean()
    assert re.match(
        rf"In “plain”, over 2 nights, the share of slots for label=few .*real plays, {real:.1%}", first
    )
    assert all(
        part in first
        for part in ("the loop's part", "In “boost”", "One artist, artist 2,", "F1 is equivalent", "keeps")
    )


@pytest.mark.slow
def test_controls_lack_the_loop_and_nothing_else(grouped):
    out, comparison, _ = grouped
    assert set(comparison.dropna(subset="control").baseline) == {
        f"{arm}, {control}" for arm in ("plain", "boost") for control in ("no feedback", "frozen")
    }
    assert recloop.sql(
        out, "select distinct run, gini from metrics where arm = 'plain, frozen'"
    ).run.is_unique
    first_day = (
        recloop.sql(out, "select arm, count(*) n from listens where round <= 3 group by arm")
        .set_index("arm")
        .n
    )
    assert first_day["plain"] == first_day["plain, no feedback"]
    foreign = """
        select count(*) n from (from listens where arm = 'boost, no feedback') l
        anti join history h on h.run = l.run and session_id = listener_id and h.item_id = l.item_id"""
    assert recloop.sql(out, foreign).n[0] == 0


@pytest.mark.slow
def test_winners_are_means_over_seeds(grouped):
    out, _, page = grouped
    changes = recloop.sql(
        out,
        """select item_id, avg(change) as change, count(*) filter (change > 0) as wins from (
            select item_id, sum(playlists * (iteration - 1)) as change
            from exposure where arm = 'plain' group by run, item_id
        ) group by all order by change desc, item_id limit 1""",
    )
    item, change, wins = changes.iloc[0]
    assert re.search(
        rf"gained most .*? Seeds track {item} artist [\d ]+ \+{change:.{int(change < 10)}f} {wins} of 3",
        text_of(page),
    )


@pytest.mark.slow
def test_a_measure_in_someone_elses_folder_cannot_touch_other_files(grouped, tmp_path):
    out = shutil.copytree(grouped[0], tmp_path / "out")
    manifest, secret = (out / "study.json").read_text(), tmp_path / "secret.csv"
    secret.write_text("iteration,value\n0,1\n")
    for query in (f"from '{secret}'", f"copy (select 1) to '{tmp_path}/written.csv'"):
        (out / "study.json").write_text(re.sub('select iteration, count[^"]*', query, manifest))
        with pytest.raises(recloop.InputError, match="measure 'first_slot'"):
            recloop.sql(out, "from comparison")
    assert not (tmp_path / "written.csv").exists()


@pytest.mark.slow
def test_what_goes_by_history_is_not_priced_by_a_test_without_any(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGINS)
    comparison, page = study(
        tmp_path,
        f"""
        rounds = 3
        seeds = 3
        metrics = "f1"
        [arms]
        plain = {{}}
        exposure.rerank = "exposure"
        random.algorithm = "random"
        blind.rerank = "{tmp_path}/mine.py:Blind"
        consumption.rerank = "consumption"
        history.rerank = "{tmp_path}/mine.py:ByHistory"
        personal.algorithm = "{tmp_path}/mine.py:Personal"
        """,
    )
    assert comparison[comparison.verdict == "not tested"].arm.tolist() == [
        "consumption",
        "history",
        "personal",
    ]
    tradeoff = (tmp_path / "out/report/figures/tradeoff.svg").read_text()
    assert ("exposure" in tradeoff, "consumption" in tradeoff) == (True, False)
    assert "There is no verdict on F1: the playlists of “consumption” go by who asks" in text_of(page)


@pytest.mark.slow
def test_time_is_in_rounds_where_nights_differ(tmp_path):
    comparison, page = study(tmp_path, 'rounds = 6\nseeds = 1\ngrid."retraining.every" = [2, 3]')
    assert set(comparison["round"]) == {6}
    assert "over 6 rounds" in page
    assert ">Round<" in (tmp_path / "out/report/figures/overview.svg").read_text()


def test_a_group_that_is_spelled_in_two_ways_is_refused(tmp_path):
    plays = support.TRAIN.assign(gender=support.TRAIN.ArtistId.map({0: "Women", 1: "women"}).fillna("men"))
    options, message = {"attributes": ["gender"], "quiet": True}, "spelled both 'women' and 'Women'"
    with pytest.raises(recloop.InputError, match=message):
        recloop.study({"data": plays, "metrics": ["share:gender=women"]}, tmp_path / "study", **options)
    boost = {"name": "group", "attribute": "gender", "values": ["women"]}
    with pytest.raises(recloop.InputError, match=message):
        recloop.run(plays, tmp_path / "run", settings={"rerank": boost}, **options)
    boost["values"].append("Women")
    recloop.run(plays, tmp_path / "run", rounds=0, settings={"rerank": boost}, **options)
    with pytest.raises(recloop.InputError, match=message):
        recloop.plot(tmp_path / "run", "share:gender=women")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('metrics = "share:label=few"', "no item has the attribute 'label'.*--attributes"),
        ('metrics = "share:label=fwe"\nsettings.data.attributes = ["label"]', "one that occurs is 'few'"),
        ('settings.data.attributes = ["colour"]', "no column 'colour'"),
        ('measures.mine = "select iteration, gini from metrics"', "measure 'mine': it has no column value"),
        ('measures.mine = "select iteration, gnii as value from metrics"', "measure 'mine': .*gnii"),
        ('measures.mine = "drop view metrics"', "single select"),
        ('measures.gini = "from metrics"', "'gini' is taken"),
        ("margins.mrr = 0.01", "must be one of the metrics"),
        ("margins.f1 = 0", "margins.f1"),
        ('controls = "placebo"', "no-feedback"),
    ],
)
def test_a_wrong_question_is_refused_before_anything_runs(tmp_path, text, message):
    with pytest.raises(recloop.InputError, match=message):
        study(tmp_path, text)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.real_data
def test_the_example_on_women_artists_runs_from_the_raw_files(real_data, tmp_path):
    stations = sorted((real_data / "country_radio").iterdir())[-3:]
    comparison = recloop.study(
        ROOT / "examples/women_artists.toml",
        tmp_path,
        data=stations,
        rounds=3,
        seeds=3,
        arms=["no reranker", "boost"],
        quiet=True,
    )
    assert comparison.iloc[0][["arm", "metric", "verdict"]].tolist() == [
        "boost",
        "share:gender=women",
        "higher",
    ]
    answer = re.search('<p class="answer">(.*?)</p>', (tmp_path / "report/report.html").read_text("utf-8"))[1]
    assert re.search("gender=women .* the loop.*s part .* “boost”, .* F1", answer)
