"""All motifs of some labelled rows."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.core.labels import HALVES, Label
from jaxmotif.data import alphabets
from jaxmotif.data.corpus import reverse_complement_columns
from jaxmotif.model.matrices import Motif, frozen
from jaxmotif.motifs import census, contrasts, refining, search
from jaxmotif.motifs.census import Census
from jaxmotif.motifs.contrasts import Contrast, Rows
from jaxmotif.motifs.search import Found
from jaxmotif.motifs.significance import Verdict
from jaxmotif.motifs.tiles import MIDDLE, UNIT

LEVEL = 0.05
_SURE = 1e-5  # a p-value that the training rows of any fold would have found significant too
# The least enrichment. Real sequences differ from their shuffles in many small ways.
_OVER_OTHERS, _OVER_SHUFFLES = 1.5, 2.0


class Discovery(NamedTuple):
    motifs: list[Motif]  # with no weights yet; the enriched first, and then by significance
    by_fold: list[list[Motif]]  # the same, recounted without each fold's held-out rows


def discover(seed: int, rows: Rows, masks: Sequence[np.ndarray] = (), *, count: int) -> Discovery:
    """Up to `count` motifs. A fold gets an empty matrix for one that it might not have found."""
    sides = contrasts.of(rows)
    chosen = _search(seed, rows, sides, count)
    if not chosen:
        return Discovery([], [[] for _ in masks])
    drafts, targets = zip(*((found.draft, side.targets) for found, side in chosen), strict=True)
    counted = census.take(rows, drafts, targets, masks)
    motifs = [
        _motif(rows, found, contrast, counted, number, len(sides))
        for number, (found, contrast) in enumerate(chosen)
    ]
    by_fold = [
        [_recounted(m, found, own) for m, (found, _), own in zip(motifs, chosen, left, strict=True)]
        for left in counted.counts - counted.held_out
    ]
    return Discovery(motifs, by_fold)


def _search(
    seed: int, rows: Rows, sides: list[Contrast], count: int
) -> list[tuple[Found, Contrast]]:
    enrichment = _OVER_SHUFFLES if rows.shuffled else _OVER_OTHERS
    least = Verdict(math.log(len(sides) / LEVEL), enrichment)
    candidates: list[tuple[Found, Contrast]] = []
    for contrast, sample in zip(sides, contrasts.samples(seed, rows, sides), strict=True):
        earlier = [found for found, side in candidates if side.marks == contrast.marks]
        found = search.search(sample, earlier, count=count, least=least) if sample else []
        candidates += [(own, contrast) for own in found]
    candidates.sort(key=lambda pair: -pair[0].verdict.evidence)
    if len(rows.truth.classes) <= 2:
        return sorted(candidates, key=lambda pair: -pair[1].marks)[:count]
    kept: list[tuple[Found, Contrast]] = []
    for candidate, contrast in candidates:  # Several classes may share a motif.
        if not any(search.is_twin(own, candidate, rows.is_dna) for own, _ in kept):
            kept.append((candidate, contrast))
    return kept[:count]


def _motif(
    rows: Rows, found: Found, contrast: Contrast, counted: Census, number: int, tests: int
) -> Motif:
    draft, span, classes = found.draft, found.draft.span, rows.truth.classes
    probabilities = _probabilities(found, counted.counts[number])
    matrix = np.rint(UNIT * draft.probe.matrix[span]) / UNIT
    if rows.both_strands and np.array_equal(matrix, reverse_complement_columns(matrix)):
        probabilities = (probabilities + reverse_complement_columns(probabilities)) / 2
    window, before = draft.probe.window, MIDDLE - span.start - 1
    sides = [rows.truth.values == label for label in range(len(classes))]
    if not classes:
        is_high = rows.truth.values > np.median(rows.truth.values[rows.weights > 0])
        sides = [~is_high, contrast.targets] if contrast.marks else [contrast.targets, is_high]
    holders = counted.holders[number]
    return Motif(
        name=_name(number, classes[contrast.marks] if len(classes) > 2 else None),
        consensus=alphabets.consensus(probabilities, rows.corpus.symbols),
        weights=(0.0,) * len(rows.truth.targets),
        matrix=frozen(matrix),
        bias=0.0,
        threshold=draft.threshold / UNIT,
        probabilities=frozen(probabilities),
        sites=int(np.sum(holders & contrast.targets)),
        p_value=max(tests * math.exp(-found.verdict.evidence), 1e-300),
        shares=tuple(share(holders, rows.weights * side) for side in sides),
        places=tuple(counted.places[number].tolist()),
        marks=classes[contrast.marks] if classes else HALVES[contrast.marks],
        axis=counted.axis,
        background=tuple(found.background.round(6).tolist()),
        window=window and (window[0] - before, window[1] - before),
    )


def _name(number: int, label: Label | None) -> str:
    """One word, as MEME and BED need."""
    ending = "" if label is None else "_" + re.sub(r"[^\w.+-]", "_", str(label))
    return f"motif_{number + 1}{ending}"


def _probabilities(found: Found, counts: np.ndarray) -> np.ndarray:
    """Chance accounts for the same part of these counts as of the sample's."""
    draft = found.draft
    chance = draft.chance * counts[MIDDLE].sum() / max(draft.counts[MIDDLE].sum(), 1)
    return refining.shares(counts - chance, found.background)[found.draft.span]


def _recounted(motif: Motif, found: Found, counts: np.ndarray) -> Motif:
    matrix = refining.log_odds(_probabilities(found, counts), found.background)
    is_used = found.draft.probe.columns[found.draft.span, None] & (motif.p_value < _SURE)
    return motif._replace(matrix=frozen(matrix * is_used))


def share(holders: np.ndarray, weights: np.ndarray) -> float:
    return round(float(weights @ holders / max(weights.sum(), 1e-300)), 6)
