"""A part of the index: one node for each distinct column among a stretch of the sorted suffixes."""

import bisect
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxmotif.core.arrays import bucket, coarse_bucket, pad
from jaxmotif.core.features import Features, Limits
from jaxmotif.seql.index.suffixes import Suffixes
from jaxmotif.seql.kernels import scan, tree
from jaxmotif.seql.kernels.columns import Column
from jaxmotif.seql.kernels.loops import on_host
from jaxmotif.seql.query import Candidates, Held, Query
from jaxmotif.system import runtime


class Part(NamedTuple):
    """Nodes in rough order of falling column sum."""

    table: scan.Table  # without the fields of the rows, which all parts share
    starts: np.ndarray  # [nodes] where in the text the shortest pattern with this column occurs
    lengths: np.ndarray  # [nodes] its length
    hashes: np.ndarray  # [nodes] uint64, equal for equal columns

    @classmethod
    def unpacked(cls, stored: Sequence[Any]) -> "Part":
        return cls(scan.Table(*stored[0]), *stored[1:])


class Rules(NamedTuple):
    """What all parts of one index share."""

    features: Features
    limits: Limits
    rows: int
    hashes: np.ndarray  # of `row_hashes`
    row_scales: np.ndarray  # [row capacity]
    row_limits: np.ndarray | None

    @classmethod
    def of(cls, features: Features, limits: Limits, lengths: np.ndarray) -> "Rules":
        rows, capacity = len(lengths), row_capacity(len(lengths))
        most = pad((1 + features.both_strands) * lengths, capacity, np.float32)
        scales = pad(features.row_scales(lengths), capacity)
        return cls(
            features, limits, rows, row_hashes(rows), scales, most if features.counts else None
        )

    def with_rows(self, table: scan.Table) -> scan.Table:
        scales = self.row_scales.astype(np.float32)
        return table._replace(row_scales=scales, row_limits=self.row_limits)

    def rounded(self, residuals: np.ndarray) -> scan.Rounded:
        values = pad(residuals, len(self.row_scales)) * self.row_scales
        wholes, units = scan.rounded(values, self.row_limits)
        return scan.Rounded([pad(whole, len(whole)) for whole in wholes], units)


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


def build(sort: Callable[[], Suffixes], rules: Rules, *, between_cuts: bool = False) -> Part:
    """Indexes the substrings that the suffixes start with, but none that a cut does."""
    with on_host():
        return _finish(*_tree(sort, rules, between_cuts), rules)


def of_columns(columns: Sequence[Column], rules: Rules) -> Part:
    """From columns whose values are counts."""
    starts, lengths, _ = np.array([column.place for column in columns]).T
    edges = np.cumsum([0, *(len(column.rows) for column in columns)], dtype=np.int32)
    events = pad(2 * np.concatenate([column.rows for column in columns]), bucket(edges[-1] + 1))
    repeats = None
    if rules.features.counts:
        repeats = pad(np.concatenate([column.values for column in columns]), len(events), np.int32)
    with on_host():
        return _finish(
            events, _Nodes(edges[:-1], edges[1:], starts, lengths), np.diff(edges), rules, repeats
        )


def strongest(
    part: Part, on_device: scan.Table, scanner: scan.Scanner, query: Query, rounded: scan.Rounded
) -> Candidates:
    """The part's answer, by bounds that allow for rounding."""
    table, unit = part.table, rounded.units[-1]
    factors = np.array(rounded.units) / unit
    # Nodes come in falling order of reach, and most are too rare to get to the threshold.
    largest = (abs(rounded.wholes[0]).max() + 0.5) * rounded.units[0]
    live = bisect.bisect_left(table.reaches, -query.above / largest * (1 - 1e-6), key=operator.neg)
    if not live:
        return Candidates.none()
    size = min(coarse_bucket(live, 1 << 18), len(table.begins))
    sums = [scanner.sums(on_device, whole, size) for whole in rounded.wholes]
    most = query.count + len(query.known)
    if runtime.is_cpu(on_device.events.device):  # There NumPy is quicker, and copies nothing.
        own = [np.asarray(one)[:live] for one in sums]
        nodes = _shortlist(table, own, factors, query.above / unit, most)
        chosen = [one[nodes] for one in own]
    else:
        # Twice as many as are needed leave room for ties, and for the error of float32.
        count = min(coarse_bucket(2 * most, 1024), size)
        found = scan.leading(on_device, sums, factors.astype(np.float32), count=count)
        nodes, chosen = jax.device_get(found)
        nodes, chosen = nodes[nodes < live], [one[nodes < live] for one in chosen]
    bounds = (abs(factors @ chosen) + table.slacks[nodes]) * table.scales[nodes] * unit * (1 + 1e-7)
    return candidates(part, nodes, bounds).without(query.known).best(query.count)


