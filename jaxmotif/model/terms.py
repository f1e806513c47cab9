"""The kinds of term that a model sums. They share one interface, so the model knows no kind."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from operator import methodcaller
from typing import NamedTuple, Protocol

import numpy as np
import scipy  # Its `sparse` loads on first use, which a plain fit never makes.

from jaxmotif.core.features import Features
from jaxmotif.core.labels import Label
from jaxmotif.data.corpus import Corpus
from jaxmotif.model import composition, patterns, scoring, sites
from jaxmotif.model.composition import KINDS, Block, Tally
from jaxmotif.model.matrices import Filter, Motif
from jaxmotif.model.patterns import Matcher, Pattern
from jaxmotif.model.sites import Sites

MOST_SUPPORTS = 50  # With more classes, a pattern has two: in the others, and in its own.


class Term(NamedTuple):
    """One pattern of a model."""

    pattern: str
    weight: float
    label: Label | None  # the class whose score it adds to, where there are more than two
    support: tuple[int, ...]  # training rows that hold it, by class; see MOST_SUPPORTS
    tokens: tuple[str | None, ...]  # None is a wildcard
    position: int | None
    # What a fit finds out about it. Prediction doesn't use these.
    effect: float | None = None  # on its own: a ratio of shares, or a difference of means
    q_value: float | None = None  # of that, corrected for the search
    longest: str | None = None  # the string around it that all its sequences share
    fragment_of: str | None = None  # a stronger pattern from the same string
    stability: float | None = None  # the share of resamples that select it or a near twin

    def inside_and_outside(self, output: int) -> tuple[int, int]:
        """Of more than two classes: the support in its own, of this number, and in others."""
        inside = self.support[1 if len(self.support) == 2 else output]
        return inside, sum(self.support) - inside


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

    def shares(self, corpus: Corpus) -> np.ndarray:
        """[tokens] what each adds to the first score, as far as these terms can tell."""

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


@dataclasses.dataclass
class Patterns:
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
        return patterns.values(self._matcher.counts(corpus), corpus, self.features)

    def scores(self, corpus: Corpus) -> np.ndarray:
        matcher, weights = self._distinct
        return patterns.values(matcher.counts(corpus), corpus, self.features) @ weights

    def sites(self, corpus: Corpus) -> Iterator[Sites]:
        return sites.of_patterns(self._patterns, self._matcher, self.features, corpus)

    def shares(self, corpus: Corpus) -> np.ndarray:
        """A pattern's part is split evenly among its matches, and those among their symbols."""
        counts, shares = self._matcher.counts(corpus), np.zeros(len(corpus.tokens))
        values = patterns.values(counts, corpus, self.features)
        each = _of_each(counts, values, [term.weight for term in self.terms])
        offsets = [np.flatnonzero([t is not None for t in term.tokens]) for term in self.terms]
        sizes = np.array(list(map(len, offsets)), int)
        listed, firsts = np.concatenate([sizes[:0], *offsets]), sizes.cumsum() - sizes
        for found in self.sites(corpus):
            if len(found.rows):
                own = sizes[found.features]
                parts, numbers = each[found.rows, found.features] / own, np.arange(own.sum())
                at = listed[numbers + np.repeat(firsts[found.features] - own.cumsum() + own, own)]
                rows, starts, ends, flipped = (np.repeat(field, own) for field in found[:4])
                covered = corpus.starts[rows] + np.where(flipped, ends - 1 - at, starts + at)
                np.add.at(shares, covered, np.repeat(parts, own))
        return shares

    def peaks(self) -> np.ndarray:
        return np.ones(len(self.terms))

    @functools.cached_property
    def _patterns(self) -> list[Pattern]:
        return [Pattern(term.tokens, term.position) for term in self.terms]

    @functools.cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._patterns, both_strands=self.features.both_strands)

    @functools.cached_property
    def _distinct(self) -> tuple[Matcher, np.ndarray]:
        """Many classes may use one pattern, which is then matched once."""
        numbers: dict[Pattern, int] = {}
        rows = [numbers.setdefault(pattern, len(numbers)) for pattern in self._patterns]
        weights = np.zeros((len(numbers), self.width))
        cells = np.array(rows, int), np.array(self.outputs, int)
        np.add.at(weights, cells, [term.weight for term in self.terms])
        return Matcher(list(numbers), both_strands=self.features.both_strands), weights


