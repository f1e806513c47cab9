"""The top of the wildcard search's tree, a whole shape at a time.

Up there the bound cuts little, and a table of all patterns costs a fifth of their occurrence lists.
"""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np

from jaxmotif.core.arrays import bucket, coarse_bucket, pad
from jaxmotif.core.features import Limits
from jaxmotif.data.corpus import BREAK
from jaxmotif.seql.kernels.loops import on_host
from jaxmotif.seql.kernels.tally import number, tally
from jaxmotif.seql.search.nodes import Nodes, changes

Offsets = tuple[int, ...]  # of a shape's symbols; (0, 2, 3) is X*XX

_MOST_CELLS = 1 << 18  # Larger tables would leave the cache.
_PLACES_FOR_A_CELL = 2
_LONGEST = 255  # An extent takes one byte.
LEAST_PLACES = 50_000  # In a shorter text, each table's set-up would cost more than it saves.


def most_symbols(tokens: np.ndarray) -> int:
    """In a shape whose table is small beside the text."""
    base, cells = max(int(tokens.max()), 2), min(len(tokens) // _PLACES_FOR_A_CELL, _MOST_CELLS)
    return sum(base**count <= cells for count in range(1, cells.bit_length()))


def extensions(offsets: Offsets, limits: Limits) -> list[Offsets]:
    """The shapes with one more gap, which may be empty, and a symbol."""
    span = offsets[-1] + 1
    room = limits.room(span, span - len(offsets))
    return [(*offsets, span + gap) for gap in range(room + 1)]


class Terms(NamedTuple):
    """A query's terms, as `tally` takes them."""

    tagged: np.ndarray  # [padded rows]
    tag_bits: int
    unit: float
    slack: float  # the most that rounding hides of a sum


class Tables:
    def __init__(
        self, tokens: np.ndarray, rows: np.ndarray, may_start: np.ndarray, *, counts: bool
    ):
        """All arrays are [places]."""
        self.most_symbols, self._base = most_symbols(tokens), int(tokens.max())
        self._counts, size = counts, bucket(len(tokens))
        self._spare: list[jax.Array] = []
        ends = np.flatnonzero(tokens == BREAK).astype(np.int32)
        extents = np.repeat(ends, np.diff(ends, prepend=-1)) - np.arange(len(rows), dtype=np.int32)
        extents = extents.clip(max=_LONGEST).astype(np.uint8) * may_start
        # The other strand comes after all rows, and a tally needs each row in one stretch.
        self._places = order = np.argsort(rows, kind="stable").astype(np.int32)
        self._digits = pad(tokens[order] - 1, size + _LONGEST)
        self._extents, self._rows = pad(extents[order], size), pad(rows[order], size)
        self._most_in_a_row = int(np.bincount(rows).max()) if counts else 1

    def terms(self, values: np.ndarray) -> Terms:
        """From [rows] values of either sign."""
        tags = 2 * np.arange(1, len(values) + 1) + (values < 0)
        bits = int(tags[-1]).bit_length()
        unit = max(abs(values).sum() * self._most_in_a_row / 2 ** (61 - bits), 1e-300)
        tagged = np.rint(abs(values) / unit).astype(np.int64) << bits | tags
        slack = unit * len(values) * self._most_in_a_row
        return Terms(pad(tagged, coarse_bucket(len(values), 1 << 16)), bits, unit, slack)

    @contextlib.contextmanager
    def cells(self, offsets: Offsets) -> Iterator[jax.Array]:
        """Lends [padded places] the pattern that starts at each, numbered from 1; 0 for none."""
        factors = self._base ** np.arange(len(offsets))[::-1]
        padded = (pad(np.array(own), self.most_symbols, np.int32) for own in (offsets, factors))
        with on_host():
            try:
                out = self._spare.pop()
            except IndexError:
                out = jax.device_put(np.zeros(len(self._rows), np.int32), may_alias=False)
            cells = number(out, self._digits, self._extents, *padded)
        yield cells
        self._spare.append(cells)

    def sums(self, offsets: Offsets, cells: jax.Array, terms: Terms) -> np.ndarray:
        """[2, patterns] the sizes of their positive terms' sums, and of their negative ones'."""
        patterns, mask = self._base ** len(offsets), np.int64((1 << terms.tag_bits) - 1)
        arguments = cells, self._rows, terms.tagged, mask, np.int32(len(self._places))
        with on_host(), jax.enable_x64(True):
            sums = tally(*arguments, size=bucket(max(patterns + 1, 1 << 15)), counts=self._counts)
        return (np.asarray(sums)[1 : 1 + patterns].T >> terms.tag_bits) * terms.unit

    def nodes(self, offsets: Offsets, cells: jax.Array, wanted: np.ndarray, step: int = 1) -> Nodes:
        """The patterns that are wanted, of those that `sums` has listed, at every step-th place."""
        numbers = np.asarray(cells)[::step]
        kept = np.flatnonzero(np.append(False, wanted).take(numbers))
        keys = numbers[kept].astype(np.int64) << 32 | kept  # Sorting is quicker than an argsort.
        keys.sort()
        kept = keys & 0xFFFFFFFF
        sizes = np.diff(np.flatnonzero(changes(keys >> 32)), append=len(keys))
        span = offsets[-1] + 1
        wildcards = (1 << span) - 1 - sum(1 << offset for offset in offsets)
        fields = sizes, np.full_like(sizes, span), np.full_like(sizes, wildcards)
        return Nodes(self._places[::step][kept], self._rows[::step][kept], *fields)
