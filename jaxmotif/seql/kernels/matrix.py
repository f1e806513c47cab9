"""A few explicit columns as a sparse matrix, laid out for scalar loops on the host."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxmotif.core.arrays import Array, coarse_bucket, pad
from jaxmotif.seql.kernels.columns import Column
from jaxmotif.seql.kernels.loops import get, on_host, put
from jaxmotif.system import threads

_USUAL_ENTRIES = 256  # for a row. Room for them spares a fit further compilations.
_BLOCK = 8  # entries a step, since the time of one would go to the loop's own state
_SHARE, _MOST_SHARES = 1 << 16, 8  # blocks that are worth a thread


class Matrix(NamedTuple):
    """Each column fills whole blocks of entries. The spare ones lie in a row past the last."""

    rows: Array  # [entries]
    values: Array | None  # [entries]; None if all are 1
    offsets: Array  # [column capacity] the block where each column begins

    @classmethod
    def of(cls, columns: Sequence[Column], rows: int) -> "Matrix":
        is_binary = all(column.is_binary for column in columns)
        values = None if is_binary else [column.values for column in columns]
        return cls.joining([column.rows for column in columns], values, rows)

    @classmethod
    def joining(
        cls, held: Sequence[np.ndarray], values: Sequence[np.ndarray] | None, rows: int
    ) -> "Matrix":
        """From each column's rows and values."""
        sizes = np.array(list(map(len, held)), int)
        offsets, spares = np.append(0, np.cumsum(-(-sizes // _BLOCK))), (-sizes % _BLOCK).tolist()
        used = _BLOCK * int(offsets[-1])
        least = min(_USUAL_ENTRIES * capacity(rows), 1 << 26)

        def joined(arrays: Sequence[np.ndarray], filler: np.ndarray) -> np.ndarray:
            whole = _reserved(coarse_bucket(used, least), filler.dtype)
            fillers = [filler[:count] for count in range(_BLOCK)]

            def fill(first: int, last: int) -> None:
                ends = (fillers[count] for count in spares[first:last])
                pieces = itertools.chain(*zip(arrays[first:last], ends, strict=True))
                out = whole[_BLOCK * offsets[first] : _BLOCK * offsets[last]]
                np.concatenate([whole[:0], *pieces], out=out)

            _by_shares(fill, offsets)
            return whole

        return cls(
            joined(held, np.full(_BLOCK, rows, np.int32)),
            None if values is None else joined(values, np.zeros(_BLOCK)),
            pad(offsets, capacity(len(held)), np.int32),
        )

    def times(self, weights: np.ndarray, rows: int) -> np.ndarray:
        """[rows] Xβ, in float64."""
        if not len(weights):
            return np.zeros(rows)
        start, padded = np.zeros(capacity(rows)), pad(weights, len(self.offsets))

        def share(first: int, last: int) -> np.ndarray:
            with on_host(), jax.enable_x64(True):
                return np.asarray(product(self, padded, first, last, start))[:rows]

        return np.sum(_by_shares(share, self.offsets[: len(weights) + 1]), axis=0)

    def sums(self, vector: np.ndarray, columns: int) -> np.ndarray:
        """[columns] Xᵀv, in float64."""
        if not columns:
            return np.zeros(0)
        padded = pad(vector, capacity(len(vector)))

        def share(first: int, last: int) -> np.ndarray:
            with on_host(), jax.enable_x64(True):
                return np.asarray(transposed_product(self, padded, first, last))[first:last]

        return np.concatenate(_by_shares(share, self.offsets[: columns + 1]))

    def mapped(self, function: Callable[[Array], Array]) -> "Matrix":
        """With a function of the values, which must leave 0 and 1 as they are."""
        if self.values is None:
            return self
        used = function(self.values[: _BLOCK * int(self.offsets.max())])
        values = _reserved(len(self.values), used.dtype)
        values[: len(used)] = used
        return self._replace(values=values)


def _by_shares(function: Callable[[int, int], Any], offsets: np.ndarray) -> list[Any]:
    """Its results for ranges of columns, on threads. No result depends on the number of cores."""
    count = int(np.clip(offsets[-1] // _SHARE, 1, _MOST_SHARES))
    inner = np.searchsorted(offsets, np.linspace(0, offsets[-1], count + 1)[1:-1]).tolist()
    return threads.each(function, [0, *inner], [*inner, len(offsets) - 1])


def _reserved(size: int, dtype: np.dtype) -> np.ndarray:
    """Zeros that take time and memory only where they are written."""
    return pad(np.zeros(0, dtype), size)


def capacity(size: int) -> int:
    return coarse_bucket(size + 1, 1 << 13)


def dot(matrix: Matrix, column: jax.Array, vector: jax.Array) -> jax.Array:
    """One column times a vector [rows]. A block is summed in pairs, which a CPU overlaps."""

    def add(block: jax.Array, total: jax.Array) -> jax.Array:
        terms = [value * get(vector, row) for row, value in _entries(matrix, block)]
        while len(terms) > 1:
            terms = [first + second for first, second in zip(terms[::2], terms[1::2], strict=True)]
        return total + terms[0]

    begin, end = get(matrix.offsets, column), get(matrix.offsets, column + 1)
    return lax.fori_loop(begin, end, add, jnp.zeros((), vector.dtype))


def add_column(
    matrix: Matrix,
    column: jax.Array,
    times: jax.Array,
    vector: jax.Array,
    scales: jax.Array | None = None,
) -> jax.Array:
    """The vector [rows] plus a multiple of one column, whose rows may be scaled."""

    def add(block: jax.Array, vector: jax.Array) -> jax.Array:
        for row, value in _entries(matrix, block):
            scale = value if scales is None else value * get(scales, row)
            vector = put(vector, row, get(vector, row) + times * scale)
        return vector

    begin, end = get(matrix.offsets, column), get(matrix.offsets, column + 1)
    return lax.fori_loop(begin, jnp.where(times == 0, begin, end), add, vector)


@jax.jit
def product(matrix: Matrix, weights: Array, first: Array, last: Array, start: Array) -> jax.Array:
    return lax.fori_loop(first, last, lambda j, v: add_column(matrix, j, get(weights, j), v), start)


@jax.jit
def transposed_product(matrix: Matrix, vector: Array, first: Array, last: Array) -> jax.Array:
    start = jnp.zeros(len(matrix.offsets), vector.dtype)
    return lax.fori_loop(first, last, lambda j, sums: put(sums, j, dot(matrix, j, vector)), start)


def _entries(matrix: Matrix, block: jax.Array) -> list[tuple[jax.Array, Array]]:
    places = [_BLOCK * block + offset for offset in range(_BLOCK)]
    values = [1 if matrix.values is None else get(matrix.values, place) for place in places]
    return [(get(matrix.rows, place), value) for place, value in zip(places, values, strict=True)]
