"""Where discovery starts: the words that the targets hold most often beyond chance."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from jaxmotif.data.corpus import reverse_complement, reverse_complement_columns
from jaxmotif.motifs.sample import Sample
from jaxmotif.motifs.significance import gain
from jaxmotif.motifs.tiles import FRAME, MIDDLE, Probe

Shape = tuple[int, ...]  # where a word's letters stand, from 0
_Counter = Callable[[Shape], np.ndarray]

PLACED_EXCESS = 2  # how many times more often a motif must be in its window than elsewhere
_POOL = 100  # words of each shape
_HOPELESS = -4.0  # nats of evidence; the best word of a shape reaches about this in noise
_SEED_SHARE = 0.85  # of its column, for a seed's letter
_RADII = (0, 2, 4)  # of the windows in aligned sequences
_PLACED = 4  # the most seeds of a round that are tied to a window
_LONGEST_ALIGNED = 2000


class _Word(NamedTuple):
    evidence: float  # its gain less the log of the number of words like it
    letters: np.ndarray  # [FRAME] tokens, centred, with 0 for any symbol
    window: tuple[int, int] | None = None


class Seeder:
    """Chooses seeds for each round. Erasing changes the controls little, so their counts stay."""

    def __init__(self, whole: Sample):
        self._controls = _counter(whole, 1)

    def choose(self, sample: Sample, count: int) -> list[Probe]:
        """Up to `count` unlike seeds. Spaced words are counted once the plain ones run short."""
        plain, spaced = _shapes(sample.tiles.symbols)
        placed = _apart(sorted(_placed_words(sample), key=_rank))
        count -= len(placed)
        targets = _counter(sample, 0)
        words = list(self._words(sample, targets, plain))
        free = _unlike(sample, words, count)
        if len(free) < count or free[-1].evidence < 0:
            free = _unlike(sample, [*words, *self._words(sample, targets, spaced)], count)
        return [_probe(word, sample.background) for word in [*placed, *free]]

    def _words(self, sample: Sample, targets: _Counter, shapes: Sequence[Shape]) -> Iterator[_Word]:
        symbols, strands = sample.tiles.symbols, 1 + sample.tiles.both_strands
        odds = {length: _chance_ratios(sample, length) for length in set(map(len, shapes))}
        for shape in shapes:
            words = _vocabulary(symbols, len(shape))[0]
            sides = (targets(shape), self._controls(shape))
            ratios = odds[len(shape)] * (sides[0].sum() + 1) / (sides[1].sum() + 1)
            is_spaced = shape[-1] >= len(shape)
            cost = math.log(len(words) / strands * (len(shapes) if is_spaced else 1))
            for at, evidence in _leading(*sides, ratios, cost):
                yield _Word(evidence, _centred(words[at], shape))


def _shapes(symbols: int) -> tuple[list[Shape], list[Shape]]:
    def dimer(half: int, gap: int) -> Shape:
        return (*range(half), *range(half + gap, 2 * half + gap))

    if symbols == 4:
        spaced = [dimer(3, gap) for gap in range(1, 19)] + [dimer(4, gap) for gap in range(1, 13)]
        return [tuple(range(length)) for length in range(5, 9)], spaced
    triples = [(0, *rest) for rest in itertools.combinations(range(1, 7), 2)]
    return [*triples, (0, 1, 2, 3)], [dimer(2, gap) for gap in range(1, 9)]


def _counter(sample: Sample, side: int) -> _Counter:
    """Counts each of a shape's vocabulary in the targets (0) or the controls (1)."""
    symbols = sample.tiles.symbols
    numbered = _Numberer(sample.sides(sample.tiles.tokens)[side], symbols + 1)

    @functools.cache
    def count(shape: Shape) -> np.ndarray:
        numbers = _vocabulary(symbols, len(shape))[1]
        counts = np.bincount(numbered(shape), minlength=numbers[-1] + 1)
        if not sample.tiles.both_strands:
            return counts[numbers]
        # One of a word and its reverse complement stands for both.
        others = _other_strand(len(shape))
        return (counts[numbers] + counts[others] * (numbers != others)) * (numbers <= others)

    return count


class _Numberer:
    """Gives the number of the word at each place, with the tokens as its digits."""

    def __init__(self, tokens: np.ndarray, base: int):
        self._tokens, self._base = tokens, base
        self._halves: dict[Shape, np.ndarray] = {}

    def __call__(self, shape: Shape) -> np.ndarray:
        if len(shape) == 1:
            return self._tokens
        half = len(shape) // 2
        left = self._kept(shape[:half])
        right = self._kept(tuple(at - shape[half] for at in shape[half:]))
        kind = np.min_scalar_type(self._base ** len(shape))
        numbers = np.multiply(left, self._base ** (len(shape) - half), dtype=kind)
        numbers[: -shape[half]] += right[shape[half] :]
        return numbers

    def _kept(self, shape: Shape) -> np.ndarray:
        if shape not in self._halves:
            self._halves[shape] = self(shape)
        return self._halves[shape]


