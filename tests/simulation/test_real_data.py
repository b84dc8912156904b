"""Full-size SKNN runs on #nowplaying, against the curves of an independent program."""

import shutil

import pytest

import recloop

pytestmark = pytest.mark.real_data


@pytest.mark.parametrize(
    ("settings", "gini"),
    [
        ({"protocol": "paper"}, [0.606, 0.611, 0.642, 0.666]),
        ({"protocol": "released"}, [0.466, 0.680, 0.885, 0.922]),
        ({"protocol": "released", "probe.seeds": "first"}, [0.466, 0.520, 0.573, 0.575]),
    ],
    ids=["paper", "released", "fixed probe"],
)
def test_gini_over_the_iterations(real_data, tmp_path, settings, gini):
    train, test = (real_data / f"nowplaying_{split}.tsv.gz" for split in ("train", "test"))
    metrics = recloop.run(train, tmp_path / "run", test=test, settings=settings, quiet=True)
    shutil.rmtree(tmp_path / "run")
    assert metrics.gini[[0, 1, 5, 10]].tolist() == pytest.approx(gini, abs=0.015)
