"""The value of a pattern in a sequence: presence or count, times a row and a column scale."""

import dataclasses
from typing import NamedTuple

import numpy as np

from jaxmotif.core.arrays import Array

RESCALINGS = ("none", "idf", "l2", "length")


@dataclasses.dataclass(frozen=True)
class Features:
    both_strands: bool = False
    counts: bool = False
    rescale: str = "none"

    def row_scales(self, lengths: np.ndarray) -> np.ndarray:
        return 1 / np.maximum(lengths, 1) if self.rescale == "length" else np.ones(len(lengths))

    def column_scales(self, support: np.ndarray, rows: int) -> np.ndarray:
        """A function of the training support, which never rises with it."""
        if self.rescale == "idf":
            return 1 + np.log((1 + rows) / (1 + support))
        if self.rescale == "l2":
            return 1 / np.sqrt(np.maximum(support, 1))
        return np.ones(support.shape, np.float32)


_WILDCARD_LENGTH = 16  # The bound doesn't cut long repeats, so these patterns need a limit.


class Limits(NamedTuple):
    min_support: int = 2
    min_length: int = 1
    max_length: int | None = None
    max_gap: int | None = None
    max_wildcards: int | None = None
    wildcard_length: int | None = None

    @property
    def longest_gapped(self) -> int:
        given = [limit for limit in (self.wildcard_length, self.max_length) if limit is not None]
        return min(given, default=_WILDCARD_LENGTH)

    @property
    def widest_gap(self) -> int:
        """The most wildcards in a row. Either limit alone leaves the other open."""
        given = [limit for limit in (self.max_gap, self.max_wildcards) if limit is not None]
        return max(min(*given, self.longest_gapped - 2), 0) if given else 0

    def room(self, lengths: Array, wildcards: Array) -> Array:
        """The widest gap that may come before a further symbol of such patterns; else below 0."""
        room = np.minimum(self.longest_gapped - 1 - lengths, self.widest_gap)
        return np.minimum(room, self.max_wildcards - wildcards) if self.max_wildcards else room
