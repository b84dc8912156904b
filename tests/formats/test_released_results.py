"""Every count-based algorithm, reranker and choice model still gives the events that release 0.1.0 gave."""

import json
from pathlib import Path

import pytest

from tests import support

LINES = Path(__file__).with_name("digests-0.1.0.jsonl").read_text().splitlines()


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", [json.loads(line) for line in LINES], ids=lambda case: str(case["settings"]["seed"])
)
def test_the_digest_is_the_released_one(tmp_path, case):
    support.run(tmp_path, case["settings"], rounds=4)
    assert support.digest(tmp_path) == case["digest"]
