"""Finding the long strings that mark each class of files, for rules.

The model's patterns won't do: they are short, and it keeps one of all that the same files hold.
"""

import collections
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from jaxmotif.data.corpus import BREAK, Corpus
from jaxmotif.data.labels import NEGATIVE, POSITIVE
from jaxmotif.fitting.preparing import Prepared
from jaxmotif.model import signatures
from jaxmotif.model.signatures import Strings, Tally

_SEED = 16  # bytes: the shortest string
_LONGEST = 64
_REACH = 512  # bytes on either side of a seed that may belong to the same passage
_DISTINCT = 9  # bytes of a seed. Padding and tables have fewer, and are found everywhere.
_MOST_SEEDS = 1_000_000
_TRIED = 200  # passages for a class
_NEED_LEFT = 0.6  # of a file, with each string that it holds
_FOR_TEXT = 1.1  # Text outlasts a new compiler, and can be read.


class _Seeds(NamedTuple):
    """A sample of the windows that several files hold. Their content decides, so all are listed."""

    hashes: np.ndarray  # [seeds]
    is_text: np.ndarray  # [seeds]
    holders: "scipy.sparse.csr_array"  # [seeds, rows]
    places: np.ndarray  # [its entries] in the corpus


def record(data: Prepared) -> list[dict[str, Any]]:
    """For each class, the strings from all rows, and those of each fold."""
    seeds, counted = _seeds(data.corpus), data.validation.weights > 0
    labels = np.where(counted, data.truth.values, -1)
    masks = [np.zeros(len(labels), bool), *data.validation.masks]
    by_fold = [_by_class(data.corpus, seeds, labels, mask) for mask in masks]
    return [
        {"class": label, "fits": [fold[number]._asdict() for fold in by_fold]}
        for number, label in enumerate(data.truth.classes)
        if label != NEGATIVE or data.truth.classes != (NEGATIVE, POSITIVE)
    ]


