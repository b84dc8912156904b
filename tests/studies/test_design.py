"""From study files to runs and baselines."""

import pytest

from recloop import InputError
from recloop.configure import assignments
from recloop.studies.design import design
from recloop.studies.file import StudyFile
from recloop.studies.scheduler import holds_up

ARMS = """
seeds = [7, 3]
rounds = 6
[settings]
listening.share = 0.5
data.items = "items.csv"
[grid]
rerank = ["none", "exposure"]
[arms."k=0.5"]
algorithm = { name = "sknn", k = 5 }
[arms.rules]
algorithm = "sr"
rounds = 0
"""


@pytest.fixture
def planned(tmp_path):
    def plan(text, *overrides, only=()):
        (tmp_path / "study.toml").write_text(text)
        return design(StudyFile(tmp_path / "study.toml", assignments(overrides)), only)

    return plan


def test_every_arm_on_every_point_with_every_seed(planned, tmp_path):
    runs = planned(ARMS).runs
    assert [
        (name, p.settings.algorithm.name, p.settings.rerank.name, p.rounds) for name, _, p in runs[:4]
    ] == [
        ("k=0.5-no-reranker-seed7", "sknn", "none", 6),
        ("k=0.5-exposure-seed7", "sknn", "exposure", 6),
        ("rules-no-reranker-seed7", "sr", "none", 0),
        ("rules-exposure-seed7", "sr", "exposure", 0),
    ]
    assert [run.plan.settings.seed for run in runs] == [7] * 4 + [3] * 4
    assert {(run.plan.settings.listening.share, run.plan.data.items) for run in runs} == {
        (0.5, str(tmp_path / "items.csv"))
    }


def test_overrides_win(planned):
    overrides = [
        "rounds=9",
        "seeds=1",
        "listening.share=0.2",
        "arms.rules.algorithm.steps=2",
        'grid.rerank=["none"]',
    ]
    first, second = (run.plan for run in planned(ARMS, *overrides).runs)
    assert (first.rounds, second.rounds, first.settings.listening.share) == (9, 9, 0.2)
    assert second.settings.algorithm.steps == 2
    assert [run.plan.settings.seeds.length for run in planned(ARMS, "seeds.length=3").runs] == [3] * 8


def test_a_protocol_in_the_grid_brings_its_defaults(planned):
    runs = planned(
        'seeds = 1\n[settings]\nprobe.seeds = "first"\n[grid]\nprotocol = ["paper", "released"]'
    ).runs
    assert [(run.plan.settings.choice.name, run.plan.settings.probe.seeds) for run in runs] == [
        ("uniform", "first"),
        ("top", "first"),
    ]


BY_RERANKER = {"k=0.5, exposure": "k=0.5, no reranker", "rules, exposure": "rules, no reranker"}


@pytest.mark.parametrize(
    ("line", "baselines"),
    [
        ('baseline = { rerank = "none" }', BY_RERANKER),
        ('baseline = "none"', BY_RERANKER),
        (
            'baseline = "rules"',
            {"k=0.5, no reranker": "rules, no reranker", "k=0.5, exposure": "rules, exposure"},
        ),
        (
            'baseline = "rules, exposure"',
            dict.fromkeys(["k=0.5, exposure", *BY_RERANKER.values()], "rules, exposure"),
        ),
        ("", dict.fromkeys(["rules, no reranker", *BY_RERANKER], "k=0.5, no reranker")),
    ],
)
def test_baselines(planned, line, baselines):
    assert planned(line + ARMS).manifest.baselines == baselines


def test_an_arm_with_a_grid_of_its_own(planned):
    text = 'baseline = "off"\n[arms.off]\n[arms.on]\nrerank = "exposure"\ngrid.rerank.weight = [5, 20]'
    assert planned(text).manifest.baselines == {"on, rerank.weight=5": "off", "on, rerank.weight=20": "off"}


def test_any_name_gets_a_plain_folder_of_its_own(planned):
    names = ["../up", "A b", "a-b", "坂本", "x" * 300]
    runs = planned("seeds = 1\n" + "".join(f'[arms."{name}"]\n' for name in names)).runs
    assert len({run.name for run in runs}) == len(names)
    assert all("/" not in run.name and len(run.name) < 130 for run in runs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds = ", "not valid TOML"),
        ('algorithm = "sr"', "unknown key 'algorithm'"),
        ("seeds = 0", "seeds"),
        ("seeds = [1, 1]", "only once"),
        ("seeds = [-1]", "seeds"),
        ("rounds = -1", "rounds"),
        ('metrics = ["ginny"]', "no metric 'ginny'"),
        ("grid = 3", "'grid' must be a table"),
        ("[data]\ngap_minutes = 3", r"\[settings.data\]"),
        ('[grid]\nrerank = "none"', "'rerank' must be a list"),
        ("[grid]\nseed = [1, 2]", "give seeds"),
        ('[grid]\nalgorithm = ["sr", "sr"]', "'sr' twice"),
        (
            '[grid]\nalgorithm.name = ["sknn", "sr"]\nalgorithm.k = [5]',
            "arm 'sr, algorithm.k=5': unknown setting",
        ),
        ('baseline = "cagh"\n[grid]\nalgorithm = ["sknn", "sr"]', "the arms are sknn; sr"),
        ('baseline = "a"\n[arms.b]\n[arms.a.grid]\nrounds = [3, 6]', "2 arms fit"),
        ("[grid]\n" + "".join(f"k{n} = {list(range(100))}\n" for n in range(9)), "more than 10,000 runs"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named(planned, text, message):
    with pytest.raises(InputError, match=message):
        planned(text)


def test_an_override_may_not_undo_the_grid(planned):
    with pytest.raises(InputError, match="would be the same"):
        planned(ARMS, "rerank=none")


def test_only_some_arms(planned):
    some = planned('baseline = "none"' + ARMS, "algorithm.steps=2", only=["rules"])
    assert {run.arm for run in some.runs} == {"rules, no reranker", "rules, exposure"}
    assert some.manifest.baselines == {"rules, exposure": "rules, no reranker"}
    assert planned('baseline = "none"' + ARMS, only=["exposure"]).manifest.baselines == {}
    with pytest.raises(InputError, match=r"no arm 'narm'; choose from k=0\.5, none, exposure, rules"):
        planned(ARMS, only=["narm"])


def test_which_runs_wait_for_each_other(planned, tmp_path):
    grid = '[grid]\nalgorithm = ["sknn", "narm", "http://127.0.0.1:1"]\nrerank = ["none", "exposure"]'
    runs = planned("seeds = 2\n" + grid).runs
    held = [
        [n for n, run in enumerate(runs) if n != busy and holds_up(runs[busy], run, tmp_path)]
        for busy in (0, 2, 4)
    ]
    assert held == [[], [3], [5, 10, 11]]
