"""Which rows are related: overlaps, reverse complements, variants, families and near-copies.

Relatives share many long words, or agree all along the flanks of one. A word that many rows hold
is no evidence: it belongs to an adapter, a repeat, the parent of a mutational scan, or the signal.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from jaxmotif.data import flanks
from jaxmotif.data import words as sampling
from jaxmotif.data.corpus import Corpus
from jaxmotif.data.words import Words

_FEW, _SEVERAL = 10, 25  # rows
_MANY, _MOST = 0.2, 0.6  # shares of a class
_OVERLAP = 0.15  # of the shorter row's words
_SPREAD = 0.6  # of the shorter row's length
_SAMPLED = 4_000_000  # words in all, unless that leaves a row too few
_LEAST_IN_A_ROW = 8


class _Kind(NamedTuple):
    """What relatives look like in an alphabet."""

    word: int  # the usual length of a word
    variety: int  # how many symbols there are in effect, since neighbours predict each other
    shared: float  # the share of words that relatives have in common, if they lie all along a row
    identity: float  # the share of symbols that match, around one word
    domain: float = math.inf  # so many symbols that match are enough, however long the rows
    sampled: int = 32  # words in a row
    spare: int = 0  # symbols by which a word should be longer than one that is just unique


_BASES = _Kind(word=12, variety=4, shared=0.05, identity=0.7, spare=2)
_CHARACTERS = _Kind(word=12, variety=4, shared=0.15, identity=0.7)
_KINDS = {
    "dna": _BASES,
    "rna": _BASES,
    "protein": _Kind(5, variety=16, shared=0.05, identity=0.25, domain=flanks.FLANK, sampled=1000),
    "words": _Kind(word=3, variety=200, shared=0.15, identity=0.6),
}


class Links(NamedTuple):
    """Pairs of related rows."""

    first: np.ndarray
    second: np.ndarray
    strengths: np.ndarray  # the share of words, or of symbols, that they have in common
    common: float  # the share of all rows' words that were no evidence


class _Pairs(NamedTuple):
    """Rows that share words. Each pair has its entry for one word, in the shorter row first."""

    first: Words
    second: Words
    shared: np.ndarray  # words
    rare: np.ndarray  # those of them that few rows hold
    spread: np.ndarray  # from the first of them to the last


def are_many(count: Any, share: Any) -> Any:
    """Whether sets of rows are too large for a family, by their sizes and shares of the classes."""
    return ((count > _SEVERAL) & (share > _MANY)) | ((count > 2) & (share > _MOST))


def find(corpus: Corpus, alphabet: str, shares: np.ndarray) -> Links:
    """Enough links to connect each family, in time and memory that grow as the rows do.

    Args:
      shares: [rows] one over the size of the row's class.
    """
    kind, lengths = _KINDS.get(alphabet, _CHARACTERS), corpus.lengths
    length, rate = _word_length(kind, corpus), _rate(kind, corpus)
    words = sampling.sample(corpus, length=length, rate=rate, both_strands=alphabet == "dna")
    totals = np.bincount(words.rows, minlength=len(lengths))
    words, common = _split_common(words, shares)
    own = totals - np.bincount(common.rows, minlength=len(lengths))
    first, second, shared, rare, spread = _pairs(words, lengths - length)

    # One shared mutation gives as many words as a word is long, and makes no relative.
    least = np.minimum(rate * (length + 1), totals / 2).clip(1)[first.rows]
    is_overlap = rare >= np.maximum(_OVERLAP * own[first.rows], least)
    # A long signature is held by more rows than an overlap, but doesn't lie all along them.
    is_family = shared >= np.maximum(kind.shared * own[first.rows], least)
    is_family &= spread >= _SPREAD * (lengths[first.rows] - length)
    strengths = (is_overlap | is_family) * shared / totals[first.rows]

    needed = np.minimum(lengths[first.rows] / 2, kind.domain)
    unsure = np.flatnonzero((strengths == 0) & (needed <= 2 * flanks.FLANK))
    masked = np.sort(corpus.starts[common.rows] + common.offsets)
    comparison = flanks.Comparison(corpus, length, masked, 1 / kind.variety)
    identities = comparison.identities(first.take(unsure), second.take(unsure), needed[unsure])
    strengths[unsure] = (identities >= kind.identity) * identities**length
    kept = np.flatnonzero(strengths)
    return Links(
        first.rows[kept],
        second.rows[kept],
        strengths[kept],
        len(common.rows) / max(int(totals.sum()), 1),
    )


def _word_length(kind: _Kind, corpus: Corpus) -> int:
    """Seldom shared by chance, yet where it can be, short enough to fit beside a substitution."""
    unique = math.ceil(math.log(len(corpus.tokens), kind.variety))
    usual = max(kind.word, unique + kind.spare)
    return max(min(usual, int(np.median(corpus.lengths)) // 2), unique, 2)


def _rate(kind: _Kind, corpus: Corpus) -> float:
    """The share of words to sample."""
    wanted = max(kind.sampled / max(np.quantile(corpus.lengths, 0.1), 1), 1 / 4)
    affordable = max(_SAMPLED, _LEAST_IN_A_ROW * len(corpus.lengths)) / len(corpus.tokens)
    return min(wanted, affordable, 1)


def _split_common(words: Words, shares: np.ndarray) -> tuple[Words, Words]:
    """The entries of the words that a few rows hold, and of those that many do."""
    repeats = words.hashes[1:] == words.hashes[:-1]
    words = words.take(np.flatnonzero(np.append(repeats, False) | np.append(False, repeats)))
    numbers = words.numbers()
    is_common = are_many(np.bincount(numbers), np.bincount(numbers, shares[words.rows]))[numbers]
    return words.take(~is_common), words.take(is_common)


def _pairs(words: Words, last_offsets: np.ndarray) -> _Pairs:
    """Pairs each holder of a word with the next alone: by offset, its nearest overlapping one."""
    numbers = words.numbers()
    ahead = np.where(words.flipped, last_offsets[words.rows] - words.offsets, words.offsets)
    order = np.argsort(numbers << 32 | ahead, kind="stable")
    paired = np.flatnonzero(numbers[1:] == numbers[:-1])
    one, other = order[paired], order[paired + 1]
    ranks = last_offsets.argsort(kind="stable").argsort()[words.rows]
    leads = ranks[one] < ranks[other]
    one, other = np.where(leads, one, other), np.where(leads, other, one)

    keys = ranks[one] << 32 | ranks[other]
    order = np.argsort(keys)
    begins = np.flatnonzero(np.diff(keys[order], prepend=-1))
    one, other = one[order], other[order]
    offsets = words.offsets[one]
    chosen = np.minimum.reduceat(one << 32 | other, begins)
    return _Pairs(
        words.take(chosen >> 32),
        words.take(chosen & 0xFFFFFFFF),
        np.diff(begins, append=len(order)),
        np.add.reduceat(np.bincount(numbers)[numbers[one]] <= _FEW, begins),
        np.maximum.reduceat(offsets, begins) - np.minimum.reduceat(offsets, begins),
    )
