"""All the patterns that a model may use, behind one question: which have the largest gradient?"""

import bisect
import operator
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
import scipy.sparse

from jaxmotif.data.alphabets import Corpus
from jaxmotif.features import Features
from jaxmotif.patterns import Pattern
from jaxmotif.seql import index, scan, wildcards
from jaxmotif.seql.candidates import UNINDEXED, Candidates, Limits
from jaxmotif.seql.loops import coarse_bucket, pad
from jaxmotif.seql.text import lay_out


class Column(NamedTuple):
    """A feature: where its pattern occurs in the text, and its values in the rows that hold it."""

    hash: int
    node: int
    place: tuple[int, int, int]  # start, length, wildcard bits
    rows: np.ndarray
    values: np.ndarray
    scale: float  # the part of the values that a model keeps in the weight


def as_matrix(columns: Sequence[Column], rows: int) -> scipy.sparse.csc_array:
    ends = np.cumsum([0, *(len(column.rows) for column in columns)])
    return scipy.sparse.csc_array(
        (
            np.concatenate([np.zeros(0), *(column.values for column in columns)]),
            np.concatenate([np.zeros(0, np.int32), *(column.rows for column in columns)]),
            ends.astype(np.int32),
        ),
        shape=(rows, len(columns)),
    )


class Space:
    """The patterns of one training set. Folds and classes share it, from any thread."""

    def __init__(
        self, corpus: Corpus, features: Features, limits: Limits, *, positions: bool = False
    ):
        self.rows = len(corpus.lengths)
        self._features = features
        self._text = lay_out(corpus, both_strands=features.both_strands, positions=positions)
        self.index = index.build(self._text, features, limits)
        self.table: scan.Table = jax.device_put(self.index.table)
        self._tree = wildcards.Tree(self._text, features, limits) if limits.widest_gap else None
        self._slack = np.multiply(self.index.masses, 0.5, dtype=np.float32)
        self._columns: dict[int, Column] = {}

    @property
    def is_indexed(self) -> bool:
        """Whether `table` holds every pattern, so that a jitted step can scan them all."""
        return self._tree is None

    def strongest(
        self, residuals: np.ndarray, *, above: float, count: int, known: Sequence[Column] = ()
    ) -> Candidates:
        """The `count` strongest columns, not yet known, whose |gradient| may pass a threshold."""
        hashes = np.sort(np.array([column.hash for column in known], np.uint64))
        found = self._scan(residuals, above, count + len(known)).without(hashes).best(count)
        if self._tree is None:
            return found
        above = max(above, found.cutoff(count))
        searched = self._tree.strongest(residuals, above=above, count=count, known=hashes)
        return self._one_name_each(found.join(searched)).best(count)

    def columns(self, found: Candidates) -> list[Column]:
        new = found.take(
            np.array([key not in self._columns for key in found.hashes.tolist()], bool)
        )
        indexed, matched = new.take(new.nodes != UNINDEXED), new.take(new.nodes == UNINDEXED)
        table = self.index.table
        for key, node, *place in _records(indexed):
            rows, counts = index.column(table, node, self.rows)
            self._keep(key, node, place, rows, counts * table.row_scales.take(rows))
        if records := _records(matched):
            patterns = [self._text.pattern(*place) for _, _, *place in records]
            matrix = self._features.matrix(patterns, self._text.corpus).tocsc()
            parts = (
                np.split(array, matrix.indptr[1:-1]) for array in (matrix.indices, matrix.data)
            )
            for (key, node, *place), rows, values in zip(records, *parts, strict=True):
                self._keep(key, node, place, rows, values)
        return [self._columns[key] for key in found.hashes.tolist()]

    def node_columns(self, nodes: np.ndarray) -> list[Column]:
        return self.columns(self._candidates(nodes, np.zeros(len(nodes))))

    def table_of(self, columns: Sequence[Column]) -> scan.Table:
        """A table whose nodes are these columns, in this order."""
        whole, matrix = self.index.table, as_matrix(columns, self.rows)
        scales = np.array([column.scale for column in columns])
        units = whole.row_scales[matrix.indices] * np.repeat(scales, np.diff(matrix.indptr))
        counts = np.rint(matrix.data / units).astype(int)
        edges = np.append(0, np.cumsum(counts))[matrix.indptr]
        events = pad(np.repeat(2 * matrix.indices, counts), coarse_bucket(edges[-1] + 1, 4096))
        size = coarse_bucket(len(columns), 1024)
        begins, ends = (pad(edge, size, np.int32) for edge in (edges[:-1], edges[1:]))
        reaches = pad(np.full(len(columns), np.inf), size, np.float32)
        scales = pad(scales, size, np.float32)
        return self.table._replace(
            events=events, begins=begins, ends=ends, scales=scales, reaches=reaches
        )

    def pattern(self, column: Column) -> Pattern:
        return self._text.pattern(*column.place)

    def _keep(
        self, key: int, node: int, place: list[int], rows: np.ndarray, values: np.ndarray
    ) -> None:
        scale = float(self._features.column_scales(np.array(len(rows)), self.rows))
        where = place[0], place[1], place[2]
        self._columns[key] = Column(key, node, where, rows.astype(np.int32), values * scale, scale)

    def _scan(self, residuals: np.ndarray, above: float, count: int) -> Candidates:
        table = self.index.table
        values, unit = scan.quantize(
            table, pad(residuals, len(table.row_scales)) * table.row_scales
        )
        # Nodes come in falling order of reach, and most are too rare to get to the threshold.
        needed = above / ((np.abs(values).max() + 0.5) * unit) * (1 - 1e-6)
        live = bisect.bisect_left(table.reaches, -needed, key=operator.neg)
        size = min(coarse_bucket(live, 1 << 18), len(table.begins))
        sums = np.asarray(scan.node_sums(*self.table[:3], values, nodes=size))[:live]
        # A float32 pass over all nodes, with room for its own error, then an exact one over few.
        rough = np.abs(sums, dtype=np.float32)
        rough += self._slack[:live]
        rough *= table.scales[:live]
        nodes = np.flatnonzero(rough > np.float32(above / unit * (1 - 1e-6)))
        if len(nodes) > count:
            nodes = nodes[rough[nodes] >= np.partition(rough[nodes], -count)[-count] * (1 - 1e-6)]
        bounds = (np.abs(sums[nodes]) + 0.5 * self.index.masses[nodes]) * table.scales[nodes]
        return self._candidates(nodes, bounds * unit * (1 + 1e-7))

    def _candidates(self, nodes: np.ndarray, bounds: np.ndarray) -> Candidates:
        hashes, starts, lengths = (a[nodes] for a in (self.index.hashes, *self.index[1:3]))
        return Candidates(bounds, hashes, nodes, starts, lengths, np.zeros(len(nodes), np.int64))

    def _one_name_each(self, found: Candidates) -> Candidates:
        """Shortest, then plain before wildcard or positional, then alphabetically."""
        found = found.plainest()
        _, columns, names = np.unique(found.hashes, return_inverse=True, return_counts=True)
        kept = names[columns] == 1
        rivals = []
        for at, (key, _, *place) in zip(
            np.flatnonzero(~kept), _records(found.take(~kept)), strict=True
        ):
            tokens, position = self._text.pattern(*place)
            rivals.append((position or 0, [token or "" for token in tokens], key, at))
        kept[list({key: at for *_, key, at in sorted(rivals, reverse=True)}.values())] = True
        return found.take(kept)


def _records(found: Candidates) -> list[tuple[int, ...]]:
    """For each candidate: hash, node, start, length, wildcard bits."""
    return list(zip(*(field.tolist() for field in found[1:]), strict=True))
