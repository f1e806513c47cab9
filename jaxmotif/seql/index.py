"""The index: one node for each distinct column that any substring has in the training data."""

from typing import NamedTuple

import numpy as np

from jaxmotif.features import Features
from jaxmotif.seql import scan, suffixes
from jaxmotif.seql.candidates import Limits
from jaxmotif.seql.loops import bucket, coarse_bucket, on_host, pad
from jaxmotif.seql.text import SearchText


class Index(NamedTuple):
    """Nodes in rough order of falling column sum. Only the table's arrays are padded."""

    table: scan.Table
    starts: np.ndarray  # [nodes] where in the text the shortest pattern with this column occurs
    lengths: np.ndarray  # [nodes] its length
    masses: np.ndarray  # [nodes] the column's sum before scaling: support, or occurrences
    hashes: np.ndarray  # [nodes] uint64, equal for equal columns


class _Nodes(NamedTuple):
    begins: np.ndarray
    ends: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray


def row_capacity(rows: int) -> int:
    return coarse_bucket(rows, 1024)


def row_hashes(rows: int) -> np.ndarray:
    """[2, rows] random int32. Their wrapping sums over a column are the halves of its hash."""
    return np.random.default_rng(0).integers(-(2**31), 2**31, (2, row_capacity(rows)), np.int32)


def join_hash(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    return np.stack([low, high], axis=-1).view(np.uint64)[..., 0]


def build(text: SearchText, features: Features, limits: Limits) -> Index:
    """Indexes every substring of the text within the limits."""
    lengths = text.corpus.lengths
    capacity = row_capacity(len(lengths))
    with on_host():
        events, nodes, support = _tree(text, limits, capacity, counts=features.counts)
        hashes = join_hash(*(_sums(events, nodes, half) for half in row_hashes(len(lengths))))
    masses = nodes.ends - nodes.begins if features.counts else support
    scales = features.column_scales(support, len(lengths)).astype(np.float32, copy=False)
    kept = _shortest_of_each_column(hashes, nodes, support >= limits.min_support)
    sums = np.multiply(masses, scales, dtype=np.float32)
    # Sorting by the sum's exponent alone is a radix sort, and leaves the scan's reads in order.
    kept = kept[np.argsort(-np.frexp(sums[kept])[1].astype(np.int8), kind="stable")]
    size = bucket(len(kept))
    # One array at a time, so that each original is freed before the next copy is made.
    del support
    sums = pad(np.maximum.accumulate(sums[kept[::-1]])[::-1], size)
    scales = pad(scales[kept], size)
    masses = masses[kept]
    hashes = hashes[kept]
    for name in nodes._fields:
        nodes = nodes._replace(**{name: getattr(nodes, name)[kept]})
    row_limits = pad((1 + features.both_strands) * lengths, capacity, np.float32)
    table = scan.Table(
        events,
        pad(nodes.begins, size),
        pad(nodes.ends, size),
        scales,
        sums,
        pad(features.row_scales(lengths), capacity),
        row_limits if features.counts else None,
    )
    return Index(table, nodes.starts, nodes.lengths, masses, hashes)


def column(table: scan.Table, node: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that hold a node, and how often it counts each."""
    events = table.events[table.begins[node] : table.ends[node]]
    if len(events) > rows // 4:
        tallies = np.bincount(events, minlength=2 * rows)
        counts = tallies[::2] - tallies[1::2]
        held = np.flatnonzero(counts > 0)
        return held, counts[held]
    # Sorted, each row's additions come right before its removals.
    events = np.sort(events)
    owners = events >> 1
    firsts = np.concatenate([[0], (owners[1:] != owners[:-1]).nonzero()[0] + 1])
    return owners[firsts], np.add.reduceat(1 - 2 * (events & 1), firsts)


def _tree(
    text: SearchText, limits: Limits, capacity: int, *, counts: bool
) -> tuple[np.ndarray, _Nodes, np.ndarray]:
    """The events, the nodes as ranges of them, and each node's support."""
    starts, rooms, rows, depths = suffixes.sort(text, limits.max_length)
    count = len(starts)
    left, right = suffixes.intervals(depths, count)
    nodes = _nodes(starts, rooms, depths, np.asarray(left), np.asarray(right), limits)
    del starts, rooms, depths, left  # The next step is the peak of memory.
    events, places = suffixes.presence_events(rows, right, count, row_capacity=capacity)
    del right
    events, places = np.asarray(events), np.asarray(places)
    counted = (pad(2 * rows, len(rows)), nodes) if counts else None
    nodes = nodes._replace(begins=places[nodes.begins], ends=places[nodes.ends - 1] + 1)
    del places, rows
    support = _sums(events, nodes, np.ones(capacity, np.int32))
    return *(counted or (events, nodes)), support


def _nodes(
    starts: np.ndarray,
    rooms: np.ndarray,
    depths: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    limits: Limits,
) -> _Nodes:
    """The intervals of suffixes that share a substring; single suffixes too, if one will do."""
    count, min_length = len(starts), limits.min_length
    own = depths[:count]
    # An interval has a boundary between each two children. The last one stands for it.
    lasts = np.flatnonzero((own >= min_length) & (depths[right[:count]] < own))
    begins, ends = left[lasts], right[lasts]
    if limits.min_support == 1:
        unshared = np.maximum(np.maximum(own, depths[1 : count + 1]) + 1, min_length)
        leaves = np.flatnonzero(rooms >= unshared).astype(np.int32)
        begins, ends = np.append(begins, leaves), np.append(ends, leaves + 1)
    lengths = np.maximum(np.maximum(depths[begins], depths[ends]) + 1, min_length)
    return _Nodes(begins, ends, starts[begins], lengths)


def _sums(events: np.ndarray, nodes: _Nodes, values: np.ndarray) -> np.ndarray:
    size = bucket(len(nodes.begins))
    sums = scan.node_sums(
        events, pad(nodes.begins, size), pad(nodes.ends, size), values, nodes=size
    )
    return np.asarray(sums)[: len(nodes.begins)]


def _shortest_of_each_column(hashes: np.ndarray, nodes: _Nodes, allowed: np.ndarray) -> np.ndarray:
    """Of the allowed nodes with one hash, the shortest, and of those the first in sorted order."""
    twins = _possible_twins(hashes, allowed)
    twins = twins[np.argsort(hashes[twins], kind="stable")]
    firsts = np.flatnonzero(np.diff(hashes[twins], prepend=~hashes[twins[:1]]))
    ranks = nodes.lengths[twins].astype(np.int64) << 32 | nodes.begins[twins]
    best = np.repeat(np.minimum.reduceat(ranks, firsts), np.diff(firsts, append=len(twins)))
    kept = allowed.copy()
    kept[twins[ranks != best]] = False
    return np.flatnonzero(kept)


def _possible_twins(hashes: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The nodes that share half a hash. Sorting it with their number is far faster than argsort."""
    packed = hashes >> np.uint64(32) << np.uint64(32)
    packed |= np.arange(len(hashes), dtype=np.uint32)
    packed = packed[allowed]
    packed.sort()
    numbers, halves = packed.view(np.int32).reshape(-1, 2).T
    shared = np.zeros(len(packed) + 1, bool)
    shared[1:-1] = halves[1:] == halves[:-1]
    return numbers[shared[1:] | shared[:-1]]
