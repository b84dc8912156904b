import pytest

import recloop
from recloop_ingest.load import load
from recloop_ingest.synthetic import Synthetic
from recloop_schemas.errors import InputError


def generate(*size, **named):
    return Synthetic(*size, **named).log()


def sizes(log):
    return tuple(log[column].nunique() for column in ("SessionId", "ItemId", "ArtistId"))


@pytest.mark.parametrize("size", [(1, 1, 1), (3, 2, 2), (500, 900, 40)])
def test_the_sizes_asked_for(size):
    assert sizes(generate(*size)) == size


def test_the_seed_decides_the_log():
    assert generate(100).equals(generate(100))
    assert not generate(100).equals(generate(100, seed=1))


def test_the_shape_of_nowplaying():
    log = generate(shape="nowplaying")
    _, reading = load(log)
    assert sizes(log) == (128_077, 60_416, 11_461)
    assert reading.events == pytest.approx(953_381, rel=0.01)
    assert reading.gini == pytest.approx(0.571, abs=0.02)
    assert (reading.session_lengths.min, reading.session_lengths.median, reading.session_lengths.max) == (
        2,
        6,
        30,
    )


def test_the_shape_of_30music_scaled():
    log = generate(shape="30music", scale=0.05)
    assert sizes(log)[:2] == (8300, 22_300)
    assert len(log) == pytest.approx(140_000, rel=0.03)


def test_sessions_stay_on_topic_and_the_item_table_fits():
    log = generate(3000).merge(Synthetic(3000).item_table(), on=["ItemId", "ArtistId"], how="left")
    follows = log["SessionId"].diff() == 0
    assert log["Title"].str.startswith("Synthetic").all()
    assert (
        (log["genre"] == log["genre"].shift())[follows].mean()
        > 0.9
        > 3 * log["genre"].value_counts().max() / len(log)
    )


@pytest.mark.parametrize("name", ["plays.tsv", "new/plays.csv.gz", "plays.parquet"])
def test_a_saved_log_is_still_called_synthetic_and_is_never_overwritten(tmp_path, name):
    log = recloop.generate(tmp_path / name, sessions=50, item_table=tmp_path / "items.tsv")
    dataset, reading = load(tmp_path / name, items=tmp_path / "items.tsv")
    assert (reading.synthetic, reading.events) == (True, len(log))
    assert "synthetic" in reading.brief()
    assert dataset.catalogue.attribute("genre").null_count == 0
    assert not load(log.drop(columns="Synthetic"))[1].synthetic
    with pytest.raises(InputError, match="already taken"):
        recloop.generate(tmp_path / name)


@pytest.mark.parametrize(
    "wrong",
    [
        {"sessions": 0},
        {"items": 2, "artists": 3},
        {"shape": "x"},
        {"scale": float("nan")},
        {"seed": -1},
        {"scale": 1e9},
    ],
)
def test_impossible_sizes_are_refused(wrong):
    with pytest.raises(InputError):
        generate(**wrong)
