"""Sorting suffixes a part at a time, without holding the text.

A window is a suffix's first symbols, packed into 64-bit words. A last word holds its start and its
extent, so no two are equal, and a cut can fall anywhere: even inside a million zeros.
"""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.data.corpus import BREAK
from jaxmotif.seql.index.suffixes import Suffixes
from jaxmotif.seql.index.text import SearchText
from jaxmotif.system import threads
from jaxmotif.system.scratch import Spool

LONGEST = 255  # An extent takes one byte.
_USUAL_WORDS = 3
_SAMPLES = 256  # for each part, whose size then varies by 6%
_SLACK = 4  # times its expected size that a part has on disk; the unused rest takes no space
_STRETCH = 1 << 18  # tokens whose words stay in the cache


def usual_length(symbols: int) -> int:
    """The length limit that costs least for an alphabet of this size."""
    return min(_USUAL_WORDS * (64 // max(symbols, 4).bit_length()), LONGEST)


class Layout(NamedTuple):
    bits: int  # of a symbol
    length: int  # symbols in a window

    @property
    def per_word(self) -> int:
        return min(64 // self.bits, self.length)

    @property
    def words(self) -> int:
        return -(-self.length // self.per_word) + 1


def cuts(text: SearchText, layout: Layout, count: int) -> np.ndarray:
    """[cuts, words] windows, in order, that split the suffixes into about `count` even parts."""
    rng, samples = np.random.default_rng(0), []
    for begin in _stretches(text.size, _STRETCH):
        tokens = text.read(begin, begin + _STRETCH + layout.words * layout.per_word)
        drawn = rng.binomial(_STRETCH, min(count * _SAMPLES / text.size, 1))
        places = np.sort(rng.choice(_STRETCH, drawn, replace=False))
        places = places[tokens[places] != BREAK]
        samples.append(_windows(tokens, _words(tokens, layout), places, begin, layout))
    sample = np.concatenate(samples)
    step = max(min(_SAMPLES, text.size // count), 1)
    return sample[np.argsort(_as_strings(sample))][step::step]


class Buckets:
    """One pass over the text, which puts the windows of some parts on disk, each part's together.

    Part k holds the windows from cut k − 1 up to cut k.
    """

    def __init__(self, text: SearchText, layout: Layout, all_cuts: np.ndarray, numbers: range):
        self._text, self._layout, self._cuts, self._numbers = text, layout, all_cuts, numbers
        self._room = _SLACK * (text.size // (len(all_cuts) + 1) + _SAMPLES)
        self._counts = np.zeros(len(numbers), np.int64)
        self._spool, self._lock = Spool(), threading.Lock()

    def fill(self) -> None:
        stretch = max(_STRETCH, min(256 * len(self._cuts), self._room // _SLACK))
        threads.each(lambda begin: self._add(begin, stretch), _stretches(self._text.size, stretch))

    def close(self) -> None:
        self._spool.close()

    def sorted(self, number: int) -> Suffixes:
        """A part's suffixes, between its two cuts. Where it has no cut, there is an empty one."""
        words, own = self._layout.words, number - self._numbers.start
        windows = self._spool.read(self._offset(own, 0), self._counts[own] * words, np.uint64)
        outer = [
            self._cuts[at] if 0 <= at < len(self._cuts) else np.full(words, fill, np.uint64)
            for at, fill in [(number - 1, 0), (number, 2**64 - 1)]
        ]
        windows = windows.reshape(-1, words)
        columns = [
            np.r_[low, windows[:, k], high] for k, (low, high) in enumerate(np.transpose(outer))
        ]
        del windows
        if number == len(self._cuts):
            columns[-1][-1] = 0
        rows = self._text.rows((columns[-1] >> np.uint64(8)).view(np.int64)).astype(np.int32)
        order, common = _sort(columns[:-1], self._layout)
        places = columns[-1][order].view(np.int64)
        del columns
        extents = places.astype(np.uint8)
        np.minimum(common[1:], np.minimum(extents[1:], extents[:-1]), out=common[1:])
        return Suffixes.padded(places >> 8, extents, rows[order], common)

    def _offset(self, own: int, count: int) -> int:
        return int(own * self._room + count) * self._layout.words * 8

    def _add(self, begin: int, stretch: int) -> None:
        layout, numbers = self._layout, self._numbers
        tokens = self._text.read(begin, begin + stretch + layout.words * layout.per_word)
        words = _words(tokens, layout)
        near = self._cuts[max(numbers.start - 1, 0) : numbers.stop]
        wanted = tokens[:stretch] != BREAK
        if numbers.start > 0:
            wanted &= words[:stretch] >= near[0, 0]
        if numbers.stop <= len(self._cuts):
            wanted &= words[:stretch] <= near[-1, 0]
        windows = _windows(tokens, words, np.flatnonzero(wanted), begin, layout)
        slots = _cuts_passed(near, windows) + (numbers.start == 0)  # Slot 1 is the first part.
        order = np.argsort(slots.astype(np.min_scalar_type(len(numbers) + 1)), kind="stable")
        edges = np.cumsum(np.bincount(slots, minlength=len(numbers) + 1))[: len(numbers) + 1]
        windows = windows.take(order, axis=0)
        with self._lock:
            firsts = self._counts.copy()
            self._counts += np.diff(edges)
            assert self._counts.max() <= self._room, "the sample missed most of a part"
        for own in np.flatnonzero(np.diff(edges)).tolist():
            self._spool.write(self._offset(own, firsts[own]), windows[edges[own] : edges[own + 1]])


def _stretches(size: int, step: int) -> range:
    return range(0, size, step)


def _words(tokens: np.ndarray, layout: Layout) -> np.ndarray:
    """For each place, a word of the symbols from there on, built by doubling."""
    words, filled = tokens.astype(np.uint64), 1
    words <<= np.uint64(64 - layout.bits)
    while filled < layout.per_word:
        step = min(filled, layout.per_word - filled)
        words[:-step] |= words[step:] >> np.uint64(step * layout.bits)
        filled += step
    return words


def _windows(
    tokens: np.ndarray, words: np.ndarray, places: np.ndarray, begin: int, layout: Layout
) -> np.ndarray:
    windows = np.empty((len(places), layout.words), np.uint64)
    for word in range(layout.words - 1):
        windows[:, word] = words[word * layout.per_word :].take(places)
    breaks = np.append(np.flatnonzero(tokens == BREAK), len(tokens))
    ends = np.repeat(breaks, np.diff(np.searchsorted(places, breaks), prepend=0))
    windows[:, -1] = (places + begin) << 8 | np.minimum(ends - places, layout.length)
    return windows


def _as_strings(windows: np.ndarray) -> np.ndarray:
    """Byte strings that compare as the windows do."""
    return windows.astype(">u8").view(f"S{8 * windows.shape[1]}").ravel()


def _cuts_passed(near: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """How many of the cuts are at most each window. The first word nearly always decides."""
    passed = np.searchsorted(near[:, 0], windows[:, 0])
    tied = np.flatnonzero(np.append(near[:, 0], np.uint64(0)).take(passed) == windows[:, 0])
    passed[tied] = np.searchsorted(_as_strings(near), _as_strings(windows[tied]), "right")
    return passed


def _sort(columns: Sequence[np.ndarray], layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """The stable order of the windows, and the symbols that each shares with the one before.

    Each round sorts those still tied by their next bits. Packed with its group and its number,
    a window is one integer, which NumPy sorts several times faster than it would find an order.
    """
    count, width = len(columns[0]), layout.per_word * layout.bits
    order, common = np.arange(count, dtype=np.int32), np.full(count, layout.length, np.int32)
    tied, groups = order.copy(), np.zeros(count, np.uint64)
    common[0], is_first = 0, True
    for word, column in enumerate(columns):
        # All windows share the bits that the two cuts share.
        done = 64 - int(column[0] ^ column[-1]).bit_length() if is_first else 0
        while done < width and len(tied):
            low = np.uint64(len(tied).bit_length())
            taken = min(width - done, 64 - int(low) - int(groups[-1]).bit_length(), 52)
            members = order[tied]
            packed = column[members] << np.uint64(done) >> np.uint64(64 - taken)
            packed |= groups << np.uint64(taken)
            packed <<= low
            packed |= np.arange(len(tied), dtype=np.uint64)
            packed.sort()
            order[tied] = members[(packed & ~(~np.uint64(0) << low)).view(np.int64)]
            packed >>= low
            differences = (packed[1:] ^ packed[:-1]).view(np.int64)
            split = np.flatnonzero((differences != 0) & (differences >> taken == 0))
            shared = done + taken - np.frexp(differences[split])[1]
            common[tied[1:][split]] = word * layout.per_word + shared // layout.bits
            leads = np.concatenate([[True], differences != 0, [True]])
            left = np.flatnonzero(~(leads[:-1] & leads[1:]))
            tied, groups = tied[left], np.cumsum(leads[left], dtype=np.uint64)
            done, is_first = done + taken, False
    return order, common
