import pytest

from tests.analytics.handmade import hostile_run, write_run


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    """Two listeners, two days of one round, and one held-out session. Tests that change it copy it first."""
    return write_run(
        tmp_path_factory.mktemp("analytics") / "story",
        train=[[0, 1, 0], [2, 3]],
        seeds=[[1, 0], [2]],
        probes=[[[0, 1], [2, 3]], [[0, 1], [0]], [[0], []]],
        test=[[0, 1, 2]],
        answers=[[[1, 2]], [[3, 1]], [[]]],
        rounds=[[(0, [1, 0], False, [3, 2], [2]), (1, [2], False, [], [])], [(1, [2], True, [0], [])]],
        columns={"artist_id": ["x", "x", "y", None], "title": ["A", "B", "C", None]},
        settings={"playlist.length": 2},
    )


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    return hostile_run(tmp_path_factory.mktemp("analytics") / "hostile")