def _seeds(corpus: Corpus) -> _Seeds:
    limit = np.uint64((2**64 - 1) // max(1, len(corpus.tokens) // _MOST_SEEDS))
    parts, first = [], 0
    for batch in corpus.batches():
        tokens = np.append(batch.tokens, np.zeros(_SEED, batch.tokens.dtype))
        hashes = _hashes(tokens)
        places = np.flatnonzero(hashes <= limit)
        frames = np.sort(sliding_window_view(tokens, _SEED)[places], axis=1)
        is_rich = np.count_nonzero(np.diff(frames), axis=1) + 1 >= _DISTINCT
        is_text = (frames[:, 0] > ord(" ")) & (frames[:, -1] <= ord("~") + 1)
        kept = is_rich & (frames[:, 0] != BREAK)
        parts.append((hashes[places[kept]], places[kept] + first, is_text[kept]))
        first += len(batch.tokens)
    hashes, places, is_text = map(np.concatenate, zip(*parts, strict=True))
    distinct, firsts, numbers = np.unique(hashes, return_index=True, return_inverse=True)
    rows, count = np.searchsorted(corpus.starts, places, "right") - 1, len(corpus.lengths)
    cells, entries = np.unique(numbers * count + rows, return_index=True)
    sizes = np.bincount(cells // count, minlength=len(distinct))
    shared, entries = sizes > 1, entries[np.repeat(sizes > 1, sizes)]
    layout = np.ones(len(entries)), rows[entries], np.append(0, sizes[shared].cumsum())
    holders = scipy.sparse.csr_array(layout, (shared.sum(), count))
    return _Seeds(distinct[shared], is_text[firsts[shared]], holders, places[entries])


def _hashes(tokens: np.ndarray) -> np.ndarray:
    """Of the window that begins at each token."""
    halves = sliding_window_view((tokens - 1).astype(np.uint8), 8).view("<u8")[:, 0]
    mixed = halves[:-8] * np.uint64(0x9E3779B97F4A7C15)
    return ((mixed ^ mixed >> np.uint64(31)) + halves[8:]) * np.uint64(0xBF58476D1CE4E5B9)


def _by_class(corpus: Corpus, seeds: _Seeds, labels: np.ndarray, mask: np.ndarray) -> list[Strings]:
    is_training, found = ~mask & (labels >= 0), []
    counts, sums, squares = (seeds.holders @ (is_training * labels**power) for power in range(3))
    is_pure = (counts > 1) & (sums**2 == counts * squares)  # The holders' labels don't vary.
    mixed = seeds.hashes[(counts > 1) & ~is_pure]
    for number in range(labels.max() + 1):
        own, bits = labels == number, np.zeros(len(labels), np.int64)
        pure = np.flatnonzero(is_pure & (sums == number * counts))
        strings = _cover(corpus, seeds, pure, is_training, mixed)
        for bit, rows in enumerate(strings.values()):
            bits[rows] |= 1 << bit
        sets = own & is_training, own & mask, ~own & mask & (labels >= 0)
        found.append(Strings([s.hex() for s in strings], *(_tally(bits[rows]) for rows in sets)))
    return found


def _cover(
    corpus: Corpus, seeds: _Seeds, allowed: np.ndarray, is_training: np.ndarray, mixed: np.ndarray
) -> dict[bytes, list[int]]:
    """Strings from distinct passages, with their rows. A file that has few so far counts more.

    Args:
      allowed: the seeds that only this class holds.
      mixed: the hashes of those that several classes hold.
    """
    holders, needs = seeds.holders[allowed], is_training.astype(float)
    hashes, worths = seeds.hashes[allowed], np.where(seeds.is_text[allowed], _FOR_TEXT, 1.0)
    strings: dict[bytes, list[int]] = {}
    for _ in range(_TRIED):
        if not worths.any() or len(strings) == 2 * signatures.USED:
            break
        best = int(np.argmax(worths * (holders @ needs)))
        entries = slice(*seeds.holders.indptr[allowed[best] :][:2])
        rows, places = seeds.holders.indices[entries], seeds.places[entries]
        passage, start = _passage(corpus, places[is_training[rows]])
        first = max(min(start - (_LONGEST - _SEED) // 2, len(passage) - _LONGEST), 0)
        tokens = passage[first : first + _LONGEST]
        # Common text, or an earlier string, is nothing new for having a lucky neighbour.
        own = worths[_among(hashes, tokens)]
        worths[_among(hashes, passage)] = 0
        if len(_among(mixed, tokens)) + np.sum(own == 0) < np.sum(own > 0):
            string = _bytes(tokens)
            strings[string] = [r for r in rows if is_training[r] or string in _file(corpus, r)]
            needs[rows] *= _NEED_LEFT
    return strings


def _among(hashes: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """Where the windows of these tokens stand among sorted hashes."""
    own = _hashes(tokens)
    left, right = (np.searchsorted(hashes, own, side) for side in ("left", "right"))
    return left[left < right]


def _passage(corpus: Corpus, places: np.ndarray) -> tuple[np.ndarray, int]:
    """The tokens that are the same around a seed in all these places, and where it starts."""
    before = min(_REACH, places.min())
    after = min(_REACH + _SEED, len(corpus.tokens) - places.max())
    frames = np.array([corpus.tokens[at - before : at + after] for at in places])
    ends = np.flatnonzero((frames != frames[0]).any(0) | (frames[0] == BREAK))
    first = ends[ends < before].max(initial=-1) + 1
    return frames[0, first : ends[ends > before].min(initial=before + after)], before - first


def _file(corpus: Corpus, row: int) -> bytes:
    return _bytes(corpus.tokens[corpus.starts[row] : corpus.starts[row + 1] - 1])


def _bytes(tokens: np.ndarray) -> bytes:
    return (tokens - 1).astype(np.uint8).tobytes()


def _tally(bits: np.ndarray) -> Tally:
    return sorted(map(list, collections.Counter(bits.tolist()).items()))
