"""The README and the docs work as written. A block fenced as `bash` or `text` is one that cannot run here."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import recloop
from tools import settings_page

ROOT = Path(__file__).parents[1]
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


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_snippets_run(page, workplace, tmp_path):
    if page.name != "README.md":
        shutil.copytree(workplace, tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "sql":
            assert len(recloop.sql(tmp_path / "runs/sknn", code).columns)
            continue
        command = ["bash", "-euo", "pipefail", "-c"] if language == "sh" else [sys.executable, "-c"]
        result = subprocess.run(
            [*command, code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, code + result.stdout + result.stderr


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
