"""The motifs of one sample: seed, refine, test, erase, and go on until nothing is left."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.data import alphabets
from jaxmotif.motifs import likeness, refining, seeds, significance
from jaxmotif.motifs.refining import Draft
from jaxmotif.motifs.sample import Sample
from jaxmotif.motifs.significance import Verdict
from jaxmotif.motifs.tiles import Hits, Probe

_SEEDS = 16
_RESCANS = 2
_IDLE_ROUNDS = 2  # that may find only what is not worth keeping
_SHARP = 0.33  # of the most information that a column can have
_FAINT = 0.2  # of the earlier motif's gain
_ENRICHED_AS_GIVEN = 1.3
_ELSEWHERE = 9  # windows that a motif's own is compared with


class Found(NamedTuple):
    draft: Draft
    verdict: Verdict
    background: np.ndarray

    @property
    def probabilities(self) -> np.ndarray:
        """[width, symbols]"""
        counts = self.draft.counts - self.draft.chance
        return refining.shares(counts[self.draft.probe.span], self.background)


def search(sample: Sample, earlier: Sequence[Found], *, count: int, least: Verdict) -> list[Found]:
    """Motifs with at least this evidence and enrichment, until there are `count` or no more.

    Args:
      earlier: motifs that other targets of the same kind have given. They are not found again.
    """
    whole, kept, idle = sample, list(earlier), 0
    sample = sample.copy()
    seeder = seeds.Seeder(whole)
    erased = refining.refine(sample, [found.draft.probe for found in earlier], rounds=1)
    while len(kept) < count and idle < _IDLE_ROUNDS:
        sample = _without(sample, erased)
        drafts = refining.refine(sample, seeder.choose(sample, _SEEDS))
        drafts.sort(key=lambda draft: -draft.gain)
        erased, idle = [], idle + 1
        for draft, tried in zip(drafts, _try_rules(sample, drafts), strict=True):
            if not tried or _is_taken(sample, draft):
                continue
            found = Found(
                draft,
                significance.judge(sample, draft.probe, draft.sites, tried),
                sample.background,
            )
            if found.verdict.evidence < least.evidence:
                continue
            is_new = not any(_repeats(own, found, sample.is_dna) for own in kept)
            is_strong = found.verdict.enrichment >= least.enrichment
            if is_new and is_strong and _is_sharp(found) and _is_in_place(whole, draft):
                kept.append(found)
                idle = 0
            _erase(sample, draft, draft.hits)
            erased.append(draft)
        if not erased:
            break
    return _still_enriched(whole, kept[len(earlier) :])


def is_twin(earlier: Found, later: Found, is_dna: bool) -> bool:
    """Whether the later motif is the earlier one again, or a piece that its weak sites left."""
    probes = earlier.draft.probe, later.draft.probe
    if probes[0].window and probes[1].window and not _overlap(*probes):
        return False
    shapes = (own.probabilities - own.background for own in (earlier, later))
    whole, piece = likeness.cosines(*shapes, both_strands=is_dna and not probes[1].window)
    is_faint = later.draft.gain < _FAINT * earlier.draft.gain and not probes[1].window
    return whole > likeness.ALIKE or (piece > likeness.ALIKE and is_faint)


def _repeats(earlier: Found, later: Found, is_dna: bool) -> bool:
    """One place has one motif. Others there are the variants that its threshold left out."""
    return _overlap(earlier.draft.probe, later.draft.probe) or is_twin(earlier, later, is_dna)


def _overlap(first: Probe, second: Probe) -> bool:
    """Whether both have windows, in which their sites touch or nearly do."""
    if not (first.window and second.window):
        return False
    begin = max(first.window[0] + first.span.start, second.window[0] + second.span.start)
    end = min(first.window[1] + first.span.stop, second.window[1] + second.span.stop)
    return begin < end + 2


def _try_rules(sample: Sample, drafts: Sequence[Draft]) -> list[significance.Tried]:
    """Each draft's rules with their sites. Those that cost far more than it gains are spared."""
    rules = [significance.rules(sample, draft.probe) for draft in drafts]
    pairs = zip(rules, drafts, strict=True)
    rules = [[rule for rule in own if rule.cost < 3 * draft.gain] for own, draft in pairs]
    found = iter(sample.tiles.find([rule.probe for rule in itertools.chain(*rules)]))
    return [[(rule, next(found)) for rule in own] for own in rules]


def _is_taken(sample: Sample, draft: Draft) -> bool:
    """Whether stronger motifs have erased many of its sites. A later round sees what is left."""
    sites = draft.hits.take(np.flatnonzero(draft.hits.scores[: sample.targets] >= draft.threshold))
    return bool(sample.tiles.are_whole(draft.probe, sites).mean() < 0.6)


def _is_sharp(found: Found) -> bool:
    """A place or a large alphabet says much by itself, so fewer columns will do."""
    symbols, probabilities = len(found.background), found.probabilities
    is_sharp = refining.information(probabilities, found.background) > _SHARP * np.log(symbols)
    needed = 2 if found.draft.probe.window else 5 if symbols == 4 else 3
    return bool(np.sum(is_sharp & alphabets.have_letters(probabilities)) >= needed)


def _is_in_place(whole: Sample, draft: Draft) -> bool:
    """Whether the targets hold it in its window, if it has one, far more often than elsewhere."""
    probe, window = draft.probe, draft.probe.window
    if not (window and whole.aligned):
        return True
    firsts = np.linspace(0, whole.aligned - 1, _ELSEWHERE + 2, dtype=int)[1:-1].tolist()
    moved = [probe._replace(window=(first, first + window[1] - window[0])) for first in firsts]
    found = whole.tiles.find([probe, *moved])
    own, *elsewhere = (np.sum(hits.scores[: whole.targets] >= draft.threshold) for hits in found)
    return bool(own > seeds.PLACED_EXCESS * np.median(elsewhere))


def _still_enriched(whole: Sample, motifs: Sequence[Found]) -> list[Found]:
    """Without those that erasing has made: they are no more common in the targets as given."""
    kept = []
    for found, hits in zip(motifs, whole.tiles.find([m.draft.probe for m in motifs]), strict=True):
        targets, controls = whole.holders(hits, found.draft.threshold + 1)[:, -1]
        if targets > _ENRICHED_AS_GIVEN * whole.size_ratio * controls:
            kept.append(found)
    return kept


def _without(sample: Sample, drafts: Sequence[Draft]) -> Sample:
    """A scan shows only the best site of each tile, so the others take more."""
    for _ in range(_RESCANS):
        found = sample.tiles.find([draft.probe for draft in drafts])
        for draft, hits in zip(drafts, found, strict=True):
            _erase(sample, draft, hits)
    return sample.copy()


def _erase(sample: Sample, draft: Draft, hits: Hits) -> None:
    sample.tiles.erase(draft.probe, hits.take(hits.scores >= draft.erased))
