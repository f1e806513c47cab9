"""The few patterns whose suffixes lie in several parts. Presence doesn't add over parts, so they
get explicit columns.

Each is a prefix of a cut. A part notes, for each row, how far its suffixes agree with either cut,
and one walk over those notes completes the columns.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from jaxmotif.seql.index.suffixes import Suffixes
from jaxmotif.seql.kernels.columns import Column

Tally = tuple[np.ndarray, np.ndarray]  # rows in order, and a count for each


class Edges(NamedTuple):
    """A part's suffixes by the length that they share with the cut that they agree with longer."""

    start: int  # of the cut before the part
    shared: int  # symbols that its two cuts have in common
    before: list[tuple[int, Tally]]  # lengths above `shared`
    after: list[tuple[int, Tally]]


def edges(suffixes: Suffixes) -> Edges:
    count = len(suffixes.starts)
    depths, rows = suffixes.depths[1:count], suffixes.rows[1 : count - 1]
    before = np.minimum.accumulate(depths[:-1])
    after = np.minimum.accumulate(depths[:0:-1])[::-1]
    shared = int(depths.min())
    middle = np.count_nonzero(before > shared)
    return Edges(
        int(suffixes.starts[0]),
        shared,
        _by_length(before[:middle], rows[:middle]),
        _by_length(after[middle:], rows[middle:]),
    )


def columns(all_edges: Iterable[Edges], min_length: int) -> Iterator[Column]:
    """The shortest pattern with each spanning column. Those of one length come in sorted order."""
    unfinished: dict[int, list[Tally]] = {}  # by the length shared with the latest cut
    for start, shared, before, after in all_edges:
        for length, tally in before:
            unfinished.setdefault(length, []).append(tally)
        ending = sorted((length for length in unfinished if length > shared), reverse=True)
        for length, shorter in zip(ending, [*ending[1:], shared], strict=False):
            total = _add(unfinished.pop(length))
            if length >= min_length:
                yield Column((start, max(shorter + 1, min_length), 0), *total)
            unfinished.setdefault(shorter, []).append(total)
        for length, tally in after:
            unfinished.setdefault(length, []).append(tally)
        unfinished = {length: [_add(tallies)] for length, tallies in unfinished.items() if length}


def _by_length(lengths: np.ndarray, rows: np.ndarray) -> list[tuple[int, Tally]]:
    firsts = np.flatnonzero(np.diff(lengths, prepend=-1))
    groups = zip(lengths[firsts].tolist(), np.split(rows, firsts[1:]), strict=False)
    return [(length, np.unique(own, return_counts=True)) for length, own in groups if length]


def _add(tallies: list[Tally]) -> Tally:
    if len(tallies) == 1:
        return tallies[0]
    rows, counts = map(np.concatenate, zip(*tallies, strict=True))
    order = np.argsort(rows, kind="stable")
    firsts = np.flatnonzero(np.diff(rows[order], prepend=-1))
    return rows[order[firsts]], np.add.reduceat(counts[order], firsts)
