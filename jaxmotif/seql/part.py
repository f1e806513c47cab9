"""A part of the index: one node for each distinct column among a stretch of the sorted suffixes."""

import bisect
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxmotif.features import Features
from jaxmotif.seql import scan, spanning, suffixes
from jaxmotif.seql.candidates import Candidates, Limits
from jaxmotif.seql.loops import bucket, coarse_bucket, host, on_host, pad
from jaxmotif.seql.suffixes import Suffixes


class Part(NamedTuple):
    """Nodes in rough order of falling column sum. The first five arrays are a `scan.Table`'s."""

    events: np.ndarray
    begins: np.ndarray
    ends: np.ndarray
    scales: np.ndarray
    reaches: np.ndarray
    starts: np.ndarray  # [nodes] where in the text the shortest pattern with this column occurs
    lengths: np.ndarray  # [nodes] its length
    slacks: np.ndarray  # [nodes] units that rounding may hide: half the support, or occurrences
    hashes: np.ndarray  # [nodes] uint64, equal for equal columns
    repeats: np.ndarray | None = None  # [events] how often each counts, if not once

    def ranges(self, device: Any) -> scan.Ranges:
        return jax.device_put(scan.Ranges(*self[:3], self.repeats), device)


class Question(NamedTuple):
    """Which `count` columns, not yet known, have the largest |gradient| above a threshold?"""

    values: np.ndarray  # [row capacity] the residuals times the row scales, in units
    unit: float
    largest: float  # of |values|
    above: float
    count: int  # type: ignore[assignment]
    known: np.ndarray  # sorted hashes


class Rules(NamedTuple):
    """What all parts of one index share."""

    features: Features
    limits: Limits
    rows: int
    hashes: np.ndarray  # of `row_hashes`

    @classmethod
    def of(cls, features: Features, limits: Limits, rows: int) -> "Rules":
        return cls(features, limits, rows, row_hashes(rows))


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


