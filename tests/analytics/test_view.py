"""`recloop view`, in a real browser."""

import os
import shutil
import subprocess
from contextlib import ExitStack
from urllib.parse import quote

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import recloop
from tests import support
from tests.analytics.handmade import HOSTILE, hostile_run
from tests.support import viewing

pytestmark = pytest.mark.browser

expect.set_options(timeout=120_000)

CUT_OFF = """() => [...document.querySelectorAll('td, th, p, li, dd, h1, h2, input, button, figure svg')]
    .filter(each => each.getBoundingClientRect().right > innerWidth + 1).map(each => each.outerHTML)"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    page = browser.new_page()
    page.set_default_timeout(120_000)
    yield page
    page.close()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = {
        "listening.share": 0.7,
        "listening.adoption": 0.7,
        "releases.share": 0.2,
        "playlist.length": 12,
    }
    support.run(folder := tmp_path_factory.mktemp("view") / "run", settings, rounds=7)
    return folder


@pytest.fixture(scope="module")
def site(run):
    def files():
        return {file: file.stat().st_mtime_ns for file in [run, *run.rglob("*")]}

    before = files()
    with viewing(run) as address:
        yield address
    assert files() == before


def follow(page, selector):
    """A click alone returns as soon as the next page begins to arrive, when its tables may still be empty."""
    with page.expect_navigation(wait_until="load"):
        page.click(selector)


def table(page, name):
    rows = page.locator(f"#{name} tbody tr").all_inner_texts()
    return dict([int(cell.replace(",", "")) for cell in row.split()] for row in rows)


def pairs(run, query):
    return dict(recloop.sql(run, query).to_numpy().tolist())


@pytest.mark.parametrize(("width", "which"), [(1280, "release_round = 0"), (390, "release_round > 3")])
def test_from_a_search_to_the_numbers_that_sql_gives(run, site, page, width, which):
    def assert_numbers(where):
        items = f"(select item_id from items where {where})"
        exposure = f"select iteration, sum(playlists) from exposure where item_id in {items} group by 1"
        assert table(page, "exposure") == pairs(run, exposure)
        listens = pairs(run, f"select round, count(*) from listens where item_id in {items} group by 1")
        assert table(page, "listens") == dict.fromkeys(range(1, 8), 0) | listens
        assert page.locator("#figure-course .panels svg").count() == 2
        assert not page.evaluate(CUT_OFF)

    def ids(selector):
        return [link.split()[-1] for link in page.locator(f"{selector} > a").all_inner_texts()]

    page.set_viewport_size({"width": width, "height": 800})
    page.goto(site)
    assert "has finished its 7 rounds" in page.inner_text("#progress")
    assert not page.evaluate(CUT_OFF)
    first, second = (each.bounding_box() for each in page.locator("#figure-overview .panels svg").all()[:2])
    assert (first["x"] == second["x"]) == (width == 390)

    item, artist, plays = recloop.sql(run, f"from items where {which} order by plays desc").iloc[0, :3]
    page.fill("[name=q]", item)
    follow(page, "button")
    assert page.locator("#tracks tbody tr").first.inner_text().split() == [
        "track",
        item,
        "artist",
        artist,
        str(plays),
    ]
    assert not page.evaluate(CUT_OFF)
    follow(page, "#tracks a")
    assert_numbers(f"item_id = '{item}'")
    follow(page, "dd a")
    assert_numbers(f"artist_id = '{artist}'")

    listener = page.inner_text("#listeners a")
    follow(page, "#listeners a")
    assert not page.evaluate(CUT_OFF)
    for view, order, selector in [
        ("seeds", "position", ".seed span"),
        ("recommendations", "rank", ".playlist li"),
        ("listens", "position", ".listens li"),
    ]:
        rows = f"from {view} where listener_id = '{listener}'"
        query = f"select round, list(item_id order by {order}) {rows} group by 1"
        logged = {number: list(items) for number, items in pairs(run, query).items()}
        shown = {number: ids(f"#round-{number} {selector}") for number in range(1, 8)}
        assert logged
        assert {number: items for number, items in shown.items() if items} == logged
    own = f"from listens where listener_id = '{listener}' and source = 'organic'"
    assert page.locator(".listens em").count() == len(recloop.sql(run, own)) > 0


def test_what_is_refused(site, tmp_path):
    with httpx.Client(base_url=site, trust_env=False, timeout=120) as client:
        assert site.startswith("http://127.0.0.1:")
        assert client.get("/", headers={"host": "elsewhere.example"}).status_code == 403
        assert client.get("/", headers={"host": "localhost:1"}).status_code == 200
        assert client.post("/").status_code == 405
        for kind in ("track", "artist", "listener"):
            missing = client.get(f"/{kind}", params={"id": "' or true; --"})
            assert (missing.status_code, f"There is no {kind}" in missing.text) == (404, True)
    (tmp_path / "notes.txt").touch()
    for folder, message in (tmp_path, "is not a run folder"), (tmp_path / "typo", "no such folder"):
        with pytest.raises(recloop.InputError, match=message):
            recloop.view(folder)


def test_names_stay_text_and_damage_shows(browser, tmp_path):
    run, happened = hostile_run(tmp_path / "<img src=x onerror=alert(3)>"), []
    page = browser.new_page(bypass_csp=True)  # Without its content policy the site must be as harmless.
    page.on("dialog", lambda dialog: (happened.append(dialog.message), dialog.dismiss()))
    with viewing(run) as site:
        page.on("request", lambda request: request.url.startswith(site) or happened.append(request.url))
        pages = [f"/{kind}?id={quote(name)}" for kind in ("track", "artist") for name in HOSTILE[:4:3]]
        for path in [
            "/",
            f"/search?q={quote(HOSTILE[0])}",
            "/listener?id=s0",
            *pages,
            f"/listener?id={HOSTILE[0]}",
        ]:
            page.goto(site + path, timeout=120_000)
            assert any(name in page.text_content("#page") for name in HOSTILE[:4:3]), path
            assert page.locator("body script, img").count() == 0
        assert run.name in page.inner_text("#progress")

        page.goto(site)
        (run / "listens/listens-round-0001.parquet").write_bytes(b"other")
        expect(page.locator("#progress")).to_contain_text("is damaged")
        expect(page.locator("#page")).to_have_text("No numbers are shown from a damaged run.")
    expect(page.locator("#progress")).to_contain_text("The view has stopped")
    assert happened == []


def test_curves_grow_by_themselves_and_an_interruption_shows(page, tmp_path):
    (gate := tmp_path / "gate").touch()
    (out := tmp_path / "run").mkdir()
    support.TRAIN.to_csv(tmp_path / "plays.csv", index=False)
    command = [
        *support.COMMAND,
        "run",
        tmp_path / "plays.csv",
        "--out",
        out,
        "--choice",
        "tests.kafka.plugins:Gated",
    ]
    with ExitStack() as stack:
        page.goto(stack.enter_context(viewing(out)))
        page.evaluate("window.sameLoad = true")
        expect(page.locator("#progress")).to_contain_text("has not started")
        process = stack.enter_context(
            subprocess.Popen(command, env=os.environ | {"RECLOOP_TEST_GATE": str(gate)})
        )
        stack.callback(process.kill)
        for nights in (1, 3):
            gate.write_bytes(b"." * 3 * nights)
            expect(page.locator("#progress")).to_contain_text(f"in one process: {3 * nights} of 30 rounds")
            expect(page.locator(".answer")).to_contain_text(f"Over {nights} night")
            markers = page.locator("#figure-overview .panels svg").first.locator("g[clip-path] use")
            assert markers.count() == nights + 1
        process.kill()
        expect(page.locator("#progress")).to_contain_text("was interrupted after 9 of 30 rounds")
        expect(page.locator("#figure-lorenz")).to_be_visible()
        assert page.evaluate("window.sameLoad")
