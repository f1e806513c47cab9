"""Held-out rows: shuffled, stratified, and never apart from their copies or their group."""

import hashlib
import itertools
import math
from collections.abc import Hashable, Iterable

import numpy as np
import scipy

from jaxmotif.data import labels as labelling
from jaxmotif.data.alphabets import Corpus
from jaxmotif.data.labels import Labels
from jaxmotif.errors import InputError

_PARTS = 5
_ENOUGH_HELD_OUT = 1000  # rows; with fewer, more of the parts take their turn
_ENOUGH_OF_A_CLASS = 100
_FEWEST_HELD_OUT = 200  # rows, however long they are


def together(corpus: Corpus, groups: Iterable[object] | None) -> np.ndarray:
    """[rows] a number for each set of rows that identical sequences, or given groups, link."""
    same = _numbered(
        hashlib.sha256(batch.tokens[begin:end]).digest()
        for batch in corpus.batches()
        for begin, end in itertools.pairwise(batch.starts.tolist())
    )
    if groups is None:
        return same
    named, rows = _numbered(labelling.plain(groups, "group")), len(same)
    if len(named) != rows:
        raise InputError(f"there are {len(named)} groups for {rows} rows")
    links = scipy.sparse.coo_array(
        (np.ones(rows), (same, rows + named)), shape=(2 * rows, 2 * rows)
    )
    return _numbered(
        scipy.sparse.csgraph.connected_components(links, directed=False)[1][same].tolist()
    )


def held_out_masks(
    rng: np.random.Generator,
    labels: Labels,
    groups: np.ndarray,
    weights: np.ndarray,
    *,
    folds: int | None = None,
    affordable: int = _PARTS,
) -> list[np.ndarray]:
    """Masks of rows: `folds` of them, or else a fifth of a large set, more fifths of a small."""
    count = min(folds or _PARTS, int(groups.max()) + 1)
    parts = _deal(rng, labels, groups, weights, count)
    masks = [parts == part for part in range(count)]
    masks = [mask for mask in masks if weights[mask].any() and weights[~mask].any()]
    if len(masks) < (folds or 1):
        remedy = "lower --folds" if folds else "set --penalty, and ask for no motifs"
        raise InputError(f"there are too few distinct sequences or groups to hold out; {remedy}")
    if folds:
        return masks
    share = _ENOUGH_HELD_OUT / len(groups)
    if labels.classes:
        share = max(share, _ENOUGH_OF_A_CLASS / np.bincount(labels.values).min())
    least = math.ceil(_PARTS * _FEWEST_HELD_OUT / len(groups))
    return masks[: min(math.ceil(_PARTS * share), max(affordable, least))]


def _numbered(values: Iterable[Hashable]) -> np.ndarray:
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values])


def _deal(
    rng: np.random.Generator, labels: Labels, groups: np.ndarray, weights: np.ndarray, hands: int
) -> np.ndarray:
    """[rows] parts. Groups are dealt in turn by label; a class's only group is never held out."""
    count = groups.max() + 1
    means = np.bincount(groups, labels.values) / np.bincount(groups)
    order = np.lexsort((rng.random(count), means, np.bincount(groups, weights) == 0))
    rounds = np.tile(np.arange(hands), (-(-count // hands), 1))
    parts = np.empty(count, int)
    parts[order] = (rounds if labels.classes else rng.permuted(rounds, axis=1)).ravel()[:count]
    for label in range(len(labels.classes)):
        own = groups[(labels.values == label) & (weights > 0)]
        if np.ptp(parts[own]) == 0:
            parts[own] = -1
    return parts[groups]
