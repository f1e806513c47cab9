"""Whether two rows agree around a word that they share, symbol by symbol and without gaps."""

from typing import NamedTuple

import numpy as np

from jaxmotif.data.corpus import BREAK, Corpus, reverse_complement
from jaxmotif.data.words import Words

FLANK = 48  # symbols compared on each side of the word
_PAIRS_AT_ONCE, _STRETCH = 1 << 17, 1 << 22
_SURPRISE = 6  # bits: by chance, about one row in 2⁶ at most would find such a match
_ENDS = 6  # Each end is this fraction of the symbols compared.


class Comparison(NamedTuple):
    corpus: Corpus
    length: int  # of a word
    masked: np.ndarray  # sorted places of the words whose symbols are no evidence
    chance: float  # that two unrelated symbols match

    def identities(self, first: Words, second: Words, least: np.ndarray) -> np.ndarray:
        """[pairs] the share of symbols that match, or 0 where that is no sign of kinship.

        Args:
          least: [pairs] the fewest symbols that must be compared.
        """
        begins = range(0, len(least), _PAIRS_AT_ONCE)
        spans = (slice(begin, begin + _PAIRS_AT_ONCE) for begin in begins)
        parts = [self._identities(first.take(at), second.take(at), least[at]) for at in spans]
        return np.concatenate([np.zeros(0), *parts])

    def _identities(self, first: Words, second: Words, least: np.ndarray) -> np.ndarray:
        rows, offsets = np.append(first.rows, second.rows), np.append(first.offsets, second.offsets)
        one, other = np.split(self._windows(rows, offsets.astype(np.int64)), 2)
        if (opposite := first.flipped != second.flipped).any():
            other[opposite] = reverse_complement(other[opposite])
        known = (one != BREAK) & (other != BREAK)
        equal = known & (one == other)
        compared = _count(known)
        identities = _count(equal) / np.maximum(compared, 1)
        tries = len(self.corpus.tokens) ** 2 / len(self.corpus.lengths)
        is_close = (compared >= least) & (identities > self.chance)
        is_close &= compared * _divergence(identities, self.chance) > np.log2(tries) + _SURPRISE
        above_chance = (identities[is_close] + 2 * self.chance) / 3
        is_close[is_close] = _at_ends(known[is_close], equal[is_close]) >= above_chance
        return identities * is_close

    def _windows(self, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """[words, flank + length + flank] tokens. Those masked or outside the row are BREAK."""
        corpus, lengths = self.corpus, self.corpus.lengths
        flank = min(FLANK, int(lengths.max()) - self.length)
        places, width = corpus.starts[rows] + offsets, self.length + 2 * flank
        windows = np.empty((len(rows), width), corpus.tokens.dtype)
        for begin in range(0, len(corpus.tokens), _STRETCH):
            low, high = begin - flank, begin + _STRETCH + width
            tokens = np.pad(corpus.tokens[max(low, 0) : high], (max(-low, 0), width))
            masked = self.masked[slice(*np.searchsorted(self.masked, [low, high]))] - low
            for offset in range(self.length):
                tokens[masked + offset] = BREAK
            here = np.flatnonzero((places >= begin) & (places < begin + _STRETCH))
            every = np.lib.stride_tricks.sliding_window_view(tokens, width)
            windows[here] = every[places[here] - begin]
        before = np.tri(width + 1, width, -1, windows.dtype)  # Row n starts with n ones.
        windows *= (1 - before)[(flank - offsets).clip(0)]
        windows *= before[(lengths[rows] - offsets + flank).clip(max=width)]
        return windows


def _count(flags: np.ndarray) -> np.ndarray:
    """`flags.sum(1)`, but quicker, for fewer than 256 columns."""
    return np.einsum("ij->i", flags.view(np.uint8))


def _divergence(share: np.ndarray, chance: float) -> np.ndarray:
    """Kullback and Leibler's, in bits: how unlikely this share of matches is, for each symbol."""
    share = share.clip(1e-9, 1 - 1e-9)
    return share * np.log2(share / chance) + (1 - share) * np.log2((1 - share) / (1 - chance))


def _at_ends(known: np.ndarray, equal: np.ndarray) -> np.ndarray:
    """[pairs] the share of matches at the worse end. Around a signature, that is chance."""
    numbers = np.cumsum(known, axis=1, dtype=np.uint8)
    size = np.maximum(numbers[:, -1:] // _ENDS, 2)
    ends = numbers <= size, numbers > numbers[:, -1:] - size
    return np.minimum(*(_count(equal & end) for end in ends)) / size[:, 0]
