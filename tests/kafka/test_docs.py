"""The commands of docs/kafka.md that name the local broker work as written."""

import re

import pytest

import recloop
from tests.snippets import ROOT, run_snippet
from tests.support import digest

pytestmark = pytest.mark.kafka


def test_running_and_copying(broker, name, tmp_path):
    recloop.generate(tmp_path / "plays.tsv", sessions=200)
    recloop.run(tmp_path / "plays.tsv", tmp_path / "runs/sknn", quiet=True)
    for line in re.findall(
        r"^recloop .*127.0.0.1:9092.*", (ROOT / "docs/kafka.md").read_text(), re.MULTILINE
    ):
        ours = line.replace("127.0.0.1:9092", broker.address).replace("--name sknn", f"--name {name}")
        run_snippet("sh", ours, tmp_path)
    assert digest(tmp_path / "runs/kafka") == digest(tmp_path / "runs/copy") == digest(tmp_path / "runs/sknn")
