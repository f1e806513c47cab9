"""Held-out rows: shuffled, stratified, and never apart from an identical sequence."""

import itertools
import math

import numpy as np

from jaxmotif.data.alphabets import Corpus
from jaxmotif.data.labels import Labels
from jaxmotif.errors import InputError

_PARTS = 5
_ENOUGH_HELD_OUT = 1000  # rows; with fewer, more of the parts take their turn
_ENOUGH_OF_A_CLASS = 100
_AFFORDABLE = 1_000_000  # held-out symbols


def identical_groups(corpus: Corpus) -> np.ndarray:
    """[rows] a number for each distinct sequence, in order of first appearance."""
    data, edges = corpus.tokens.tobytes(), (corpus.starts * corpus.tokens.itemsize).tolist()
    seen: dict[bytes, int] = {}
    return np.array([seen.setdefault(data[a:b], len(seen)) for a, b in itertools.pairwise(edges)])


def held_out_masks(
    rng: np.random.Generator, corpus: Corpus, labels: Labels, weights: np.ndarray, *, cost: int = 1
) -> np.ndarray:
    """[folds, rows]: one fifth of a large set, and up to all five fifths of a small one.

    Args:
      cost: how many times dearer than usual a symbol is to search.
    """
    groups = identical_groups(corpus)
    parts = _deal(rng, labels, groups, weights)
    masks = [parts == part for part in range(_PARTS)]
    masks = [mask for mask in masks if weights[mask].any() and weights[~mask].any()]
    if not masks:
        raise InputError("there are too few distinct sequences to hold any out; set --penalty")
    turns = _ENOUGH_HELD_OUT / len(groups)
    if labels.classes:
        turns = max(turns, _ENOUGH_OF_A_CLASS / np.bincount(labels.values).min())
    if len(groups) > _ENOUGH_HELD_OUT:
        turns = min(turns, _AFFORDABLE / (cost * len(corpus.tokens)))
    return np.array(masks[: math.ceil(_PARTS * turns)])


def _deal(
    rng: np.random.Generator, labels: Labels, groups: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """[rows] parts. Groups are dealt in turn by label; a class's only group is never held out."""
    count = groups.max() + 1
    means = np.bincount(groups, labels.values) / np.bincount(groups)
    order = np.lexsort((rng.random(count), means, np.bincount(groups, weights) == 0))
    hands = rng.permuted(np.tile(np.arange(_PARTS), (-(-count // _PARTS), 1)), axis=1)
    parts = np.empty(count, int)
    parts[order] = np.arange(count) % _PARTS if labels.classes else hands.ravel()[:count]
    for label in range(len(labels.classes)):
        own = groups[(labels.values == label) & (weights > 0)]
        if np.ptp(parts[own]) == 0:
            parts[own] = -1
    return parts[groups]
