import pytest

from recloop.progress import Pace
from recloop_schemas.events.schedule import Step


@pytest.mark.parametrize("outage", [0, 3600])
def test_time_left_allows_for_nights_that_grow_and_ignores_an_outage(outage):
    steps = [Step(kind, n) for day in range(10) for kind, n in [("round", day + 1), ("probe", day + 1)]]
    seconds = [1 if step.kind == "round" else 10 * step.number for step in steps]
    pace, clock = Pace(), [sum(seconds[:done]) + outage * (done >= 8) for done in range(len(steps))]
    left = [pace.seconds_left(step, done, len(steps), clock[done]) for done, step in enumerate(steps)]
    assert left[:2] == [None, None]
    assert left[4:] == pytest.approx([sum(seconds[done:]) for done in range(4, len(steps))])


def test_time_left_is_a_lower_bound_until_two_days_have_passed():
    pace, known = Pace(), []
    for done, kind in enumerate(["probe", "round"] * 3):
        pace.seconds_left(Step(kind, done), done, 20, done)
        known.append(pace.knows_growth)
    assert known == [False] * 5 + [True]
