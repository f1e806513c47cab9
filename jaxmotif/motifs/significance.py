"""Whether a motif is enriched beyond chance, although the same rows have shaped it.

A motif is rounded to a rule: a few sets of letters, and how many mismatches a site may have.
Each possible rule has a share of the error rate that is fixed beforehand, and smaller the more
it takes to write the rule down. So however a rule was found, its p-value over its share is valid.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.core import uncertainty
from jaxmotif.motifs.sample import Sample
from jaxmotif.motifs.tiles import UNIT, Hits, Probe

WIDEST_WINDOW = 15
_MARGIN = 1.2
# Where nearly all targets hold a site, the test finds up to twice the promise.
_UNPROMISING = -15.0
_MOST_PENALTY = 12  # that a site may have; a mismatch costs 1 or 2
_KIND_PRIORS = {1: 2.0, 2: 0.6}  # for a column's kind by its letters; 0.15 for more
_WEAK_PRIOR, _FREE_PRIOR = 0.35, 0.6
# Ways to round: the nats that a column needs, and the log-odds from which a mismatch costs 2.
_ROUNDINGS = ((0.15, 2.3), (0.35, 2.3), (0.35, 0.0), (0.6, 0.0))


class Rule(NamedTuple):
    probe: Probe  # Its sites score _MOST_PENALTY less their penalty, in units.
    cost: float  # −log of its share


class _Limit(NamedTuple):
    promise: float  # its evidence, roughly
    cost: float
    holds: np.ndarray  # [tiles]


class Verdict(NamedTuple):
    evidence: float  # −log of the corrected p-value; under 0 for a p-value of 1
    enrichment: float  # sites in the targets over those that chance would give them


Tried = Sequence[tuple[Rule, Hits]]


def deviance(targets: np.ndarray, controls: np.ndarray, ratio: np.ndarray | float) -> np.ndarray:
    """The log likelihood ratio of two Poisson counts against this ratio; 0 if they are under it."""
    expected = (targets + controls) / (1 + ratio) + 1e-12
    logs = targets * np.log(targets / (ratio * expected) + 1e-300)
    logs += controls * np.log(controls / expected + 1e-300)
    return np.where(targets > ratio * controls, logs, 0)


def gain(targets: np.ndarray, controls: np.ndarray, ratio: np.ndarray | float) -> np.ndarray:
    """What the search climbs. The margin keeps it from slight excesses of many sites."""
    return deviance(targets, controls, _MARGIN * ratio)


def rules(sample: Sample, probe: Probe) -> list[Rule]:
    """The distinct roundings of a probe."""
    found = {}
    for penalties in _roundings(probe.matrix, sample.background):
        used = np.flatnonzero(penalties.any(1))
        if len(used):
            cost = _cost(penalties[used[0] : used[-1] + 1])
            if sample.aligned:  # Half of the error rate goes to the rules with a window.
                cost += math.log(2 * (sample.aligned * WIDEST_WINDOW if probe.window else 1))
            matrix = -penalties.astype(float)
            matrix[used[0]] += _MOST_PENALTY
            found[penalties.tobytes()] = Rule(probe._replace(matrix=matrix / UNIT), cost)
    return list(found.values())


def judge(sample: Sample, probe: Probe, sites: Hits, tried: Tried) -> Verdict:
    """Tests the probe's most promising rule, on the sites that have not been erased."""
    room = sample.room(probe) + 0.01
    exposures = [room, room * sample.around(probe, sites).favour(probe)]
    ratio = max(own[sample.is_target].sum() / own[~sample.is_target].sum() for own in exposures)
    limits = [_best_limit(sample, rule, hits, ratio) for rule, hits in tried]
    best = max(limits, key=lambda limit: limit.promise)
    if best.promise < _UNPROMISING:
        return Verdict(-math.inf, 1.0)
    # Neither the room for sites, nor that and the composition, may explain them.
    z_score, enrichment = np.min([_test(sample, best.holds, own) for own in exposures], axis=0)
    tail = z_score**2 / 2 + math.log(z_score * math.sqrt(2 * math.pi)) if z_score > 1 else 0
    return Verdict(float(tail - best.cost), float(enrichment))


