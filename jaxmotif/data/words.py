"""A sample of a corpus's substrings of one length, sorted so that equal ones stand together."""

from typing import NamedTuple

import numpy as np

from jaxmotif.data.corpus import BREAK, Corpus, reverse_complement
from jaxmotif.system import threads

_STRETCH = 1 << 16  # tokens hashed at once, so that their arrays stay in the cache
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Words(NamedTuple):
    """An entry for each sampled word and each row that holds it, in order of word and row."""

    hashes: np.ndarray
    rows: np.ndarray
    offsets: np.ndarray  # where the word first starts in its row
    flipped: np.ndarray  # whether it was hashed on the other strand

    def take(self, chosen: np.ndarray | slice) -> "Words":
        return Words(*(field[chosen] for field in self))

    def numbers(self) -> np.ndarray:
        """[entries] the words, numbered from 0."""
        return np.cumsum(np.diff(self.hashes, prepend=self.hashes[:1]) != 0)


def sample(corpus: Corpus, *, length: int, rate: float, both_strands: bool) -> Words:
    """Words are chosen by their hash, so one that is sampled in any row is sampled in all."""
    parts = threads.each(
        lambda begin: _sample_stretch(corpus, begin, length, rate, both_strands),
        range(0, len(corpus.tokens), _STRETCH),
    )
    words = Words(*map(np.concatenate, zip(*parts, strict=True)))
    del parts
    return words.take(_distinct(words))


def _sample_stretch(
    corpus: Corpus, begin: int, length: int, rate: float, both_strands: bool
) -> Words:
    tokens = corpus.tokens[begin : begin + _STRETCH + length - 1]
    tokens = np.pad(tokens, (0, max(length - len(tokens), 0)))
    hashes = forward = _hashes(tokens, length)
    if both_strands:
        hashes = np.minimum(forward, _hashes(reverse_complement(tokens), length)[::-1])
    mixed = (hashes ^ hashes >> np.uint64(29)) * _MIX
    chosen, known = mixed <= np.uint64(rate * (2**64 - 2048)), tokens != BREAK
    for offset in range(length):
        chosen &= known[offset : offset + len(chosen)]
    at = np.flatnonzero(chosen)
    first, last = np.searchsorted(corpus.starts, [begin, begin + len(chosen) - 1], "right")
    sizes = np.diff(corpus.starts[first - 1 : last + 1].clip(begin, begin + len(chosen)))
    rows = np.repeat(np.arange(first - 1, first - 1 + len(sizes), dtype=np.int32), sizes)[at]
    offsets = (at + begin - corpus.starts[rows]).astype(np.uint32)
    words = Words(mixed[at].astype(np.uint32), rows, offsets, (hashes != forward)[at])
    is_repetitive = len(at) > 2 * rate * _STRETCH  # Padding could otherwise fill the memory.
    return words.take(_distinct(words)) if is_repetitive else words


def _hashes(tokens: np.ndarray, length: int) -> np.ndarray:
    """[tokens − length + 1] a polynomial in each window's tokens."""
    wide = tokens.astype(np.uint64)
    hashes = np.zeros(len(tokens) - length + 1, np.uint64)
    for offset in range(length):
        hashes += wide[offset : offset + len(hashes)]
        hashes *= _MIX
    return hashes


def _distinct(words: Words) -> np.ndarray:
    """The first entry of each word in each row. Sorting values is quicker than an argsort."""
    keys = words.hashes.astype(np.uint64) << np.uint64(32)
    keys |= np.arange(len(keys), dtype=np.uint32)
    keys.sort()
    order = keys.astype(np.uint32)
    keys >>= np.uint64(32)
    repeats = np.flatnonzero(keys[1:] == keys[:-1]) + 1
    return np.delete(order, repeats[words.rows[order[repeats]] == words.rows[order[repeats - 1]]])