@functools.cache
def _vocabulary(symbols: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The words of known symbols [words, length], and their numbers."""
    words = np.indices((symbols,) * length, np.uint8).reshape(length, -1).T + np.uint8(1)
    return words, _number(words, symbols)


def _number(words: np.ndarray, symbols: int) -> np.ndarray:
    return words @ (symbols + 1) ** np.arange(words.shape[1])[::-1]


@functools.cache
def _other_strand(length: int) -> np.ndarray:
    return _number(reverse_complement(_vocabulary(4, length)[0]), 4)


def _placed_words(sample: Sample) -> Iterator[_Word]:
    """Words that are enriched at or around one position of aligned sequences."""
    tiles, length = sample.tiles, sample.aligned
    if length is None or length > _LONGEST_ALIGNED:
        return
    firsts = [
        tiles.starts[side & (tiles.offsets == 0)] for side in (sample.is_target, ~sample.is_target)
    ]
    numbered = _Numberer(tiles.tokens, tiles.symbols + 1)
    for size in (2, 4) if tiles.symbols == 4 else (1, 2):
        shape, (words, numbers) = tuple(range(size)), _vocabulary(tiles.symbols, size)
        rows, cells = sliding_window_view(numbered(shape), length), numbers[-1] + 1
        running = []
        for own in firsts:
            places = rows[own.clip(max=len(rows) - 1)] + cells * np.arange(length)
            counts = np.bincount(places.ravel(), minlength=cells * length).reshape(length, cells)
            running.append(np.pad(counts[:, numbers].cumsum(0), [(1, 0), (0, 0)]))
        for radius in _RADII:
            lows, highs = ((np.arange(length) + r).clip(0, length) for r in (-radius, radius + 1))
            targets, controls = (own[highs] - own[lows] for own in running)
            ratios = (targets.sum(1) + 1) / (controls.sum(1) + 1)
            ratios = np.outer(ratios, _chance_ratios(sample, size)).ravel()
            # A word that the controls merely lack here is no more at this place than at others.
            targets *= targets > PLACED_EXCESS * targets.mean(0)
            cost = math.log(targets.size * len(_RADII))
            for at, evidence in _leading(targets.ravel(), controls.ravel(), ratios, cost):
                place, word = divmod(at, len(words))
                window = int(lows[place]) + size // 2, int(highs[place]) - 1 + size // 2
                yield _Word(evidence, _centred(words[word], shape), window)


def _chance_ratios(sample: Sample, length: int) -> np.ndarray:
    """[words] how much likelier the targets' composition makes each; at least 1."""
    ratios = sample.compositions[0] / sample.compositions[1]
    return np.maximum(functools.reduce(np.multiply.outer, [ratios] * length).ravel(), 1)


def _leading(
    targets: np.ndarray, controls: np.ndarray, ratios: np.ndarray, cost: float
) -> Iterator[tuple[int, float]]:
    """The best words, by their counts, with their evidence."""
    rich = np.flatnonzero(targets > 1.25 * ratios * controls + 3)
    evidence = gain(targets[rich], controls[rich], ratios[rich]) - cost
    hopeful = np.flatnonzero(evidence > _HOPELESS)
    best = hopeful[np.argsort(-evidence[hopeful], kind="stable")[:_POOL]]
    return zip(rich[best].tolist(), evidence[best].tolist(), strict=True)


def _centred(word: np.ndarray, shape: Shape) -> np.ndarray:
    letters = np.zeros(FRAME, np.uint8)
    letters[MIDDLE - (shape[-1] + 1) // 2 + np.array(shape)] = word
    return letters


def _rank(word: _Word) -> float:
    return -word.evidence


def _apart(words: Sequence[_Word]) -> list[_Word]:
    """The first few whose windows don't touch."""
    chosen: list[_Word] = []
    taken: set[int] = set()
    for word in words:
        assert word.window
        if (
            len(chosen) < _PLACED
            and word.evidence > 0
            and taken.isdisjoint(range(word.window[0], word.window[1] + 1))
        ):
            chosen.append(word)
            taken.update(range(word.window[0] - 2, word.window[1] + 3))
    return chosen


def _unlike(sample: Sample, words: Sequence[_Word], count: int) -> list[_Word]:
    """The best, without those that overlap a better one and agree with it there."""
    ranked, symbols = sorted(words, key=_rank), sample.tiles.symbols
    letters = np.array([word.letters for word in ranked]).reshape(-1, FRAME, 1)
    codes = (letters == np.arange(1, symbols + 1)).astype(np.float32)
    is_free, chosen = np.ones(len(ranked), bool), list[_Word]()
    while is_free.any() and len(chosen) < count:
        best = int(is_free.argmax())
        chosen.append(ranked[best])
        votes = 2 * codes[best] - codes[best].sum(1, keepdims=True)  # 1 agrees, and −1 doesn't.
        for form in [votes, reverse_complement_columns(votes)][: 1 + sample.tiles.both_strands]:
            padded = np.pad(form, [(MIDDLE, MIDDLE), (0, 0)])
            shifts = sliding_window_view(padded, form.shape)[:, 0]
            agreement = np.tensordot(codes, shifts, ((1, 2), (1, 2))).max(1)
            is_free &= agreement < (5 if symbols == 4 else 2)
    return chosen


def _probe(word: _Word, background: np.ndarray) -> Probe:
    codes = word.letters[:, None] == np.arange(1, len(background) + 1)
    odds = _SEED_SHARE * codes / background + 1 - _SEED_SHARE
    return Probe(np.log(odds) * (word.letters > 0)[:, None], word.window)
