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
from jaxmotif.seql import index, scan
from jaxmotif.seql.loops import coarse_bucket, pad
from jaxmotif.seql.text import lay_out


class Column(NamedTuple):
    """A feature: a pattern and its values in the rows that hold it."""

    hash: int
    start: int  # where its pattern occurs in the text
    length: int
    rows: np.ndarray
    values: np.ndarray
    scale: float  # the part of the values that a model keeps in the weight


class Candidates(NamedTuple):
    """Patterns in falling order of `bounds`: |gradient| plus the most that rounding could hide."""

    bounds: np.ndarray
    hashes: np.ndarray
    nodes: np.ndarray


def as_matrix(columns: Sequence[Column], rows: int) -> scipy.sparse.csc_array:
    ends = np.cumsum([0, *(len(column.rows) for column in columns)])
    return scipy.sparse.csc_array(
        (
            np.concatenate([np.zeros(0), *(column.values for column in columns)]),
            np.concatenate([np.zeros(0, np.int32), *(column.rows for column in columns)]),
            ends.astype(np.int32 if ends[-1] < 2**31 else np.int64),
        ),
        shape=(rows, len(columns)),
    )


class Space:
    """The patterns of one training set. Folds and classes share it, from any thread."""

    def __init__(
        self, corpus: Corpus, features: Features, limits: index.Limits, *, positions: bool = False
    ):
        self.rows = len(corpus.lengths)
        self._features = features
        self._text = lay_out(corpus, both_strands=features.both_strands, positions=positions)
        self.index = index.build(self._text, features, limits)
        self.table: scan.Table = jax.device_put(self.index.table)
        self._slack = np.multiply(self.index.masses, 0.5, dtype=np.float32)
        self._columns: dict[int, Column] = {}

    def strongest(
        self, residuals: np.ndarray, *, above: float, count: int, known: Sequence[Column] = ()
    ) -> Candidates:
        """Up to `count` patterns, not yet known, whose |gradient| may be above a threshold."""
        table = self.index.table
        values, unit = scan.quantize(
            table, pad(residuals, len(table.row_scales)) * table.row_scales
        )
        largest = (np.abs(values).max() + 0.5) * unit
        live = _count_above(table.reaches, above / largest * (1 - 1e-6))
        size = min(coarse_bucket(live, 1 << 18), len(table.begins))
        sums = scan.node_sums(*self.table[:3], values, nodes=size)
        # A float32 pass over all nodes, with room for its own error, then an exact one over few.
        sums, masses = np.asarray(sums)[:live], self.index.masses[:live]
        rough = np.abs(sums, dtype=np.float32)
        rough += self._slack[:live]
        rough *= table.scales[:live]
        nodes = np.flatnonzero(rough > np.float32(above / unit * (1 - 1e-6)))
        bounds = (np.abs(sums[nodes]) + 0.5 * masses[nodes]) * table.scales[nodes] * unit
        found = Candidates(bounds, self.index.hashes[nodes], nodes)
        return _best(found, count, np.array([column.hash for column in known], np.uint64))

    def columns(self, nodes: np.ndarray) -> list[Column]:
        return [self._columns.get(node) or self._fetch(node) for node in nodes.tolist()]

    def pattern(self, column: Column) -> Pattern:
        return self._text.pattern(column.start, column.length)

    def _fetch(self, node: int) -> Column:
        nodes, table = self.index, self.index.table
        rows, counts = index.column(table, node, self.rows)
        scale = float(self._features.column_scales(np.array(len(rows)), self.rows))
        values = counts * table.row_scales.take(rows) * scale
        place = int(nodes.starts[node]), int(nodes.lengths[node])
        column = Column(int(nodes.hashes[node]), *place, rows.astype(np.int32), values, scale)
        return self._columns.setdefault(node, column)


def _count_above(falling: np.ndarray, threshold: float) -> int:
    return bisect.bisect_left(falling, -threshold, key=operator.neg)


def _best(found: Candidates, count: int, known: np.ndarray) -> Candidates:
    room = count + len(known)
    top = np.arange(len(found.bounds))
    if len(top) > room:
        top = np.flatnonzero(found.bounds >= np.partition(found.bounds, -room)[-room])
    top = top[~np.isin(found.hashes[top], known)]
    top = top[np.lexsort((found.hashes[top], -found.bounds[top]))[:count]]
    return Candidates(*(field[top] for field in found))
