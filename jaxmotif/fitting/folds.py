"""Held-out rows: shuffled, stratified, and never apart from their group."""

import itertools
import math
from collections.abc import Mapping

import numpy as np

from jaxmotif.core.labels import Labels
from jaxmotif.errors import InputError
from jaxmotif.fitting.outputs import Output

PARTS = 5
_ENOUGH_HELD_OUT = 1000  # rows; with fewer, more of the parts take their turn
_ENOUGH_OF_A_CLASS = 100
_LARGE_GROUP = 0.05  # of a fold
_FEWEST_HELD_OUT = 200  # rows, however long they are


def held_out_masks(
    rng: np.random.Generator,
    labels: Labels,
    groups: np.ndarray,
    weights: np.ndarray,
    *,
    folds: int | None = None,
    affordable: int = PARTS,
) -> list[np.ndarray]:
    """Masks of rows: `folds` of them, or else a fifth of a large set, more fifths of a small."""
    count = min(folds or PARTS, int(groups.max()) + 1)
    parts = _deal(rng, labels, groups, weights, count)
    masks = [parts == part for part in range(count)]
    masks = [mask for mask in masks if weights[mask].any() and weights[~mask].any()]
    if len(masks) < (folds or 1):
        remedy = "lower --folds" if folds else "set --penalty, and ask for no motifs"
        raise InputError(f"there are too few distinct sequences or groups to hold out; {remedy}")
    if folds:
        return masks
    # One very large group would decide a fold's score, so the folds that hold one go last.
    masks.sort(key=lambda mask: np.bincount(groups[mask]).max() > _LARGE_GROUP * mask.sum())
    counted = weights > 0
    share = _ENOUGH_HELD_OUT / counted.sum()
    if labels.classes:
        share = max(share, _ENOUGH_OF_A_CLASS / np.bincount(labels.values[counted]).min())
    least = math.ceil(PARTS * _FEWEST_HELD_OUT / len(np.unique(groups[counted])))
    return masks[: min(math.ceil(PARTS * share), max(affordable, least))]


def shared_masks(
    rng: np.random.Generator,
    columns: Mapping[str, Output],
    groups: np.ndarray,
    *,
    folds: int | None,
    affordable: int,
) -> list[np.ndarray]:
    """For several label columns: as many as any of them wants, dealt by all their labels."""
    count = max(
        len(held_out_masks(rng, own.truth, groups, own.weights, folds=folds, affordable=affordable))
        for own in columns.values()
    )
    sides = [
        np.where(own.weights > 0, own.truth.values > own.truth.units[0], -1)
        for own in columns.values()
    ]
    sides.sort(key=lambda side: min(np.sum(side == 0), np.sum(side == 1)))  # The rarest decides.
    kinds = np.unique(sides, axis=1, return_inverse=True)[1].ravel()
    weights = np.max([own.weights for own in columns.values()], axis=0)
    masks = held_out_masks(rng, Labels((), kinds), groups, weights, folds=folds or PARTS)[:count]
    for (name, own), mask in itertools.product(columns.items(), masks):
        if not own.weights[mask].any() or len(set(own.truth.values[~mask & (own.weights > 0)])) < 2:
            raise InputError(f"column {name!r} has too few labelled rows to hold some out")
    return masks


def _deal(
    rng: np.random.Generator, labels: Labels, groups: np.ndarray, weights: np.ndarray, hands: int
) -> np.ndarray:
    """[rows] parts. Groups are dealt in turn by label and size. A class's only group is in none."""
    count = groups.max() + 1
    means = np.bincount(groups, labels.values) / np.bincount(groups)
    sizes = np.bincount(groups, weights > 0)
    order = np.lexsort((rng.random(count), sizes, means, sizes == 0))
    rounds = np.tile(np.arange(hands), (-(-count // hands), 1))
    parts = np.empty(count, int)
    parts[order] = (rounds if labels.classes else rng.permuted(rounds, axis=1)).ravel()[:count]
    for label in range(len(labels.classes)):
        own = groups[(labels.values == label) & (weights > 0)]
        if np.ptp(parts[own]) == 0:
            parts[own] = -1
    return parts[groups]
