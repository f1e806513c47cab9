"""Sequences cut into tiles of one length, in which discovery finds, counts and erases sites."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from jaxmotif.data.corpus import BREAK, Corpus, reverse_complement, reverse_complement_columns
from jaxmotif.motifs import scan
from jaxmotif.system import runtime, threads

FRAME, MIDDLE = 31, 15  # A matrix has this many columns, and a site's place is under this one.
LONGEST_TRAINED = 20_000  # symbols of a row; a batch of the bank holds several whole ones
UNIT = 16  # integer scores to a nat
_UNKNOWN = -900  # A column that counts must have a known symbol under it.
_GAP = MIDDLE + 1
_LANES, _CALL = 32, 1024  # matrices and tiles in one call of the kernel


class Probe(NamedTuple):
    """A matrix to look for."""

    matrix: np.ndarray  # [FRAME, symbols] log-odds in nats; 0 in the columns that don't count
    window: tuple[int, int] | None = None  # its first and last position, on the given strand

    @property
    def columns(self) -> np.ndarray:
        """[FRAME] whether each counts."""
        return np.asarray(self.matrix.any(1))

    @property
    def span(self) -> slice:
        used = np.flatnonzero(self.columns)
        return slice(int(used[0]), int(used[-1]) + 1)


class Hits(NamedTuple):
    """The best site of one probe in each tile."""

    scores: np.ndarray  # in units
    places: np.ndarray  # in `Tiles.tokens`
    flipped: np.ndarray

    def take(self, chosen: np.ndarray) -> "Hits":
        return Hits(*(field[chosen] for field in self))


class Tiles(NamedTuple):
    """Each sequence fills whole tiles, and a gap parts it from the next."""

    tokens: np.ndarray
    starts: np.ndarray  # [tiles] in `tokens`
    rows: np.ndarray  # [tiles] rising
    offsets: np.ndarray  # [tiles] the position in its row
    length: int
    symbols: int
    both_strands: bool

    @classmethod
    def of(cls, corpus: Corpus, length: int, *, both_strands: bool) -> "Tiles":
        counts = np.maximum(-(-corpus.lengths // length), 1)
        slots = counts * length + _GAP
        firsts = np.cumsum(slots) - slots + _GAP
        tokens = np.full(slots.sum() + _GAP + FRAME, BREAK, np.uint8)
        filled = np.column_stack([corpus.lengths + 1, slots - corpus.lengths - 1]).ravel()
        is_filled = np.repeat(np.tile([True, False], len(slots)), filled)
        tokens[_GAP:-FRAME][is_filled] = corpus.tokens
        rows = np.repeat(np.arange(len(counts)), counts)
        offsets = length * (np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows])
        symbols = len(corpus.symbols)
        return cls(tokens, firsts[rows] + offsets, rows, offsets, length, symbols, both_strands)

    def table(self, values: np.ndarray) -> np.ndarray:
        """[tiles, length] from a value for each token."""
        return sliding_window_view(values, self.length)[self.starts]

    def letters(self, hits: Hits) -> np.ndarray:
        """[sites, FRAME] tokens, each site on its own strand."""
        letters = sliding_window_view(self.tokens, FRAME)[hits.places - MIDDLE]
        if hits.flipped.any():
            letters[hits.flipped] = reverse_complement(letters[hits.flipped])
        return letters

    def counts(self, hits: Hits, weights: np.ndarray | None = None) -> np.ndarray:
        """[FRAME, symbols] in these sites."""
        base = self.symbols + 1
        cells = self.letters(hits) + base * np.arange(FRAME)
        votes = None if weights is None else np.repeat(weights, FRAME)
        return np.bincount(cells.ravel(), votes, FRAME * base).reshape(FRAME, base)[:, 1:]

    def are_whole(self, probe: Probe, hits: Hits) -> np.ndarray:
        """[sites] whether nothing of it has been erased."""
        return np.asarray(self.letters(hits)[:, probe.columns].all(1))

    def erase(self, probe: Probe, hits: Hits) -> None:
        """Makes the sites unknown, in place."""
        reach = np.flatnonzero(probe.columns) - MIDDLE
        self.tokens[hits.places[:, None] + np.where(hits.flipped[:, None], -reach, reach)] = BREAK

    def find(self, probes: Sequence[Probe]) -> list[Hits]:
        step = _LANES // (1 + self.both_strands)
        parts = (probes[first : first + step] for first in range(0, len(probes), step))
        return [hits for part in parts for hits in self._find(part)]

    def _find(self, probes: Sequence[Probe]) -> list[Hits]:
        matrices, bounds = _lanes(probes, self.both_strands)
        frames = sliding_window_view(self.tokens, self.length + FRAME)
        devices = runtime.devices()

        def call(first: int) -> np.ndarray:
            chosen = np.arange(first, first + _CALL).clip(max=len(self.starts) - 1)
            tiles = frames[self.starts[chosen] - MIDDLE]
            with jax.default_device(devices[first // _CALL % len(devices)]):
                best = scan.best_sites(matrices, bounds, tiles, self.offsets[chosen].astype("i4"))
            return np.asarray(best).T[:, : len(self.starts) - first]

        best = np.hstack(threads.each(call, range(0, len(self.starts), _CALL)))
        given, other = best[: len(probes)], best[-len(probes) :] if self.both_strands else None
        flipped = np.zeros(given.shape, bool) if other is None else other > given
        best = given if other is None else np.maximum(given, other)
        scores, places = best // scan.PLACES, self.starts + (best & (scan.PLACES - 1))
        return list(map(Hits, scores, places, flipped))


def tile_length(lengths: np.ndarray) -> int:
    """Most rows fit in one tile, unless they are long."""
    return int(np.clip(8 * np.ceil(np.quantile(lengths, 0.9) / 8), 8, scan.PLACES))


def _lanes(probes: Sequence[Probe], both_strands: bool) -> tuple[np.ndarray, np.ndarray]:
    """The kernel's matrices and bounds. Those for the other strand come last."""
    given = np.rint(UNIT * np.array([probe.matrix for probe in probes]))
    matrices = np.zeros((_LANES, FRAME + 1, given.shape[2] + 1), np.int16)
    bounds = np.zeros((2, _LANES), np.int32)
    matrices[: len(probes), :FRAME, 1:] = given
    bounds[:, : len(probes)] = np.array([probe.window or (0, 2**31 - 1) for probe in probes]).T
    if both_strands:
        matrices[-len(probes) :, :FRAME, 1:] = reverse_complement_columns(given)
        bounds[1, -len(probes) :] = [-1 if probe.window else 2**31 - 1 for probe in probes]
    matrices[..., BREAK] = _UNKNOWN * matrices.any(2)
    return matrices, bounds
