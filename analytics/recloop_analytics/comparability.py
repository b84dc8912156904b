"""The one rule for what can be compared. The comparison, the figures and the cautions all follow it."""

import math

from recloop_analytics.arms import Arm
from recloop_analytics.measures import Measure

ALWAYS = ("rounds", "listening.share")


def common_round(arm: Arm, other: Arm) -> int:
    """The last round after which both were measured."""
    period = math.lcm(arm.every, other.every)
    return min(arm.last * arm.every, other.last * other.every) // period * period


def obstacle(arm: Arm, other: Arm, measure: Measure) -> str | None:
    """Why the measure does not mean the same in the two arms, if it does not."""
    if arm.settings.get("data") != other.settings.get("data"):
        return "they differ in their data"
    for name in (*ALWAYS, *measure.needs):
        if (ours := arm.settings.get(name)) != (theirs := other.settings.get(name)):
            ours, theirs = ("unset" if value is None else value for value in (ours, theirs))
            return f"they differ in {name} ({ours} and {theirs})"
    if arm.every != other.every and (arm.last or other.last) and not common_round(arm, other):
        return "their nights never fall after the same round"
    return None
