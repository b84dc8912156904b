"""The chain's parameters. It is fitted on each person's earlier plays, and must explain their later ones."""

import copy

import numpy as np

from recloop_listeners.taste import chain_kernels as kernels
from recloop_listeners.taste.chain import Chain
from recloop_listeners.taste.free_run import free_runs, repeat_share
from recloop_listeners.taste.protocol import TasteLog
from recloop_schemas.data.arrays import Flags, Floats, Int32s, Ragged, gini
from recloop_schemas.data.taste_report import ChainParameters
from recloop_schemas.settings.taste import ChainSettings

EARLIER = 0.75
"""The share of the plays that the chain is fitted on meanwhile."""
FEWEST_PLAYS = 200
"""With fewer later plays than this, `USUAL` values stand in."""
USUAL = {"recency": 0.6, "succession": 0.5, "popularity": 0.75}
MOST = {"recency": 3.0, "succession": 1.0, "popularity": 2.0}
MEMORIES = 500, 1000
"""Bounds on the plays remembered. A run's time grows with them."""
DOUBT = 0.3
"""About how far the likeliest popularity exponent may be from the one that gives the right concentration."""
MOST_EXPLAINED, MOST_DRAWN = 15_000, 150_000
"""A large log is sampled down to so many later plays."""
POPULARITY_HALVINGS, REPEAT_CORRECTIONS, CLOSE_ENOUGH = 6, 4, 0.02


def calibrate(settings: ChainSettings, log: TasteLog) -> ChainParameters:
    """Those that the settings leave open."""
    from scipy.optimize import minimize_scalar

    histories, is_later = log.histories, log.is_later(EARLIER)
    given = {name: value for name in USUAL if (value := getattr(settings, name)) is not None}
    is_thin = np.count_nonzero(is_later) < FEWEST_PLAYS
    memory = settings.memory or int(
        np.clip(np.average(histories.lengths, weights=histories.lengths + 1e-9), *MEMORIES)
    )
    chain = Chain(ChainParameters(memory=memory, **USUAL | given, calibrated=not is_thin))
    earlier = log if is_thin else log.keeping(~is_later)
    chain.fit(earlier)
    wanted = np.ones_like(is_later) if is_thin else is_later.copy()
    sampled = np.flatnonzero(wanted)
    wanted[sampled[np.arange(len(sampled)) % -(-max(1, len(sampled)) // MOST_EXPLAINED) > 0]] = False

    def choose(**values: float) -> None:
        chain.parameters = chain.parameters.model_copy(update=values)

    def likeliest(name: str, most: float) -> float:
        def misfit(value: float) -> float:
            choose(**{name: value})
            return -float(np.log(_chances(chain, histories, wanted) + 1e-300).sum())

        if misfit(0) == misfit(most):  # No play has anything to say about it.
            return USUAL[name]
        return round(float(minimize_scalar(misfit, bounds=(0, most), options={"xatol": 0.005}).x), 2)

    for name, most in MOST.items():
        if not is_thin and name not in given:
            choose(**{name: likeliest(name, most)})
    quarters = _quarters(log)
    if not is_thin and _is_steady(chain, earlier, quarters):
        choose(repeat_odds=_repeat_odds(chain.parameters, log, quarters))
        if "popularity" not in given:
            choose(popularity=_matching_exponent(chain, earlier, quarters[-1]))
    chances = _chances(chain, histories, wanted)
    choose(typical_chance=float(f"{np.exp(np.log(chances[chances > 0]).mean()):.3g}"))
    return chain.parameters


def _chances(chain: Chain, histories: Ragged, wanted: Flags) -> Floats:
    tables = chain.tables()
    memory = kernels.new_memory(tables, int(histories.lengths.max()))
    return kernels.explain(tables, memory, histories.offsets, histories.values, wanted)


def _quarters(log: TasteLog) -> list[Ragged]:
    """Each person's plays in each quarter of the log. Of a large log, only some people's."""
    sampled = log.histories.owners() % max(1, -(-len(log.histories.values) // (4 * MOST_DRAWN))) == 0
    later = sum(log.is_later(share) for share in (0.25, 0.5, EARLIER))
    return [log.histories.keeping(sampled & (later == number)) for number in range(4)]


def _repeat_odds(parameters: ChainParameters, log: TasteLog, quarters: list[Ragged]) -> float:
    """The factor that the chain's odds of a repeat lack, as far as the last two quarters agree on it."""
    factors = []
    for share, quarter in zip((0.5, EARLIER), quarters[2:], strict=True):
        (chain := Chain(parameters)).fit(past := log.keeping(~log.is_later(share)))
        for _ in range(REPEAT_CORRECTIONS):
            futures = [quarter], free_runs(chain, past, quarter.lengths)
            real, drawn = np.clip([repeat_share(past.histories, each) for each in futures], 0.01, 0.99)
            factor = chain.parameters.repeat_odds * real / (1 - real) * (1 - drawn) / drawn
            chain.parameters = parameters.model_copy(update={"repeat_odds": factor})
            if abs(real - drawn) < CLOSE_ENOUGH:
                break
        factors.append(factor)
    return round(float(np.median([1, *factors])), 2)


def _is_steady(chain: Chain, earlier: TasteLog, quarters: list[Ragged]) -> bool:
    """Whether the real Gini is steady enough that matching the last quarter's would not chase chance.

    It must swing less between quarters than a change of `DOUBT` in the popularity exponent moves it.
    """
    if not (fewest := min(len(quarter.values) for quarter in quarters)):
        return False
    alike = (np.random.default_rng(0).permutation(quarter.values)[:fewest] for quarter in quarters)  # in size
    swing = np.diff([_concentration(plays, earlier) for plays in alike]).std()
    return bool(
        swing < DOUBT * (_drawn(chain, earlier, quarters[-1], 1) - _drawn(chain, earlier, quarters[-1], 0))
    )


def _matching_exponent(chain: Chain, earlier: TasteLog, later: Ragged) -> float:
    """The one at which the chain's plays are as concentrated as the later real ones."""
    real, low, high = _concentration(later.values, earlier), 0.0, MOST["popularity"]
    for _ in range(POPULARITY_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if _drawn(chain, earlier, later, middle) < real else (low, middle)
    return round((low + high) / 2, 2)


def _drawn(chain: Chain, earlier: TasteLog, later: Ragged, exponent: float) -> float:
    """The Gini of the chain's plays in place of the later ones."""
    trial = copy.copy(chain)
    trial.parameters = chain.parameters.model_copy(update={"popularity": exponent})
    return float(
        np.mean([_concentration(plays.values, earlier) for plays in free_runs(trial, earlier, later.lengths)])
    )


def _concentration(plays: Int32s, log: TasteLog) -> float:
    return gini(np.bincount(plays, minlength=len(log.catalogue)))
