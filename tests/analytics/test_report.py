"""The report, as files and in a real browser."""

import re
import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

import recloop
from tests.analytics.handmade import HOSTILE, hostile_run, write_run
from tests.support import TRAIN


@pytest.mark.browser
def test_hostile_names_stay_text_and_the_page_needs_nothing_else(tmp_path):
    names = ["<img src=x onerror=alert(3)>", r"_$\frac{$ & 坂本"]
    runs = [hostile_run(tmp_path / name, synthetic=True) for name in names]
    written = recloop.report(*runs, out=tmp_path / "out [1]")
    # Without its content policy the page must be just as harmless.
    alone = tmp_path / "alone.html"
    alone.write_text(re.sub("<meta http-equiv.*", "", written.read_text("utf-8")), "utf-8")
    happened = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("dialog", lambda dialog: (happened.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: happened.append(request.url))
        page.goto(alone.as_uri())
        text, legend = page.inner_text("body"), page.text_content("#figure-overview .legend")
        assert page.locator("script, img").count() == 0
        assert page.locator("#figure-lorenz svg").first.bounding_box()["height"] > 200
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert happened == [alone.as_uri()]
    assert all(name in text for name in [*HOSTILE[:-1], r"\x1b[2Jbell", "The data is synthetic"])
    assert all(name in legend for name in names)
    for figure in (written.parent / "figures").glob("*.svg"):
        assert "Synthetic data" in "".join(ElementTree.parse(figure).getroot().itertext())
    assert all(
        "synthetic" in table.read_text("utf-8").lower() for table in (written.parent / "tables").iterdir()
    )


def test_the_page_gives_the_numbers_of_the_log(story, tmp_path):
    run = shutil.copytree(story, tmp_path / "story")
    page = recloop.report(run)
    text = " ".join(re.sub("<.*?>", " ", page.read_text("utf-8")).split())
    assert page == run / "report" / "report.html"
    assert "Over 2 nights, Gini rose from 0.0000 to 0.7500, coverage fell from 4 to 1" in text
    assert "3 tracks vanished from all playlists, and 0 appeared" in text
    assert "B artist x 1 1 0 -1" in text
    assert "slots stayed empty in story" in text
    assert "ynthetic" not in text
    for name in ("overview", "lorenz", "playlists", "listening"):
        assert (page.parent / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_a_report_replaces_an_earlier_one_and_nothing_else(tmp_path):
    unfinished = write_run(tmp_path / "a", [[0, 1]], [[[0]], [[1]]], steps=1)
    empty = write_run(tmp_path / "b", [[0, 1, 1]], [[[]]])
    page = recloop.report(unfinished, empty, out=tmp_path / "page.html")
    assert "a is unfinished: 0 of 1 rounds" in page.read_text("utf-8")
    assert "they differ in their data" in page.read_text("utf-8")
    (stale := tmp_path / "page_files/figures/tradeoff.svg").touch()
    assert recloop.report(empty, out=page) == page
    assert not stale.exists()
    page.write_text("my own page")
    for out in (page, page / "folder"):
        with pytest.raises(recloop.InputError, match="choose another --out"):
            recloop.report(empty, out=out)
    assert page.read_text() == "my own page"


def test_a_run_with_no_iteration_yet(tmp_path):
    with pytest.raises(recloop.InputError, match="no iteration has finished"):
        recloop.report(write_run(tmp_path, [[0]], [[[0]]], steps=0))


def words_of(page):
    return " ".join(re.sub("(?s)<style.*?</style>|<footer.*|<.*?>", " ", page.read_text("utf-8")).split())


def test_a_shop_gets_its_own_words_and_no_panel_that_must_be_constant(tmp_path):
    names = {"SessionId": "session_id", "UserId": "visitor_id", "ItemId": "product_id", "ArtistId": "brand"}
    log = TRAIN.rename(columns=names).assign(title=lambda log: "track " + log.product_id.astype(str))
    settings = {"playlist.padding": "popular"}
    recloop.run(log, tmp_path, rounds=6, settings=settings, artist_column="brand", quiet=True)
    text = words_of(recloop.report(tmp_path))
    prose = text.partition("Winners and losers Winners")[0].partition("List slots at the first")[0]
    assert not re.findall(r"(?i)\b(?:track|listen|play|artist|music)\w*", prose)
    (mean,) = recloop.sql(
        tmp_path, "select count(*) / count(distinct session_id) n from history where split = 'train'"
    ).n
    assert f"A visitor stands for one real session of {mean:.1f} views on average" in text
    assert "30 users (column visitor_id )" in text
    assert "Products that gained most" in text
    assert "Brands that gained most" in text
    assert re.search(r"track \d+ brand \d+", text)  # The shop's own titles stay as they are.
    assert "listening.listens" in text
    drawn = "".join(file.read_text("utf-8") for file in tmp_path.glob("report/figures/*.svg"))
    assert "Brands per visitor" in drawn
    assert not re.findall("Fill rate|Ranking kept|Uptake|Session length", drawn)
