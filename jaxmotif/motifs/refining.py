"""From a seed to a whole motif: find its sites, count their letters, and look again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.data import alphabets
from jaxmotif.data.corpus import reverse_complement_columns
from jaxmotif.motifs.sample import Sample
from jaxmotif.motifs.significance import WIDEST_WINDOW, gain
from jaxmotif.motifs.tiles import MIDDLE, UNIT, Hits, Probe

_ROUNDS = 6
_SETTLED = 0.02  # a rise of the gain so small that refining stops
_NARROWEST, _WIDE, _WIDEST = 5, 24, 30
_ERASED = 1.5  # Sites are erased down to the score at which they are still this much enriched.
_COUNTED = 0.8  # They are counted down to the score that keeps this share of the gain.
_CHANCE_SHARE = 0.8  # of the controls' counts comes off; all of them would add too much noise
_FLOOR = 0.02  # of the background is mixed in, so that a rare letter can come back
_WORTH_POLISH = 8.0  # the least gain
_PALINDROME = 0.65  # the cosine with its reverse complement from which a motif may be one
_MIRRORED = 0.9  # the share of the gain that it must keep as one
_TOLL = 0.07  # of the most information, which each column of a span must pay


class Draft(NamedTuple):
    """A probe, and what its sites show. Scores are in units."""

    probe: Probe
    hits: Hits
    gain: float  # at the threshold
    threshold: int  # the score from which a site says most about the targets
    counted: int  # the score from which sites are counted
    erased: int  # the score from which they are erased
    counts: np.ndarray  # [FRAME, symbols] in the targets' sites
    chance: np.ndarray  # the part of those counts that the controls account for

    @property
    def sites(self) -> Hits:
        return self.hits.take(self.hits.scores >= self.threshold)

    @property
    def span(self) -> slice:
        """The columns to show: the probe's, and those around a very short one."""
        span = self.probe.span
        if span.stop - span.start >= _NARROWEST:
            return span
        return slice(MIDDLE - _NARROWEST // 2, MIDDLE + _NARROWEST // 2 + 1)


def shares(counts: np.ndarray, background: np.ndarray) -> np.ndarray:
    """[columns, symbols] probabilities, with one site's worth of background."""
    padded = np.maximum(counts, 0) + background
    return padded / padded.sum(1, keepdims=True)


def log_odds(probabilities: np.ndarray, background: np.ndarray) -> np.ndarray:
    return np.log((1 - _FLOOR) * probabilities / background + _FLOOR)


def information(probabilities: np.ndarray, background: np.ndarray) -> np.ndarray:
    """[columns] nats."""
    return np.sum(probabilities * np.log(probabilities / background), axis=1)


def refine(sample: Sample, seeds: Sequence[Probe], rounds: int = _ROUNDS) -> list[Draft]:
    """Refines the seeds side by side, each until it settles. Those without a gain are dropped."""
    drafts: dict[int, Draft] = {}
    moving = dict(enumerate(seeds))
    for turn in range(rounds):
        found, following = sample.tiles.find(list(moving.values())), {}
        for (number, probe), hits in zip(moving.items(), found, strict=True):
            if (draft := survey(sample, probe, hits)).gain <= 0:
                continue
            has_settled = turn > 2 and draft.gain < (1 + _SETTLED) * drafts[number].gain
            has_settled &= probe.columns.sum() < _WIDE  # The frame may still cut a wide one short.
            drafts[number] = draft
            if not has_settled and (recounted := recount(draft, sample.background)):
                is_movable = recounted.window and turn in (0, 2)
                following[number] = _moved(sample, recounted) if is_movable else recounted
        moving = following
    return _polished(sample, list(drafts.values()))


def survey(sample: Sample, probe: Probe, hits: Hits) -> Draft:
    """Chooses the thresholds, and counts the letters of the sites."""
    plain, (targets, controls) = sample.plain_ratio(probe), sample.holders(hits)
    is_rare = sample.is_rare(controls)
    excess = (targets - plain * controls)[np.argmax(gain(targets, controls, plain) * is_rare)]
    ratio = sample.chance_ratio(probe, max(excess, 0))
    gains = gain(targets, controls, ratio) * is_rare
    threshold = int(gains.argmax())
    lower = max(threshold - UNIT, 1)
    counted = np.clip(np.argmax(gains >= _COUNTED * gains.max()), 1, lower)
    erased = np.clip(np.argmax((targets - _ERASED * ratio * controls) * is_rare), 1, lower)
    sites = np.flatnonzero(hits.scores >= counted)
    sides = np.split(sites, [targets[counted]])
    counts, others = (sample.tiles.counts(hits.take(own)) for own in sides)
    # The controls' sites as they would be among the targets' letters.
    chance = others * sample.compositions[0] / sample.compositions[1]
    chance *= others.sum(1, keepdims=True) / np.maximum(chance.sum(1, keepdims=True), 1e-9)
    chance *= _CHANCE_SHARE * min(ratio, _CHANCE_SHARE * len(sides[0]) / max(len(sides[1]), 1))
    best = float(gains.max())
    return Draft(probe, hits, best, threshold, int(counted), int(erased), counts, chance)


def recount(draft: Draft, background: np.ndarray) -> Probe | None:
    """The matrix of the columns that differ from the background, moved to the frame's middle."""
    probabilities = shares(draft.counts - draft.chance, background)
    seen, chance = draft.counts.sum(1), draft.chance.sum(1)
    sites = np.maximum(seen - chance, 0) ** 2 / (seen + chance + 1)  # as many would be as precise
    nats = information(probabilities, background)
    freedom, toll = len(background) - 1, _TOLL * np.log(len(background))
    is_clear = 2 * sites * nats > freedom + 3.3 * np.sqrt(2 * freedom)  # χ², at about 1%
    is_clear &= (nats > toll / 3) & (seen > 0.6 * seen.max())
    profits = is_clear * (nats - freedom / (2 * sites + 1)) - toll
    span = _best_span(profits, is_clear & alphabets.have_letters(probabilities))
    if is_clear[span].sum() < 2:
        return None
    width = span.stop - span.start
    first = MIDDLE - width // 2
    matrix = np.zeros(probabilities.shape)
    matrix[first : first + width] = (log_odds(probabilities, background) * is_clear[:, None])[span]
    shift, window = span.start - first, draft.probe.window
    return Probe(matrix, window and (window[0] + shift, window[1] + shift))


def _polished(sample: Sample, drafts: Sequence[Draft]) -> list[Draft]:
    """Trims ends that the last count left blunt, and makes near-palindromes whole ones.

    Each site of a palindrome turns to the strand that fits best, which makes chance look lopsided.
    """
    changes = [
        (number, probe, share)
        for number, draft in enumerate(drafts)
        for probe, share in [(_trimmed(sample, draft), 0), (_mirrored(sample, draft), _MIRRORED)]
        if probe and draft.gain > _WORTH_POLISH
    ]
    polished = list(drafts)
    found = sample.tiles.find([probe for _, probe, _ in changes])
    for (number, probe, share), hits in zip(changes, found, strict=True):
        if (draft := survey(sample, probe, hits)).gain > share * polished[number].gain:
            polished[number] = draft
    return polished


def _trimmed(sample: Sample, draft: Draft) -> Probe | None:
    probe, span = draft.probe, draft.probe.span
    may_end = alphabets.have_letters(shares(draft.counts - draft.chance, sample.background))
    if may_end[span.start] and may_end[span.stop - 1]:
        return None
    inside = probe.columns[:, None]
    return recount(draft._replace(counts=draft.counts * inside), sample.background)


def _mirrored(sample: Sample, draft: Draft) -> Probe | None:
    """From the counts of both strands, if the motif is much like its reverse complement."""
    if draft.probe.window or not sample.tiles.both_strands:
        return None
    shape = shares(draft.counts - draft.chance, sample.background) - sample.background
    shape *= draft.probe.columns[:, None]

    def mirror(columns: np.ndarray, shift: int) -> np.ndarray:
        padded = np.pad(reverse_complement_columns(columns), [(MIDDLE, MIDDLE), (0, 0)])
        return padded[MIDDLE - shift :][: len(columns)]

    shift = max(range(-MIDDLE, MIDDLE + 1), key=lambda by: np.sum(shape * mirror(shape, by)))
    if np.sum(shape * mirror(shape, shift)) < _PALINDROME * np.sum(shape**2):
        return None
    counts, chance = ((own + mirror(own, shift)) / 2 for own in (draft.counts, draft.chance))
    return recount(draft._replace(counts=counts, chance=chance), sample.background)


def _best_span(profits: np.ndarray, may_end: np.ndarray) -> slice:
    """The run of columns with the largest sum.

    A lone column far out doesn't pay for the gap before it, while a spaced dimer's half does.
    """
    totals = np.append(0, np.cumsum(profits))
    widths = np.arange(len(totals)) - np.arange(len(totals))[:, None]
    is_allowed = np.outer(np.append(may_end, False), np.append(False, may_end))
    sums = np.where(is_allowed & (widths > 0) & (widths <= _WIDEST), totals - totals[:, None], -1e9)
    return slice(*map(int, np.unravel_index(sums.argmax(), sums.shape)))


def _moved(sample: Sample, probe: Probe) -> Probe:
    """With the nearby window that gains most; with none if its sites fill the widest."""
    assert probe.window and sample.aligned
    first = int(np.clip(sum(probe.window) // 2 - WIDEST_WINDOW // 2, 0, sample.aligned - 1))
    near = sample.stretch(first, WIDEST_WINDOW)
    singles = [probe._replace(window=(at, at)) for at in range(first, first + WIDEST_WINDOW)]
    scores = int(UNIT * probe.matrix.max(1).sum()) + 2
    holders = np.array([near.holders(hits, scores) for hits in near.tiles.find(singles)])
    running = np.pad(holders.cumsum(0), [(1, 0), (0, 0), (0, 0)])
    lows, highs = np.triu_indices(len(running), 1)
    targets, controls = np.moveaxis(running[highs] - running[lows], 1, 0)
    gains = gain(targets, controls, sample.chance_ratio(probe)) * sample.is_rare(controls)
    best = gains.max(1).argmax()
    if highs[best] - lows[best] > WIDEST_WINDOW - 3:
        return probe._replace(window=None)
    return probe._replace(window=(first + int(lows[best]), first + int(highs[best]) - 1))
