"""Motifs as all rows show them: what their sites hold, where they lie, and who shares them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.motifs import tiles
from jaxmotif.motifs.contrasts import Rows
from jaxmotif.motifs.refining import Draft
from jaxmotif.motifs.tiles import FRAME, MIDDLE, Tiles

_BINS = 100


class Census(NamedTuple):
    """Of some motifs."""

    counts: np.ndarray  # [motifs, FRAME, symbols] in the targets' sites; a family counts as one row
    held_out: np.ndarray  # [folds, motifs, FRAME, symbols] the part that each fold holds out
    holders: np.ndarray  # [motifs, rows] whether the row holds a site
    places: np.ndarray  # [motifs, bins] the targets' sites
    axis: tuple[int, int]  # the place at which the first bin begins, and the width of each


def take(
    rows: Rows, drafts: Sequence[Draft], targets: Sequence[np.ndarray], masks: Sequence[np.ndarray]
) -> Census:
    """A site is counted for the first motif that claims it.

    In aligned rows, a site's place is where it starts, from 1. In others it is how far its middle
    lies from the row's.

    Args:
      targets: for each draft, [rows] whether the row is of the side that it marks.
      masks: for each fold, [rows] whether the row is held out.
    """
    lengths, aligned = rows.corpus.lengths, rows.aligned
    extent = aligned or int(np.quantile(lengths, 0.95)) + 1
    first, width = 1 if aligned else -(extent // 2), -(-extent // _BINS)
    counts = np.zeros((len(drafts), FRAME, len(rows.corpus.symbols)))
    held_out = np.zeros((len(masks), *counts.shape))
    holders = np.zeros((len(drafts), len(lengths)), bool)
    places = np.zeros((len(drafts), -(-extent // width)), int)
    votes = 1 / np.bincount(rows.groups.families, ~_are_shuffles(rows))[rows.groups.families]
    done, length = 0, tiles.tile_length(lengths)
    for batch in rows.corpus.batches():
        cut = Tiles.of(batch, length, both_strands=rows.both_strands)
        owners, done = cut.rows + done, done + len(batch.lengths)
        found = cut.find([draft.probe for draft in drafts])
        for number, (draft, hits) in enumerate(zip(drafts, found, strict=True)):
            holds, is_target = hits.scores >= draft.threshold, targets[number][owners]
            holders[number, owners[holds]] = True

            own = np.flatnonzero(holds & is_target)
            at = hits.places[own] - cut.starts[own] + cut.offsets[own]
            span = draft.span
            before = np.where(hits.flipped[own], span.stop - 1 - MIDDLE, MIDDLE - span.start)
            at += 1 - before if aligned else -(lengths[owners[own]] // 2)
            bins = (at - first) // width
            places[number] += np.bincount(bins[bins >= 0], minlength=extent)[: places.shape[1]]

            own = np.flatnonzero((hits.scores >= draft.counted) & is_target)
            own = own[cut.are_whole(draft.probe, hits.take(own))]
            counts[number] += cut.counts(hits.take(own), votes[owners[own]])
            for fold, mask in enumerate(masks):
                held_out[fold, number] += cut.counts(
                    hits.take(own), votes[owners[own]] * mask[owners[own]]
                )
            cut.erase(draft.probe, hits.take(own))
    return Census(counts.round(6), held_out, holders, places, (first, width))


def _are_shuffles(rows: Rows) -> np.ndarray:
    return rows.shuffled & (np.arange(len(rows.weights)) >= len(rows.weights) // 2)
