"""A score, split exactly among the terms or among the symbols."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # Its `sparse` loads on first use, which a plain fit never makes.

from jaxmotif.core.labels import Label
from jaxmotif.data.corpus import BREAK, Corpus, joined
from jaxmotif.model import terms
from jaxmotif.model.terms import Terms
from jaxmotif.model.windows import Windows, are_known

_BATCH = 1 << 16  # symbols

_Site = tuple[int, int, str]  # start from 0, exclusive end, strand


class Contribution(NamedTuple):
    """What one term adds to one sequence's score."""

    name: str
    contribution: float
    sites: tuple[_Site, ...]


class Explanation(NamedTuple):
    """score = intercept + Σ contributions, of which the largest come first."""

    score: float
    intercept: float
    contributions: list[Contribution]
    label: Label | None  # whose score it is, where there are more than two classes


def split(
    kinds: Sequence[Terms], output: int, intercept: float, windows: Windows | None, corpus: Corpus
) -> list[Contribution]:
    """The parts of one score of the only sequence. If it is long, each window has its share."""
    pieces, _, offsets = _pieces(windows, corpus)
    values, is_known = terms.all_values(kinds, pieces), are_known(pieces)
    if windows and not is_known.any():
        return [Contribution("no known symbol", windows.blank[output] - intercept, ())]
    places: dict[int, set[_Site]] = collections.defaultdict(set)
    for found in terms.all_sites(kinds, pieces):
        shifts = offsets[found.rows]
        fields = found.starts + shifts, found.ends + shifts, found.flipped, found.features
        for start, end, flipped, term in zip(*(own.tolist() for own in fields), strict=True):
            places[term].add((start, end, "+-"[flipped]))
    weights = scipy.sparse.vstack([kind.weights()[:, [output]] for kind in kinds]).toarray()
    shares, listed = np.ones(1), []
    if windows and len(offsets) > 1:
        scores = values @ weights
        [whole], [shares] = (part.T for part in windows.combine(scores, is_known))
        if rest := float(whole - shares @ scores[:, 0]):
            listed.append(Contribution("its other windows", rest, ()))
    names = [name for kind in kinds for name in kind.names()]
    parts = (shares @ values) * weights[:, 0]
    for term in np.flatnonzero(parts).tolist():
        listed.append(Contribution(names[term], float(parts[term]), tuple(sorted(places[term]))))
    return sorted(listed, key=lambda part: -abs(part.contribution))


def symbol_shares(kinds: Sequence[Terms], windows: Windows | None, corpus: Corpus) -> np.ndarray:
    """[tokens] the part of the only score that the terms trace to each symbol."""
    pieces, owners, offsets = _pieces(windows, corpus)
    parts = [sum(kind.shares(own) for kind in kinds) for own in pieces.batches(_BATCH)]
    shares = np.concatenate([np.zeros(0), *parts])
    if windows is None or pieces is corpus:
        return shares
    scores = np.vstack([sum(kind.scores(own) for kind in kinds) for own in pieces.batches()])
    weights, is_known = np.zeros(len(owners)), are_known(pieces)
    for own in np.split(np.arange(len(owners)), np.flatnonzero(np.diff(owners)) + 1):
        if is_known[own].any():
            weights[own] = windows.combine(scores[own], is_known[own])[1][:, 0]
    shifts = corpus.starts[owners] + offsets - pieces.starts[:-1]
    places = np.arange(len(shares)) + shifts[pieces.owners]
    return np.bincount(places, shares * weights[pieces.owners], len(corpus.tokens))


def with_rest(shares: np.ndarray, scores: np.ndarray, corpus: Corpus) -> np.ndarray:
    """[tokens] with what is left of each score, as its intercept, spread over the known symbols."""
    owners, rows = corpus.owners, len(scores)
    takes = np.where(are_known(corpus)[owners], corpus.tokens != BREAK, corpus.are_symbols)
    rest = scores - np.bincount(owners, shares, rows)
    return shares + takes * (rest / np.maximum(np.bincount(owners, takes, rows), 1))[owners]


def _pieces(windows: Windows | None, corpus: Corpus) -> tuple[Corpus, np.ndarray, np.ndarray]:
    """Whole rows and the windows of long ones, with the row and the start of each."""
    rows = np.arange(len(corpus.lengths))
    if not windows or corpus.lengths.max(initial=0) <= windows.longest:
        return corpus, rows, 0 * rows
    parts, starts = list[Corpus](), []
    for row, length in enumerate(corpus.lengths.tolist()):
        is_long = length > windows.longest
        parts += windows.cut(corpus, row) if is_long else [corpus.take(rows[row : row + 1])]
        starts.append(windows.starts(length) if is_long else np.zeros(1, int))
    return joined(parts), np.repeat(rows, list(map(len, starts))), np.concatenate(starts)