@dataclasses.dataclass
class Matrices:
    """The motifs, or the filters."""

    terms: Sequence[Motif | Filter]
    both_strands: bool

    def names(self) -> list[str]:
        return [term.name for term in self.terms]

    def weights(self) -> scipy.sparse.csr_array:
        return scipy.sparse.csr_array([term.weights for term in self.terms])

    def values(self, corpus: Corpus) -> scipy.sparse.csr_array:
        return scipy.sparse.csr_array(np.log1p(self._scanner.totals(corpus)))

    def scores(self, corpus: Corpus) -> np.ndarray:
        values = np.log1p(self._scanner.totals(corpus))
        return np.einsum("st,to->so", values, [term.weights for term in self.terms])

    def sites(self, corpus: Corpus) -> Iterator[Sites]:
        yield sites.of_matrices(self.terms, self._scanner, corpus)

    def shares(self, corpus: Corpus) -> np.ndarray:
        return self._scanner.shares(corpus, np.array([term.weights[0] for term in self.terms]))

    def peaks(self) -> np.ndarray:
        return np.array([scoring.peak(term) for term in self.terms])

    @functools.cached_property
    def _scanner(self) -> scoring.Scanner:
        """Filters are many, and were trained in single precision, which is twice as quick."""
        precision = np.float32 if isinstance(self.terms[0], Filter) else np.float64
        bank = scoring.Bank.of(self.terms, both_strands=self.both_strands)
        return scoring.Scanner(bank, precision)


@dataclasses.dataclass
class Composition:
    """One block. Its terms belong to the whole sequence, so they have no sites."""

    block: Block
    both_strands: bool
    symbols: tuple[str, ...]  # none for text

    def names(self) -> list[str]:
        return [f"{self.block.kind}: {name}" for name in self.block.names]

    def weights(self) -> scipy.sparse.csr_array:
        return scipy.sparse.csr_array(np.transpose(self.block.weights))

    def values(self, corpus: Corpus) -> scipy.sparse.csr_array:
        return self._values(self._counts(corpus), corpus)

    def scores(self, corpus: Corpus) -> np.ndarray:
        if self._lookup:
            return self._lookup.scores(corpus)
        return self.values(corpus) @ np.transpose(self.block.weights)

    def sites(self, corpus: Corpus) -> Iterator[Sites]:
        return iter(())

    def shares(self, corpus: Corpus) -> np.ndarray:
        counts, cover = self._counts(corpus), self._counts(corpus, by_symbol=True).tocoo()
        if not cover.nnz:
            return np.zeros(len(corpus.tokens))
        each = _of_each(counts, self._values(counts, corpus), self.block.weights[0])
        parts = cover.data * each[corpus.owners[cover.row], cover.col]
        return np.bincount(cover.row, parts, len(corpus.tokens))

    def peaks(self) -> np.ndarray:
        return np.zeros(len(self.block.names))

    def _counts(self, corpus: Corpus, *, by_symbol: bool = False) -> scipy.sparse.csr_array:
        counter = KINDS[self.block.kind].counter
        return counter(corpus, Tally(self.both_strands, by_symbol)).of(self.block.names)

    def _values(self, counts: scipy.sparse.csr_array, corpus: Corpus) -> scipy.sparse.csr_array:
        return composition.values(self.block.kind, counts, corpus.lengths, self.block.rarities)

    @functools.cached_property
    def _lookup(self) -> composition.Lookup | None:
        counter, power = KINDS[self.block.kind]
        if power is None or not isinstance(counter, composition.Words):
            return None
        return composition.Lookup(self.block, self.symbols, both_strands=self.both_strands)


def _of_each(
    counts: scipy.sparse.csr_array, values: scipy.sparse.csr_array, weights: Sequence[float]
) -> scipy.sparse.csr_array:
    """[sequences, terms] what each of a term's matches adds."""
    each = values.multiply(counts.astype(float).power(-1)) @ scipy.sparse.diags_array(weights)
    return each.sorted_indices()
