import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recloop import InputError
from recloop.configure import assignments, configure
from recloop_schemas.settings.nesting import flatten
from recloop_schemas.settings.run import Settings
from tests import support


def plan(*texts, config=None):
    return configure(config, assignments(texts))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("algorithm.kk=3", "unknown setting 'algorithm.kk' for sknn; the nearest is 'algorithm.k'"),
        ("adoption=0.5", "the nearest is 'listening.adoption'"),
        ("listenin.share=0.5", "the nearest is 'listening.share'"),
        ("round=3", "the nearest is 'rounds'"),
        ("data.gap=3", "the nearest is 'data.gap_minutes'"),
        ("algorithm=sknm", "the nearest is 'sknn'"),
        ("protocol=text", "'paper', 'released' or 'fitted'"),
        ("listening.share=2", "'listening.share' cannot be '2'"),
        ("listening.share=nan", "'listening.share' cannot be 'nan'"),
        ("rounds=-1", "'rounds' cannot be"),
        ("rerank=group", "'rerank.attribute'"),
        ("rerank=http://127.0.0.1", "only an algorithm"),
        ("share", "KEY=VALUE"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(InputError, match=message):
        plan(text)


def test_an_address_may_hold_no_secret():
    with pytest.raises(InputError, match="RECLOOP_TOKEN") as refusal:
        plan("algorithm=http://me:hunter2@127.0.0.1")
    assert "hunter2" not in str(refusal.value)


def test_a_protocol_is_only_a_set_of_defaults():
    paper, released = (
        flatten(plan(f"protocol={name}").settings.model_dump()) for name in ("paper", "released")
    )
    undone = [
        f"{key}={'null' if value is None else value}"
        for key, value in paper.items()
        if released[key] != value
    ]
    assert len(undone) == 10
    assert plan(*undone, "protocol=released").settings == Settings().model_copy(
        update={"protocol": "released"}
    )


def test_resolved_settings_survive_the_log():
    settings = plan(
        "protocol=released", "accuracy.sessions=null", "choice=decay", "algorithm=gru4rec"
    ).settings
    assert Settings.model_validate_json(settings.model_dump_json()) == settings


def test_set_wins_over_the_file(tmp_path):
    config = tmp_path / "settings.toml"
    config.write_text('rounds = 6\nrerank = "exposure"\n[algorithm]\nk = 5\nm = 9\n', encoding="utf-8-sig")
    settings, _, rounds = plan("algorithm.k=7", "rerank.weight=2", config=config)
    assert (rounds, settings.algorithm.k, settings.algorithm.m) == (6, 7, 9)
    assert (settings.rerank.name, settings.rerank.weight) == ("exposure", 2)


def test_ids_stay_text_and_plugin_options_are_json():
    settings = plan(
        "rerank=group",
        "rerank.attribute=item_id",
        "rerank.values=007",
        "algorithm=a:B",
        "algorithm.options.n=2",
    ).settings
    assert (settings.rerank.values, settings.algorithm.options) == (["007"], {"n": 2})


options = st.dictionaries(
    st.text('ab."', max_size=3) | st.sampled_from(["name", "options"]),
    st.recursive(
        st.none() | st.integers(0, 3),
        lambda inner: (
            st.lists(inner, max_size=2) | st.dictionaries(st.text('a."', max_size=2), inner, max_size=2)
        ),
        max_leaves=4,
    ),
    max_size=3,
)


@given(st.sampled_from(["algorithm", "rerank", "choice"]), options)
def test_a_plugins_options_survive_every_way_of_giving_them(part, own):
    nested = {part: {"name": "a:B", "options": own}}
    ways = [
        nested,
        flatten(nested),
        {part: "a:B", f"{part}.options": own},
        assignments([f"{part}=a:B", f"{part}.options={json.dumps(own)}"]),
    ]
    for way in ways:
        settings = configure(None, way, {"protocol": "released"}).settings
        assert getattr(settings, part).options == own
        assert Settings.model_validate_json(settings.model_dump_json()) == settings


def test_one_option_with_a_dot_is_set_by_quoting_it(tmp_path):
    (config := tmp_path / "settings.toml").write_text(
        '[algorithm]\nname = "a:B"\noptions.weights = { "last.fm" = 2, b = 1 }'
    )
    settings = plan('algorithm.options.weights."last.fm"=3', config=config).settings
    assert settings.algorithm.options == {"weights": {"last.fm": 3, "b": 1}}


ONE_ENTRY = """
import sys
from typing import Literal
import numpy as np
from recloop_schemas.settings.rerankers import PoolSettings

class Reverse:
    def __init__(self, settings):
        self.first = settings.first
    def rerank(self, pool, length, context):
        return np.pad(pool[:, self.first::-1], [(0, 0), (0, length - self.first - 1)], constant_values=-1)

class ReverseSettings(PoolSettings):
    implementation = "reverse:Reverse"
    name: Literal["reverse"] = "reverse"
    first: int = 1

sys.modules["recloop_recommenders.rerankers.reverse"] = sys.modules[__name__]
from recloop.cli import main
main()
"""


@pytest.mark.slow
def test_a_new_reranker_takes_its_class_and_one_entry(tmp_path):
    def command(*words):
        return subprocess.check_output([sys.executable, "-c", ONE_ENTRY, *words], cwd=tmp_path, text=True)

    support.TRAIN.to_csv(tmp_path / "plays.csv")
    assert "reverse" in command("run", "--help")
    command(
        "run",
        "plays.csv",
        "--out=run",
        "--rounds=1",
        "--algorithm=popular",
        "--rerank=reverse",
        "--set=rerank.first=2",
    )
    assert command("sql", "run", "select fill_rate from metrics", "--format=csv").split() == [
        "fill_rate",
        "0.1",
    ]
