"""Where a model's patterns and motifs lie in sequences."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.core.features import Features
from jaxmotif.data.corpus import Corpus
from jaxmotif.model import scoring
from jaxmotif.model.matrices import Filter, Motif
from jaxmotif.model.patterns import Matcher, Pattern


class Sites(NamedTuple):
    """Matches, as parallel arrays. Places count symbols from 0, and an end is exclusive."""

    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    flipped: np.ndarray  # whether it lies on the other strand
    features: np.ndarray  # the number of the term
    values: np.ndarray  # the feature's value, if this were its only match in the sequence
    matches: np.ndarray  # the score of a matrix and its bias; 0 for a pattern

    def take(self, chosen: np.ndarray | slice) -> "Sites":
        return Sites(*(field[chosen] for field in self))

    def after(self, terms: int) -> "Sites":
        """Numbered after that many other terms."""
        return self._replace(features=self.features + terms)


_NONE = Sites(*(np.zeros(0, kind) for kind in (int, int, int, bool, int, float, float)))


def merged(streams: Sequence[Iterator[Sites]], corpus: Corpus) -> Iterator[Sites]:
    """One stream in order. The first may be huge; the others are held in memory."""
    others = _in_order([_NONE, *itertools.chain(*streams[1:])])
    places, done = corpus.starts[others.rows] + others.starts, 0
    for chunk in streams[0]:
        last = (corpus.starts[chunk.rows] + chunk.starts).max(initial=-1)
        until = max(done, int(np.searchsorted(places, last, "right")))
        yield _in_order([chunk, others.take(slice(done, until))])
        done = until
    yield others.take(slice(done, None))


def of_patterns(
    patterns: Sequence[Pattern], matcher: Matcher, features: Features, corpus: Corpus
) -> Iterator[Sites]:
    lengths = np.array([len(pattern.tokens) for pattern in patterns], int)
    scales = features.row_scales(corpus.lengths)
    for rows, places, states in matcher.walk(corpus):
        matches, columns = matcher.ends[states].nonzero()
        flipped, numbers = np.divmod(columns, max(len(patterns), 1))
        rows = rows[matches]
        starts = places[matches] - corpus.starts[rows]
        ends, values = starts + lengths[numbers], scales[rows]
        yield Sites(rows, starts, ends, flipped > 0, numbers, values, np.zeros(len(rows)))


def of_matrices(terms: Sequence[Motif | Filter], scanner: scoring.Scanner, corpus: Corpus) -> Sites:
    # A threshold is the score of a training site, which rounding may have raised.
    thresholds = np.resize([term.threshold - 1e-4 for term in terms], scanner.profile.shape[1])
    widths, lengths = np.array([len(term.matrix) for term in terms]), corpus.lengths
    found, least = [_NONE], np.exp(thresholds + scanner.profile.min(0))
    for stretch in scanner.walk(corpus):
        at, lanes = np.divmod(np.flatnonzero(stretch.odds > least), len(least))
        matches = scanner.matches(stretch, corpus, at, lanes)
        (strands, numbers), rows = np.divmod(lanes, len(terms)), stretch.rows[at]
        starts = stretch.positions[at] - (widths[numbers] - strands) // 2
        ends = np.minimum(starts + widths[numbers], lengths[rows])
        values = np.log1p(np.minimum(stretch.odds[at, lanes], np.exp(scoring.MOST)))
        likely = Sites(rows, starts.clip(0), ends, strands > 0, numbers, values, matches)
        found.append(likely.take(matches >= thresholds[lanes]))
    return _in_order(found)


def distinct(sites: Sites) -> Sites:
    """Without those that lie mostly on a better one of their term, as a palindrome's two do."""
    order = np.lexsort((sites.flipped, sites.starts, sites.rows, sites.features))
    own, is_kept = sites.take(order), np.ones(len(order), bool)
    is_matrix, firsts = own.matches != 0, np.arange(len(order))
    reach = np.where(is_matrix, (own.ends - own.starts) // 2, 0)
    for shift in itertools.count(1):
        firsts = firsts[firsts + shift < len(order)]
        seconds = firsts + shift
        is_near = own.starts[seconds] - own.starts[firsts] <= reach[firsts]
        is_near &= own.rows[seconds] == own.rows[firsts]
        firsts = firsts[is_near & (own.features[seconds] == own.features[firsts])]
        if not len(firsts):
            break
        is_beaten = own.matches[firsts + shift] > own.matches[firsts] + 1e-6
        is_kept[np.where(is_beaten, firsts, firsts + shift)] = False
    return sites.take(np.sort(order[is_kept]))


def _in_order(parts: Sequence[Sites]) -> Sites:
    sites = Sites(*map(np.concatenate, zip(*parts, strict=True)))
    return sites.take(np.lexsort((sites.ends, sites.starts, sites.rows)))
