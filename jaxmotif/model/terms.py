"""The kinds of term that a model sums. They share one interface, so the model knows no kind."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from operator import methodcaller
from typing import NamedTuple, Protocol

import numpy as np
import scipy  # Its `sparse` loads on first use, which a plain fit never makes.

from jaxmotif.core.features import Features
from jaxmotif.core.labels import Label
from jaxmotif.data.corpus import Corpus
from jaxmotif.model import composition, patterns, scoring, sites
from jaxmotif.model.composition import Block
from jaxmotif.model.matrices import Filter, Motif
from jaxmotif.model.patterns import Pattern
from jaxmotif.model.sites import Sites


class Term(NamedTuple):
    """One pattern of a model."""

    pattern: str
    weight: float
    label: Label | None  # the class whose score it adds to, where there are more than two
    support: tuple[int, ...]  # training sequences that hold it, by class if there are classes
    tokens: tuple[str | None, ...]  # None is a wildcard
    position: int | None


class Terms(Protocol):
    """All of a model's terms of one kind."""

    def names(self) -> list[str]: ...

    def weights(self) -> scipy.sparse.csr_array:
        """[terms, outputs]"""

    def values(self, corpus: Corpus) -> scipy.sparse.csr_array:
        """[sequences, terms]"""

    def scores(self, corpus: Corpus) -> np.ndarray:
        """[sequences, outputs] the values times the weights."""

    def sites(self, corpus: Corpus) -> Iterator[Sites]:
        """Every match, in chunks that follow each other along the corpus."""

    def peaks(self) -> np.ndarray:
        """[terms] the largest value that one site can give."""


def all_values(kinds: Sequence[Terms], corpus: Corpus) -> scipy.sparse.csr_array:
    return scipy.sparse.hstack([kind.values(corpus) for kind in kinds], format="csr")


def all_sites(kinds: Sequence[Terms], corpus: Corpus, *, distinct: bool = False) -> Iterator[Sites]:
    """In order, with the terms numbered through all kinds."""
    streams: list[Iterator[Sites]] = []
    before = 0
    for kind in kinds:
        found = map(sites.distinct, kind.sites(corpus)) if distinct else kind.sites(corpus)
        streams.append(map(methodcaller("after", before), found))
        before += len(kind.names())
    return sites.merged(streams, corpus)


class Patterns(NamedTuple):
    terms: Sequence[Term]
    outputs: Sequence[int]  # the score that each adds to
    width: int  # the number of scores
    features: Features

    def names(self) -> list[str]:
        return [term.pattern for term in self.terms]

    def weights(self) -> scipy.sparse.csr_array:
        entries = [term.weight for term in self.terms], self.outputs, range(len(self.terms) + 1)
        return scipy.sparse.csr_array(entries, shape=(len(self.terms), self.width))

    def values(self, corpus: Corpus) -> scipy.sparse.csr_array:
        return patterns.values(self._patterns(), corpus, self.features)

    def scores(self, corpus: Corpus) -> np.ndarray:
        """Many classes may use one pattern, which is then matched once."""
        numbers: dict[Pattern, int] = {}
        rows = [numbers.setdefault(pattern, len(numbers)) for pattern in self._patterns()]
        weights = np.zeros((len(numbers), self.width))
        cells = np.array(rows, int), np.array(self.outputs, int)
        np.add.at(weights, cells, [term.weight for term in self.terms])
        return patterns.values(list(numbers), corpus, self.features) @ weights

    def sites(self, corpus: Corpus) -> Iterator[Sites]:
        return sites.of_patterns(self._patterns(), self.features, corpus)

    def peaks(self) -> np.ndarray:
        return np.ones(len(self.terms))

    def _patterns(self) -> list[Pattern]:
        return [Pattern(term.tokens, term.position) for term in self.terms]


class Matrices(NamedTuple):
    """The motifs, or the filters."""

    terms: Sequence[Motif | Filter]
    both_strands: bool

    def names(self) -> list[str]:
        return [term.name for term in self.terms]

    def weights(self) -> scipy.sparse.csr_array:
        return scipy.sparse.csr_array([term.weights for term in self.terms])

    def values(self, corpus: Corpus) -> scipy.sparse.csr_array:
        return scipy.sparse.csr_array(self._values(corpus))

    def scores(self, corpus: Corpus) -> np.ndarray:
        return self._values(corpus) @ np.array([term.weights for term in self.terms])

    def sites(self, corpus: Corpus) -> Iterator[Sites]:
        yield sites.of_matrices(self.terms, corpus, both_strands=self.both_strands)

    def peaks(self) -> np.ndarray:
        return np.array([scoring.peak(term) for term in self.terms])

    def _values(self, corpus: Corpus) -> np.ndarray:
        return scoring.values(scoring.Bank.of(self.terms, both_strands=self.both_strands), corpus)


class Composition(NamedTuple):
    """One block. Its terms belong to the whole sequence, so they have no sites."""

    block: Block
    both_strands: bool

    def names(self) -> list[str]:
        return [f"{self.block.kind}: {name}" for name in self.block.names]

    def weights(self) -> scipy.sparse.csr_array:
        return scipy.sparse.csr_array(np.transpose(self.block.weights))

    def values(self, corpus: Corpus) -> scipy.sparse.csr_array:
        kind, names, _, rarities = self.block
        counts = composition.KINDS[kind].counter(corpus, self.both_strands)
        return composition.values(kind, counts.of(names), corpus.lengths, rarities)

    def scores(self, corpus: Corpus) -> np.ndarray:
        return self.values(corpus) @ np.transpose(self.block.weights)

    def sites(self, corpus: Corpus) -> Iterator[Sites]:
        return iter(())

    def peaks(self) -> np.ndarray:
        return np.zeros(len(self.block.names))