def row_fields(features: Features, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """A table's row scales and row limits."""
    capacity = row_capacity(len(lengths))
    limits = pad((1 + features.both_strands) * lengths, capacity, np.float32)
    return pad(features.row_scales(lengths), capacity), limits if features.counts else None


def build(sort: Callable[[], Suffixes], rules: Rules, *, between_cuts: bool = False) -> Part:
    """Indexes the substrings that the suffixes start with, but none that a cut does."""
    with on_host():
        return _finish(*_tree(sort, rules, between_cuts), rules)


def of_columns(columns: Sequence[spanning.Column], rules: Rules) -> Part:
    starts, lengths, rows, counts = zip(*columns, strict=True)
    edges = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    events = pad(2 * np.concatenate(rows), bucket(edges[-1] + 1))
    repeats = pad(np.concatenate(counts), len(events), np.int32) if rules.features.counts else None
    nodes = _Nodes(edges[:-1], edges[1:], np.array(starts), np.array(lengths))
    with on_host():
        return _finish(events, nodes, np.diff(edges), rules, repeats)


def strongest(
    part: Part, ranges: scan.Ranges, summer: scan.Summer, question: Question
) -> Candidates:
    """Its answer, by bounds that allow for rounding. `ranges` are its own, on a device."""
    values, unit, largest, above, count, known = question
    # Nodes come in falling order of reach, and most are too rare to get to the threshold.
    needed = above / ((largest + 0.5) * unit) * (1 - 1e-6)
    live = bisect.bisect_left(part.reaches, -needed, key=operator.neg)
    if not live:
        return Candidates.none()
    size = min(coarse_bucket(live, 1 << 18), len(part.begins))
    sums = summer(ranges, values, size)[:live]
    # A float32 pass over all nodes, with room for its own error, then an exact one over few.
    rough = np.abs(sums, dtype=np.float32)
    rough += part.slacks[:live]
    rough *= part.scales[:live]
    nodes = np.flatnonzero(rough > np.float32(above / unit * (1 - 1e-6)))
    if len(nodes) > (most := count + len(known)):
        lowest = np.partition(rough[nodes], -most)[-most] * (1 - 1e-6)
        nodes = nodes[rough[nodes] >= lowest]
    bounds = (np.abs(sums[nodes]) + part.slacks[nodes].astype(float)) * part.scales[nodes]
    return candidates(part, nodes, bounds * unit * (1 + 1e-7)).without(known).best(count)


def candidates(part: Part, nodes: np.ndarray, bounds: np.ndarray) -> Candidates:
    hashes, starts, lengths = (array[nodes] for array in (part.hashes, part.starts, part.lengths))
    return Candidates(bounds, hashes, nodes, starts, lengths, np.zeros(len(nodes), np.int64))


def column(part: Part, node: int, rules: Rules) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows that hold a node, and with counts how often each does."""
    span = slice(part.begins[node], part.ends[node])
    events = part.events[span]
    if part.repeats is not None:
        return (events >> 1).astype(np.int32), part.repeats[span].copy()
    if len(events) > rules.rows // 4:
        tallies = np.bincount(events, minlength=2 * rules.rows)
        counts = tallies[::2] - tallies[1::2]
        held = np.flatnonzero(counts > 0)
        return held.astype(np.int32), counts[held] if rules.features.counts else None
    owners = np.sort(events >> 1).astype(np.int32, copy=False)
    firsts = np.concatenate([[0], (owners[1:] != owners[:-1]).nonzero()[0] + 1])
    return owners[firsts], np.diff(firsts, append=len(owners)) if rules.features.counts else None


def _tree(
    sort: Callable[[], Suffixes], rules: Rules, between_cuts: bool
) -> tuple[np.ndarray, _Nodes, np.ndarray]:
    """The events, the nodes as ranges of them, and each node's support."""
    starts, rooms, rows, depths = sort()  # Called here, so that nothing else keeps the arrays.
    count, capacity = len(starts), row_capacity(rules.rows)
    left, right = suffixes.intervals(depths, count)
    nodes = _nodes(starts, rooms, depths, np.asarray(left), np.asarray(right), rules.limits)
    if between_cuts:
        inside = np.flatnonzero((nodes.begins > 0) & (nodes.ends < count))
        nodes = _Nodes(*(field[inside] for field in nodes))
    del starts, rooms, depths, left  # The next step is the peak of memory.
    if not len(nodes.begins):
        return pad(rows[:0], bucket(0)), nodes, nodes.begins
    events, places = suffixes.presence_events(rows, right, count, row_capacity=capacity)
    del right
    events, places = np.asarray(events), np.asarray(places)
    counted = (pad(2 * rows, len(rows)), nodes) if rules.features.counts else None
    nodes = nodes._replace(begins=places[nodes.begins], ends=places[nodes.ends - 1] + 1)
    del places, rows
    [support] = _all_sums(events, nodes, np.ones((1, capacity), np.int32))
    return *(counted or (events, nodes)), support


def _finish(
    events: np.ndarray,
    nodes: _Nodes,
    support: np.ndarray,
    rules: Rules,
    repeats: np.ndarray | None = None,
) -> Part:
    """Keeps one node for each column with enough support."""
    hashes = join_hash(*_all_sums(events, nodes, rules.hashes, repeats))
    masses = nodes.ends - nodes.begins if rules.features.counts else support
    if repeats is not None:
        masses = np.add.reduceat(repeats, nodes.begins, dtype=np.int64)
    masses = masses.astype(np.float32)
    scales = rules.features.column_scales(support, rules.rows).astype(np.float32, copy=False)
    kept = _shortest_of_each_column(hashes, nodes, support >= rules.limits.min_support)
    sums = masses * scales
    # Sorting by the sum's exponent alone is a radix sort, and leaves the scan's reads in order.
    kept = kept[np.argsort(-np.frexp(sums[kept])[1].astype(np.int8), kind="stable")]
    size = bucket(len(kept))
    # One array at a time, so that each original is freed before the next copy is made.
    sums = pad(np.maximum.accumulate(sums[kept[::-1]])[::-1], size)
    scales = pad(scales[kept], size)
    slacks = masses[kept] / 2
    hashes = hashes[kept]
    begins, ends = pad(nodes.begins[kept], size), pad(nodes.ends[kept], size)
    starts, lengths = nodes.starts[kept], nodes.lengths[kept]
    return Part(events, begins, ends, scales, sums, starts, lengths, slacks, hashes, repeats)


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


def _all_sums(
    events: np.ndarray, nodes: _Nodes, values: np.ndarray, repeats: np.ndarray | None = None
) -> list[np.ndarray]:
    count, size, summer = len(nodes.begins), bucket(len(nodes.begins)), scan.Summer()
    ranges = scan.Ranges(events, pad(nodes.begins, size), pad(nodes.ends, size), repeats)
    ranges = jax.device_put(ranges, host())
    return [summer(ranges, row, size)[:count] for row in values]


def _shortest_of_each_column(hashes: np.ndarray, nodes: _Nodes, allowed: np.ndarray) -> np.ndarray:
    """Of the allowed nodes with one hash, the shortest, and of those the first in sorted order."""
    twins = possible_twins(hashes, allowed)
    twins = twins[np.argsort(hashes[twins], kind="stable")]
    firsts = np.flatnonzero(np.diff(hashes[twins], prepend=~hashes[twins[:1]]))
    ranks = nodes.lengths[twins].astype(np.int64) << 32 | nodes.begins[twins]
    best = np.repeat(np.minimum.reduceat(ranks, firsts), np.diff(firsts, append=len(twins)))
    kept = allowed.copy()
    kept[twins[ranks != best]] = False
    return np.flatnonzero(kept)


def possible_twins(hashes: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Those that share half a hash. Sorting it with their number is far faster than argsort."""
    packed = hashes >> np.uint64(32) << np.uint64(32)
    packed |= np.arange(len(hashes), dtype=np.uint32)
    packed = packed[allowed]
    packed.sort()
    numbers, halves = packed.view(np.int32).reshape(-1, 2).T
    shared = np.zeros(len(packed) + 1, bool)
    shared[1:-1] = halves[1:] == halves[:-1]
    return numbers[shared[1:] | shared[:-1]]