def _roundings(matrix: np.ndarray, background: np.ndarray) -> Iterator[np.ndarray]:
    """[FRAME, symbols] penalties: 0 for the letters that a column favours, 1 or 2 for others."""
    shares = np.exp(matrix) * background
    shares /= shares.sum(1, keepdims=True)
    nats = np.sum(shares * np.log(shares / background), axis=1)
    # Of the sets of a column's best letters, the one that tells most.
    order = np.argsort(-matrix, axis=1, kind="stable")
    inside = np.take_along_axis(shares, order, 1).cumsum(1)[:, :-1].clip(max=1 - 1e-6)
    chance = background[order].cumsum(1)[:, :-1]
    hit, miss = np.log(inside / chance), np.log((1 - inside) / (1 - chance))
    sizes = np.argmax(inside * hit + (1 - inside) * miss, axis=1)[:, None]
    is_mismatch = np.argsort(order, axis=1) > sizes
    odds = np.take_along_axis(hit - miss, sizes, 1)
    for least, strong in _ROUNDINGS:
        yield is_mismatch * np.where(odds > strong, 2, 1) * (nats > least)[:, None]


def _cost(penalties: np.ndarray) -> float:
    """−log of a prior on rules. It learns the kinds of column, so plain words are cheap."""
    width, symbols = penalties.shape
    priors = {(symbols, 0): _FREE_PRIOR}
    for size in range(1, symbols):
        prior = _KIND_PRIORS.get(size, 0.3 / size)
        priors |= {(size, 2): prior, (size, 1): _WEAK_PRIOR * prior}
    cost, total = math.log(20 if width <= 15 else 64), sum(priors.values())
    for done, column in enumerate(penalties):
        size = int(np.sum(column == 0))
        kind = size, int(column.max())
        cost += math.log((total + done) / priors[kind] * math.comb(symbols, size))
        priors[kind] += 1
    return cost


def _best_limit(sample: Sample, rule: Rule, hits: Hits, ratio: float) -> _Limit:
    """The limit on a site's penalty at which the rule says most."""
    targets, controls = sample.holders(hits, _MOST_PENALTY + 1)[:, :0:-1]
    limits = np.arange(_MOST_PENALTY)
    costs = rule.cost + np.log((limits + 2) * (limits + 3) / 2)
    limit = np.argmax(deviance(targets, controls, ratio) * sample.is_rare(controls) - costs)
    holds = (hits.scores >= _MOST_PENALTY - limit) & sample.is_rare(controls[limit])
    holds[holds] = sample.tiles.are_whole(rule.probe, hits.take(holds))
    targets, controls = (own.sum() for own in np.split(holds, [sample.targets]))
    return _Limit(float(deviance(targets, controls, ratio)) - costs[limit], costs[limit], holds)


def _test(sample: Sample, holds: np.ndarray, exposures: np.ndarray) -> tuple[float, float]:
    """The z-score and the ratio of the targets' rate of sites against the controls'.

    A tile holds a site with probability 1 − exp(−rate × exposure).
    """
    is_target = sample.is_target
    (own, target), (other, control), (common, both) = (
        _rate(holds[tiles], exposures[tiles]) for tiles in (is_target, ~is_target, slice(None))
    )
    if own <= other or holds.all() or not holds.any():
        return 0.0, 1.0
    left = holds + np.expm1(-common * exposures)
    effect = uncertainty.design_effect(
        is_target - is_target.mean(), left - left.mean(), np.ones(len(left)), sample.groups
    )
    return math.sqrt(2 * max(target + control - both, 0) / effect), own / other


def _rate(holds: np.ndarray, exposures: np.ndarray) -> tuple[float, float]:
    """The likeliest rate, and its log likelihood."""
    held, missed = exposures[holds], exposures[~holds].sum() + 1e-9
    low, high = math.log(1e-3 / exposures.sum()), math.log(1e3)
    for _ in range(20):  # The slope falls with the rate.
        middle = (low + high) / 2
        slope = np.sum(held / np.expm1(np.minimum(math.exp(middle) * held, 50))) - missed
        low, high = (middle, high) if slope > 0 else (low, middle)
    rate = math.exp(low)
    return rate, float(np.log(-np.expm1(-rate * held)).sum() - rate * missed)
