"""The solvers' one question, and lists of the patterns that a search proposes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.seql.kernels.columns import Column

Held = tuple[np.ndarray, np.ndarray | None]  # the rows that hold a pattern; with counts, how often


class Query(NamedTuple):
    """Asks for the `count` strongest columns, not yet known, whose |gradient| may pass `above`.

    If those are fewer, the answer may add some that come close.
    """

    residuals: np.ndarray
    above: float
    count: int  # type: ignore[assignment]
    known: np.ndarray = np.zeros(0, np.uint64)  # sorted hashes
    rough: bool = False  # whether a few that are barely above may be missed, to save time


class Candidates(NamedTuple):
    bounds: np.ndarray  # |gradient|, plus the most that rounding could hide
    hashes: np.ndarray  # of the column
    sources: np.ndarray  # A source gives 0, and the space adds its number.
    nodes: np.ndarray  # in the index: part × 2³² + the node in it
    starts: np.ndarray  # of one occurrence in the text
    lengths: np.ndarray
    wildcards: np.ndarray  # bit k is set if token k is a wildcard

    @classmethod
    def none(cls) -> "Candidates":
        return cls(np.zeros(0), np.zeros(0, np.uint64), *np.zeros((5, 0), np.int64))

    @classmethod
    def of_columns(cls, columns: Sequence[Column]) -> "Candidates":
        hashes = np.array([column.hash for column in columns], np.uint64)
        fields = np.array([(column.source, column.node, *column.place) for column in columns])
        return cls(np.zeros(len(columns)), hashes, *fields.T)

    def places(self) -> list[tuple[int, int, int]]:
        fields = self.starts.tolist(), self.lengths.tolist(), self.wildcards.tolist()
        return list(zip(*fields, strict=True))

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
