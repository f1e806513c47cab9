"""The sorted suffixes of a text in memory."""

from typing import NamedTuple

import numpy as np
import pydivsufsort

from jaxmotif.core.arrays import bucket, pad
from jaxmotif.seql.index.text import Runs
from jaxmotif.system import threads


class Suffixes(NamedTuple):
    starts: np.ndarray  # [suffixes] in sorted order
    extents: np.ndarray  # [suffixes] tokens before the next BREAK, at most max_length
    rows: np.ndarray  # [padded]
    depths: np.ndarray  # [padded]; 0 at the first boundary and from the last on

    @classmethod
    def padded(cls, *fields: np.ndarray) -> "Suffixes":
        starts, extents, rows, depths = fields
        size = bucket(len(starts) + 1)
        return cls(starts, extents, pad(rows, size), pad(depths, size))


def sort(text: Runs, max_length: int | None, stretches: int = 1) -> list[Suffixes]:
    """The suffixes that start with a known symbol, in up to so many even stretches.

    No two stretches share a first symbol, and all have one padded size. There must be a suffix.
    """
    edges = _edges(text.tokens, stretches)
    starts = pydivsufsort.divsufsort(text.tokens)
    common, run_of = pydivsufsort.kasai(text.tokens, starts), text.of_tokens()
    size = bucket(np.diff(edges).max() + 1)
    longest = min(max_length or len(starts), len(starts))

    def stretch(begin: int, end: int) -> Suffixes:
        own = starts[begin:end].copy()  # A view would keep the whole alive.
        runs = run_of.take(own)
        extents = np.minimum(text.breaks.take(runs) - own, longest)
        depths = np.minimum(common[begin - 1 : end - 1], extents)
        narrow = extents.astype(np.min_scalar_type(extents.max()))
        return Suffixes(own, narrow, pad(text.rows.take(runs), size), pad(depths, size))

    return threads.each(stretch, edges, edges[1:])


def _edges(tokens: np.ndarray, count: int) -> list[int]:
    """Among the sorted suffixes, of which those that start with a BREAK come first."""
    choices = np.unique(np.bincount(tokens).cumsum())
    even = np.linspace(choices[0], choices[-1], count + 1)
    return np.unique([choices[abs(choices - edge).argmin()] for edge in even]).tolist()
