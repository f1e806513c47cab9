"""Explicit columns: the features that a solver works with."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import scipy.sparse

from jaxmotif.seql import scan
from jaxmotif.seql.loops import coarse_bucket, pad


@dataclasses.dataclass(frozen=True, eq=False)
class Column:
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


def as_table(
    columns: Sequence[Column], row_scales: np.ndarray, row_limits: np.ndarray | None
) -> scan.Table:
    """A table whose nodes are these columns, in this order."""
    matrix = as_matrix(columns, len(row_scales))
    scales = np.array([column.scale for column in columns])
    units = row_scales[matrix.indices] * np.repeat(scales, np.diff(matrix.indptr))
    counts = np.rint(matrix.data / units).astype(int)
    edges = np.append(0, np.cumsum(counts))[matrix.indptr]
    events = pad(np.repeat(2 * matrix.indices, counts), coarse_bucket(edges[-1] + 1, 4096))
    size = coarse_bucket(len(columns), 1024)
    begins, ends = (pad(edge, size, np.int32) for edge in (edges[:-1], edges[1:]))
    reaches = pad(np.full(len(columns), np.inf), size, np.float32)
    scales = pad(scales, size, np.float32)
    return scan.Table(events, begins, ends, scales, reaches, row_scales, row_limits)
