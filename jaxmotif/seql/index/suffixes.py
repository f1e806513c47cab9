"""The sorted suffixes of a text in memory."""

import itertools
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

    No two stretches share a first symbol, and all have one padded size.
    """
    spans = list(itertools.pairwise(_edges(text.tokens, stretches)))
    starts = pydivsufsort.divsufsort(text.tokens)
    common, run_of = pydivsufsort.kasai(text.tokens, starts), text.of_tokens()
    size = bucket(max(end - begin for begin, end in spans) + 1)

    def stretch(span: tuple[int, int]) -> Suffixes:
        own, before = starts[slice(*span)].copy(), common[span[0] - 1 : span[1] - 1]
        numbers = run_of.take(own)
        rows, extents = pad(text.rows.take(numbers), size), text.breaks.take(numbers)
        extents -= own
        np.minimum(extents, min(max_length or len(starts), len(starts)), out=extents)
        depths = pad(np.minimum(before, extents), size)
        return Suffixes(own, extents.astype(np.min_scalar_type(extents.max())), rows, depths)

    return threads.each(stretch, spans)


def _edges(tokens: np.ndarray, count: int) -> list[int]:
    """Among the sorted suffixes, of which those that start with a BREAK come first."""
    choices = np.unique(np.bincount(tokens).cumsum())
    even = np.linspace(choices[0], choices[-1], count + 1)
    return np.unique([choices[abs(choices - edge).argmin()] for edge in even]).tolist()
