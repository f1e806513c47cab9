"""Rows that are held out together: copies, relatives, and the groups that a user gives."""

import hashlib
import itertools
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from jaxmotif.data import labels as labelling
from jaxmotif.data import relatives
from jaxmotif.data.corpus import Corpus, reverse_complement
from jaxmotif.errors import InputError


class Groups(NamedTuple):
    numbers: np.ndarray  # [rows] from 0
    families: np.ndarray  # [rows] the same, from the sequences alone
    parted: int = 0  # rows that have a relative in another group
    common: float = 0  # the share of the rows' words that too many hold to be evidence

    @property
    def size(self) -> int:
        return int(self.numbers.max()) + 1

    @property
    def are_mostly_related(self) -> bool:
        return bool(2 * (self.families.max() + 1) < len(self.families))

    def repeated(self, times: int) -> "Groups":
        """For that many copies of the rows, each in its original's group."""
        return Groups(np.tile(self.numbers, times), np.tile(self.families, times), *self[2:])


def find(
    corpus: Corpus,
    alphabet: str,
    classes: np.ndarray,
    given: Iterable[object] | None = None,
    *,
    least: int = 2,
) -> Groups:
    """Copies and given groups are never parted. Relatives are, where a chain of them is too long.

    Args:
      classes: [rows] class numbers; all 0 where there are none.
      least: relatives may not leave fewer groups than this.
    """
    sizes = np.bincount(classes)
    shares = 1 / sizes[classes] if len(sizes) > 1 else np.full(len(classes), 2 / len(classes))
    links = relatives.find(corpus, alphabet, shares)
    fixed = _copies(digests(corpus, both_strands=alphabet == "dna"))
    families = numbers = _joined(fixed, links, shares)
    if given is not None:
        named = _numbered(labelling.plain(given, "group", keep_na=True))
        if len(named) != len(fixed):
            raise InputError(f"there are {len(named)} groups for {len(fixed)} rows")
        fixed = _components(fixed, named + len(fixed), 2 * len(fixed))[fixed]
        numbers = _joined(fixed, links, shares)
    if numbers.max() + 1 < least:
        numbers = fixed
    apart = numbers[links.first] != numbers[links.second]
    parted = len(np.union1d(links.first[apart], links.second[apart]))
    return Groups(numbers, families, parted, links.common)


def digests(corpus: Corpus, *, both_strands: bool) -> np.ndarray:
    """[rows, 2] uint64, the same for a row's copies."""
    found = bytearray()
    for batch in corpus.batches():
        size, starts = batch.tokens.itemsize, batch.starts
        text = batch.tokens.tobytes()
        other = reverse_complement(batch.tokens).tobytes() if both_strands else b""
        for begin, end in itertools.pairwise((size * starts).tolist()):
            own = text[begin : end - size]
            if both_strands:
                own = min(own, other[len(text) - end + size : len(text) - begin])
            found += hashlib.sha256(own).digest()[:16]
    return np.frombuffer(found, "<u8").reshape(-1, 2)


def _copies(digests: np.ndarray) -> np.ndarray:
    """[rows] numbers from 0, in order of their first rows."""
    _, firsts, numbers = np.unique(digests[:, 0], return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[numbers]


def _numbered(values: Iterable[Hashable]) -> np.ndarray:
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values])


def _joined(groups: np.ndarray, links: relatives.Links, shares: np.ndarray) -> np.ndarray:
    """[rows] the groups, merged along the links. Where chains grow too long, the weakest break."""
    first, second = groups[links.first], groups[links.second]
    merged = _components(first, second, groups.max() + 1)[groups]
    too_long = relatives.are_many(np.bincount(merged), np.bincount(merged, shares))
    chained = np.asarray(too_long)[merged[links.first]]
    if not chained.any():
        return merged
    order = np.flatnonzero(chained & (first != second))
    order = order[np.argsort(-links.strengths[order], kind="stable")]
    order = order[np.sort(np.unique(first[order] << 32 | second[order], return_index=True)[1])]
    parents = list(range(groups.max() + 1))
    counts, totals = np.bincount(groups).tolist(), np.bincount(groups, shares).tolist()

    def root(group: int) -> int:
        while parents[group] != group:
            parents[group] = parents[parents[group]]
            group = parents[group]
        return group

    kept = ~chained
    for link, *ends in zip(
        *(a.tolist() for a in (order, first[order], second[order])), strict=True
    ):
        one, other = map(root, ends)
        count, total = counts[one] + counts[other], totals[one] + totals[other]
        if one != other and not relatives.are_many(count, total):
            parents[other], counts[one], totals[one], kept[link] = one, count, total, True
    return _components(first[kept], second[kept], len(parents))[groups]


def _components(first: np.ndarray, second: np.ndarray, nodes: int) -> np.ndarray:
    """[nodes] their connected components, in order. SciPy's would add 0.2 s to a fit's start."""
    roots = np.arange(nodes)
    while (roots[first] != roots[second]).any():
        ends = roots[first], roots[second]
        np.minimum.at(roots, np.maximum(*ends), np.minimum(*ends))
        while (roots != roots[roots]).any():
            roots = roots[roots]
    return np.unique(roots, return_inverse=True)[1]
