"""The README and the docs work as written. A block fenced as `bash` needs more than a log and a run."""

import re
import shutil

import pytest

import recloop
from tests.snippets import ROOT, run_snippet
from tools import settings_page

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|sql)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)")


@pytest.fixture(scope="module")
def workplace(tmp_path_factory):
    """What the README's first steps leave behind."""
    folder = tmp_path_factory.mktemp("workplace")
    recloop.generate(folder / "plays.tsv", sessions=2000)
    recloop.run(folder / "plays.tsv", folder / "runs/sknn", quiet=True)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_snippets_run(page, workplace, tmp_path):
    if page.name != "README.md":
        shutil.copytree(workplace, tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for language, code in BLOCK.findall(page.read_text()):
        if language == "sql":
            assert len(recloop.sql(tmp_path / "runs/sknn", code).columns)
        else:
            run_snippet(language, code, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in LINK.findall(page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_settings_page_is_current():
    assert settings_page.PAGE.read_text() == settings_page.page(), "run python -m tools.settings_page"
