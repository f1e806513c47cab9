"""Nodes of the wildcard search: patterns with their occurrences, many in one array."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_CHUNK = 1 << 16  # occurrences


class Nodes(NamedTuple):
    """Patterns and their occurrences. A node's occurrences are in order of rows."""

    places: np.ndarray  # [occurrences] where the pattern starts
    rows: np.ndarray  # [occurrences]
    sizes: np.ndarray  # [nodes]
    lengths: np.ndarray  # [nodes]
    wildcards: np.ndarray  # [nodes] bit k is set if token k is a wildcard

    def select(self, kept: np.ndarray) -> "Nodes":
        if kept.all():
            return self
        held = np.repeat(kept, self.sizes)
        return Nodes(self.places[held], self.rows[held], *(array[kept] for array in self[2:]))

    def firsts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    def are_new(self) -> np.ndarray:
        """[occurrences] whether it is its node's first in its row."""
        are_new = changes(self.rows)
        are_new[self.firsts()] = True
        return are_new


def changes(values: np.ndarray) -> np.ndarray:
    changes = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes


def vary(symbols: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """[nodes] whether its occurrences' symbols differ."""
    differs = changes(symbols)
    differs[firsts] = False
    return np.logical_or.reduceat(differs, firsts)


def chunks(nodes: Nodes) -> Iterator[Nodes]:
    firsts = np.append(nodes.firsts(), len(nodes.places))
    edges = [*np.flatnonzero(changes(firsts[:-1] // _CHUNK)), len(nodes.sizes)]
    for begin, end in itertools.pairwise(edges):
        held = slice(firsts[begin], firsts[end])
        yield Nodes(nodes.places[held], nodes.rows[held], *(a[begin:end] for a in nodes[2:]))
