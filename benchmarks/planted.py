"""Sequences with known motifs in them, and the measures by which discovery is judged."""

import contextlib
import functools
from collections.abc import Iterable, Sequence

import numpy as np

from jaxmotif.fitting import preparing
from jaxmotif.fitting.options import Options
from jaxmotif.model.matrices import Motif
from jaxmotif.motifs import discovery, likeness

SHARES = (0.3, 0.2, 0.1, 0.07, 0.05, 0.04, 0.03, 0.02, 0.015, 0.01)
RECOVERED, KNOWN, ALIKE = 0.9, 0.88, 0.8


@functools.cache
def vertebrates() -> list[np.ndarray]:
    """The matrices [width, 4] of JASPAR 2024 CORE."""
    from pyjaspar import jaspardb

    database = jaspardb(release="JASPAR2024")
    with contextlib.closing(database.conn):
        found = database.fetch_motifs(collection="CORE", tax_group="vertebrates")
    counts = [np.array([motif.counts[base] for base in "ACGT"]).T for motif in found]
    return [own / own.sum(1, keepdims=True) for own in counts]


def discover(sequences: Sequence[str], labels: object = None, **options: object) -> list[Motif]:
    """What a fit reports, without its other work."""
    data = preparing.prepare(sequences, labels, None, None, Options(motifs=16, **options))[""]
    return discovery.discover(0, data.rows, count=16).motifs


def alike(first: np.ndarray, second: np.ndarray) -> float:
    """The best cosine over shifts and strands, with 1/4 taken off every probability."""
    return likeness.cosines(first - 0.25, second - 0.25, both_strands=True)[0]


def draw(seed: int, rows: int = 10_000, length: int = 100) -> tuple[list[str], list[np.ndarray]]:
    """Sequences, and the ten unlike motifs of 8 to 20 bases that SHARES of them hold."""
    rng, motifs = np.random.default_rng(seed), []
    for number in rng.permutation(len(vertebrates())):
        motif = vertebrates()[number]
        is_new = all(alike(motif, other) < 0.7 for other in motifs)
        if len(motifs) < len(SHARES) and 8 <= len(motif) <= 20 and is_new:
            motifs.append(motif)
    bases = background(rng, rows, length)
    for motif, share in zip(motifs, SHARES, strict=True):
        for row in rng.choice(rows, int(share * rows), replace=False):
            site, start = _choose(rng, motif), rng.integers(length - len(motif) + 1)
            bases[row, start : start + len(site)] = site if rng.random() < 0.5 else 3 - site[::-1]
    return ["".join(row) for row in np.array(list("ACGT"))[bases]], motifs


def background(rng: np.random.Generator, rows: int, length: int) -> np.ndarray:
    """[rows, length] bases from 0 to 3. Each row has a GC share of its own, and CG is rare."""
    strong = rng.beta(14, 16, rows)
    shares = np.column_stack([1 - strong, strong, strong, 1 - strong])
    following = np.ones((4, 4)) + 0.25 * np.eye(4)
    following[1, 2], following[3, 0] = 0.3, 0.75
    bases = np.zeros((rows, length), int)
    for place in range(length):
        bases[:, place] = _choose(rng, shares * (following[bases[:, place - 1]] if place else 1))
    return bases


def _choose(rng: np.random.Generator, odds: np.ndarray) -> np.ndarray:
    totals = odds.cumsum(1)
    return np.sum(totals < rng.random((len(odds), 1)) * totals[:, -1:], axis=1)


def recovered(found: Sequence[np.ndarray], planted: Sequence[np.ndarray]) -> int:
    return sum(_best(motif, found) > RECOVERED for motif in planted)


def false(found: Sequence[np.ndarray], planted: Sequence[np.ndarray]) -> int:
    """Those that resemble no planted motif, or only one that an earlier motif has found."""
    matched = {
        int(np.argmax([alike(motif, own) for own in planted]))
        for motif in found
        if _best(motif, planted) > ALIKE
    }
    return len(found) - len(matched)


def known(found: Sequence[np.ndarray]) -> int:
    """Those that JASPAR has, with alike ones counted once."""
    kept: list[np.ndarray] = []
    for motif in found:
        if _best(motif, vertebrates()) >= KNOWN and _best(motif, kept) < ALIKE:
            kept.append(motif)
    return len(kept)


def _best(motif: np.ndarray, others: Iterable[np.ndarray]) -> float:
    return max((alike(motif, other) for other in others), default=0)
