"""Which rows discovery sets against which. The choice doesn't depend on the order of the rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxmotif.core.labels import Labels
from jaxmotif.data import groups, shuffles
from jaxmotif.data.corpus import Corpus, joined
from jaxmotif.data.groups import Groups
from jaxmotif.motifs import tiles
from jaxmotif.motifs.sample import Sample
from jaxmotif.motifs.tiles import Tiles

_MOST_SYMBOLS, _MOST_ROWS = 6_000_000, 60_000  # of one side
_AMPLE = 3_000_000  # symbols of controls, over all contrasts, that are cheap to scan
_MOST_SHUFFLES = 8
_TOP, _LEAST_TOP = 0.03, 200  # the share of the highest measurements, and their fewest rows


class Rows(NamedTuple):
    """All rows of a fit."""

    corpus: Corpus
    truth: Labels
    weights: np.ndarray
    groups: Groups
    shuffled: bool  # whether the second half are shuffles of the first
    both_strands: bool
    may_place: bool  # whether a motif may be tied to a position

    @property
    def is_dna(self) -> bool:
        return self.corpus.symbols == tuple("ACGT")

    @property
    def aligned(self) -> int | None:
        """The length of nearly all rows, if they have one."""
        lengths = self.corpus.lengths[self.weights > 0]
        usual = int(np.median(lengths))
        return usual if np.mean(lengths == usual) >= 0.9 else None


class Contrast(NamedTuple):
    marks: int  # the number of the targets' class; 1 for high measurements, and 0 for low
    targets: np.ndarray  # [rows] whether it is one
    controls: np.ndarray | None  # the same; None for shuffles of the targets


def of(rows: Rows) -> list[Contrast]:
    """Each class against the rest; or each end of the measurements."""
    values, counted = rows.truth.values, rows.weights > 0
    if rows.shuffled:
        return [Contrast(1, counted & (np.arange(len(values)) < len(values) // 2), None)]
    if rows.truth.classes:
        classes = range(len(rows.truth.classes))
        return [Contrast(n, counted & (values == n), counted & (values != n)) for n in classes]
    found = []
    for marks, signed in [(1, values), (0, -values)]:
        third = counted & _highest(signed, counted, 1 / 3)
        # Only the very top shows whole sites: parts of one already raise a measurement a little.
        if (share := max(_TOP, _LEAST_TOP / counted.sum())) < 1 / 6:
            found.append(
                Contrast(marks, counted & _highest(signed, counted, share), counted & ~third)
            )
        found.append(Contrast(marks, third, counted & ~third))
    return found


def _highest(values: np.ndarray, counted: np.ndarray, share: float) -> np.ndarray:
    above = values > np.quantile(values[counted], 1 - share)
    return above if above[counted].any() else values == values[counted].max()


def samples(seed: int, rows: Rows, contrasts: list[Contrast]) -> Iterator[Sample | None]:
    """A sample for each contrast, or None if it lacks a side."""
    keys, draws = groups.digests(rows.corpus, both_strands=False).T
    order, draws = np.lexsort((rows.truth.values, keys)), draws / 2.0**64
    lengths, aligned = rows.corpus.lengths, rows.aligned if rows.may_place else None
    for contrast in contrasts:
        targets = _independent(rows, order[contrast.targets[order]], draws, _MOST_SYMBOLS)
        size = max(int(lengths[targets].sum()), 1)
        if contrast.controls is None:
            copies = int(np.clip(round(3 * (1e6 / size) ** (1 / 3)), 1, _MOST_SHUFFLES))
            rng, own = np.random.default_rng(seed), rows.corpus.take(targets)
            word = _kept_word(own)
            corpus = joined([own, *(shuffles.keep_words(rng, own, word) for _ in range(copies))])
            controls = np.tile(targets, copies)
        else:
            most = min(max(3 * size, _AMPLE // len(contrasts)), _MOST_SYMBOLS)
            controls = _independent(rows, order[contrast.controls[order]], draws, most)
            corpus = rows.corpus.take(np.append(targets, controls))
        if not (len(targets) and len(controls)):
            yield None
            continue
        cut = Tiles.of(corpus, tiles.tile_length(corpus.lengths), both_strands=rows.both_strands)
        owners = rows.groups.numbers[np.append(targets, controls)][cut.rows]
        yield Sample(
            cut, int(np.searchsorted(cut.rows, len(targets))), owners, aligned, rows.is_dna
        )


def _independent(rows: Rows, chosen: np.ndarray, draws: np.ndarray, symbols: int) -> np.ndarray:
    """One row of each family, up to so many symbols. A light row is taken by chance."""
    if not len(chosen):
        return chosen
    chosen = chosen[draws[chosen] * rows.weights[chosen].mean() <= rows.weights[chosen]]
    chosen = chosen[np.sort(np.unique(rows.groups.families[chosen], return_index=True)[1])]
    return chosen[: 1 + np.searchsorted(rows.corpus.lengths[chosen].cumsum(), symbols)][:_MOST_ROWS]


def _kept_word(corpus: Corpus) -> int:
    """The longest words that a shuffle can keep and still destroy a site."""
    if len(corpus.symbols) > 4:
        return 1
    return 1 + int(np.searchsorted([30, 60], np.median(corpus.lengths), "right"))
