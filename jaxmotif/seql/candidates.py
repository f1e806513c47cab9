"""Which patterns are allowed, and lists of those that a search proposes."""

from typing import NamedTuple

import numpy as np

UNINDEXED = -1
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


class Candidates(NamedTuple):
    bounds: np.ndarray  # |gradient|, plus the most that rounding could hide
    hashes: np.ndarray  # of the column
    nodes: np.ndarray  # part × 2³² + the node in it, or UNINDEXED
    starts: np.ndarray  # of one occurrence in the text
    lengths: np.ndarray
    wildcards: np.ndarray  # bit k is set if token k is a wildcard

    @classmethod
    def none(cls) -> "Candidates":
        return cls(np.zeros(0), np.zeros(0, np.uint64), *np.zeros((4, 0), np.int64))

    def take(self, chosen: np.ndarray) -> "Candidates":
        return Candidates(*(field[chosen] for field in self))

    def join(self, other: "Candidates") -> "Candidates":
        return Candidates(*map(np.concatenate, zip(self, other, strict=True)))

    def without(self, hashes: np.ndarray) -> "Candidates":
        """Those whose hash isn't among the sorted `hashes`."""
        left, right = (np.searchsorted(hashes, self.hashes, side) for side in ("left", "right"))
        return self.take(left == right)

    def best(self, count: int) -> "Candidates":
        return self.take(np.lexsort((self.hashes, -self.bounds))[:count])

    def leading(self, count: int) -> "Candidates":
        """The plainest names of the `count` best columns."""
        found = self.plainest().best(len(self.bounds))
        return found.take(np.cumsum(np.diff(found.hashes, prepend=~found.hashes[:1]) != 0) <= count)

    def plainest(self) -> "Candidates":
        """Of each column's names, the shortest, and of those the ones with fewest wildcards."""
        ranks = 64 * self.lengths.astype(np.int64) + np.bitwise_count(self.wildcards)
        _, columns = np.unique(self.hashes, return_inverse=True)
        best = np.full(len(ranks), ranks.max(initial=0))
        np.minimum.at(best, columns, ranks)
        return self.take(ranks == best[columns])

    def cutoff(self, count: int) -> float:
        """Just under the bound of the `count`-th best column, so that its other names pass too."""
        bounds = self.bounds[np.unique(self.hashes, return_index=True)[1]]
        return 0.999 * float(np.sort(bounds)[-count]) if len(bounds) >= count else 0.0
