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

    def split(self, count: int) -> list["Suffixes"]:
        """Up to `count` even stretches of one padded size. No two share a first symbol."""
        total = len(self.starts)
        choices = np.append(np.flatnonzero(self.depths[:total] == 0), total)
        nearest = [abs(choices - total * share / count).argmin() for share in range(count + 1)]
        edges = np.unique(choices[nearest])
        size = bucket(np.diff(edges).max() + 1)
        spans = itertools.starmap(slice, itertools.pairwise(edges))
        return [
            Suffixes(
                self.starts[s], self.extents[s], pad(self.rows[s], size), pad(self.depths[s], size)
            )
            for s in spans
        ]


def sort(text: Runs, max_length: int | None) -> Suffixes:
    """Sorts all suffixes that start with a known symbol."""
    starts = pydivsufsort.divsufsort(text.tokens)
    skipped = len(text.breaks)

    def owners() -> tuple[np.ndarray, np.ndarray]:
        runs = text.of_tokens().take(starts[skipped:])
        return text.breaks.take(runs) - starts[skipped:], text.rows.take(runs)

    with threads.pool(1) as spare:  # Both mostly wait for memory.
        owned = spare.submit(owners)
        common = pydivsufsort.kasai(text.tokens, starts)[skipped - 1 : -1]
        starts, (extents, rows) = starts[skipped:], owned.result()
    if max_length is not None:
        np.minimum(extents, min(max_length, len(starts)), out=extents)
    return Suffixes.padded(starts, extents, rows, np.minimum(common, extents))
