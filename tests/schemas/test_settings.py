import pytest

from recloop import InputError
from recloop.configure import assignments, configure
from recloop_schemas.options import flatten
from recloop_schemas.settings import Settings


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
        ("protocol=text", "'paper' or 'released'"),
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
