"""Explicit columns: the features that a solver works with."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from jaxmotif.core.arrays import coarse_bucket, pad
from jaxmotif.seql.kernels import scan

NOWHERE = (0, 0, 0)


@dataclasses.dataclass(eq=False)
class Column:
    """A feature: where its pattern occurs in the text, and its values in the rows that hold it."""

    place: tuple[int, int, int]  # start, length, wildcard bits; a plainer name may replace it
    rows: np.ndarray
    values: np.ndarray
    scale: float = 1.0  # the part of the values that a model keeps in the weight
    hash: int = 0
    source: int = 0  # the number of the source of its pattern
    node: int = 0  # in the index, if that is its source

    @property
    def is_pattern(self) -> bool:
        """Other terms, such as motifs, have no place."""
        return self.place != NOWHERE

    def among(self, numbers: np.ndarray) -> "Column":
        """For some rows alone. `numbers` [rows] counts them in order, and is −1 for the rest."""
        numbers = numbers.take(self.rows)
        held = np.flatnonzero(numbers >= 0)
        values = self.values[: len(held)] if self.is_binary else self.values[held]
        return dataclasses.replace(self, rows=numbers[held].astype(np.int32), values=values)

    @property
    def is_binary(self) -> bool:
        """Such a column's values are a view of a single 1."""
        return self.values.strides == (0,)


def hashes(columns: Sequence[Column]) -> np.ndarray:
    """In order."""
    return np.sort(np.array([column.hash for column in columns], np.uint64))


def as_table(columns: Sequence[Column], row_scales: np.ndarray) -> scan.Table:
    """A table whose nodes are these columns, in this order."""
    scales = np.array([column.scale for column in columns])
    counts = [np.rint(c.values / (c.scale * row_scales[c.rows])).astype(int) for c in columns]
    own = [np.repeat(2 * column.rows, n) for column, n in zip(columns, counts, strict=True)]
    edges = np.cumsum([0, *map(len, own)])
    events = pad(np.concatenate([np.zeros(0, np.int32), *own]), coarse_bucket(edges[-1] + 1, 4096))
    size = coarse_bucket(len(columns), 1024)
    begins, ends = (pad(edge, size, np.int32) for edge in (edges[:-1], edges[1:]))
    reaches = pad(np.full(len(columns), np.inf), size, np.float32)
    return scan.Table(events, begins, ends, scales=pad(scales, size, np.float32), reaches=reaches)