def _shortlist(
    table: scan.Table, sums: list[np.ndarray], factors: np.ndarray, above: float, most: int
) -> np.ndarray:
    """The nodes that may be among the best, by a float32 pass with room for its own error."""
    live = len(sums[0])
    rough = np.abs(sums[0] if len(sums) == 1 else factors @ sums, dtype=np.float32)
    rough += table.slacks[:live]
    rough *= table.scales[:live]
    nodes = np.flatnonzero(rough > np.float32(above * (1 - 1e-6)))
    if len(nodes) <= most:
        return nodes
    return nodes[rough[nodes] >= np.partition(rough[nodes], -most)[-most] * (1 - 1e-6)]


def candidates(part: Part, nodes: np.ndarray, bounds: np.ndarray) -> Candidates:
    hashes, starts, lengths = (array[nodes] for array in (part.hashes, part.starts, part.lengths))
    zeros = np.zeros(len(nodes), np.int64)
    return Candidates(bounds, hashes, zeros, nodes.astype(np.int64), starts, lengths, zeros)


def column(table: scan.Table, node: int, rules: Rules) -> Held:
    """Long ranges of events are tallied, and short ones sorted."""
    span = slice(table.begins[node], table.ends[node])
    events = table.events[span]
    if table.repeats is not None:
        return (events >> 1).astype(np.int32), table.repeats[span].copy()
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
    starts, extents, rows, depths = sort()  # Called here, so that nothing else keeps the arrays.
    count, capacity = len(starts), row_capacity(rules.rows)
    left, right = tree.intervals(depths, count)
    nodes = _nodes(starts, extents, depths, np.asarray(left), np.asarray(right), rules.limits)
    if between_cuts:
        inside = np.flatnonzero((nodes.begins > 0) & (nodes.ends < count))
        nodes = _Nodes(*(field[inside] for field in nodes))
    del starts, extents, depths, left  # The next step is the peak of memory.
    if not len(nodes.begins):
        return pad(rows[:0], bucket(0)), nodes, nodes.begins
    events, places = tree.presence_events(rows, right, count, row_capacity=capacity)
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
    slacks = pad(masses[kept] / 2, size)
    hashes = hashes[kept]
    begins, ends = pad(nodes.begins[kept], size), pad(nodes.ends[kept], size)
    starts, lengths = nodes.starts[kept], nodes.lengths[kept]
    table = scan.Table(events, begins, ends, repeats, scales, sums, slacks)
    return Part(table, starts, lengths, hashes)


def _nodes(
    starts: np.ndarray,
    extents: np.ndarray,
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
        leaves = np.flatnonzero(extents >= unshared).astype(np.int32)
        begins, ends = np.append(begins, leaves), np.append(ends, leaves + 1)
    lengths = np.maximum(np.maximum(depths[begins], depths[ends]) + 1, min_length)
    return _Nodes(begins, ends, starts[begins], lengths)


def _all_sums(
    events: np.ndarray, nodes: _Nodes, values: np.ndarray, repeats: np.ndarray | None = None
) -> list[np.ndarray]:
    count, size, scanner = len(nodes.begins), bucket(len(nodes.begins)), scan.Scanner()
    table = scan.Table(events, pad(nodes.begins, size), pad(nodes.ends, size), repeats)
    table = jax.device_put(table, runtime.cpu())
    return [np.asarray(scanner.sums(table, row, size))[:count] for row in values]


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
