"""Motifs into the model: which are significant, and how much they count beside the patterns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif import metrics
from jaxmotif.data import alphabets
from jaxmotif.data.alphabets import Corpus
from jaxmotif.data.labels import Labels
from jaxmotif.losses import LOSSES, Loss
from jaxmotif.motifs import census, growing, scoring, seeds
from jaxmotif.motifs.scoring import Motif
from jaxmotif.seql import descent
from jaxmotif.seql.matrix import Matrix
from jaxmotif.seql.objective import Problem

_SIGNIFICANT = 0.05
_READ_OUT_SYMBOLS = 2_000_000
_PLACES = 20


class Evidence(NamedTuple):
    """The data, and what a pattern model made of them without seeing the held-out rows."""

    corpus: Corpus
    truth: Labels
    weights: np.ndarray  # [rows]
    held_out: np.ndarray  # [rows]
    scores: np.ndarray  # [outputs, rows]
    patterns: Sequence[Sequence[str | None]]  # their tokens, the strongest first
    kinds: Sequence[object]  # which way each points


class Mix(NamedTuple):
    """new score = pattern_scale × old score + shift + Σ motif weight × motif value"""

    motifs: tuple[Motif, ...]
    pattern_scales: np.ndarray  # [outputs]
    shifts: np.ndarray  # [outputs]
    held_out_scores: np.ndarray  # [outputs, held-out rows]


def add_motifs(
    rng: np.random.Generator, evidence: Evidence, *, count: int, loss: Loss, both_strands: bool
) -> Mix | None:
    """Grows up to `count` motifs on the training rows. None if the held-out rows confirm none."""
    corpus, truth, weights, held_out = evidence[:4]
    centre, spread = (0.0, 1.0) if truth.classes else (truth.values.mean(), truth.values.std())
    targets = (truth.targets - centre) / spread
    chances = weights * ~held_out
    if truth.classes:  # Batches hold every class equally often, however rare it is.
        chances = chances / np.maximum(np.bincount(truth.values, chances), 1e-30)[truth.values]
    training = growing.Training(
        corpus,
        targets,
        chances / chances.sum(),
        LOSSES["logistic"] if truth.classes else loss,
        both_strands,
    )
    starts = _seeds(evidence, 2 * count, both_strands)
    grown = growing.grow(rng, starts, training, count=count)
    if not grown:
        return None

    bank = scoring.Bank.of(grown)
    judges = corpus.take(np.flatnonzero(held_out))
    unseen, makeup = scoring.values(bank, judges, both_strands=both_strands), _makeup(judges)
    p_values = len(grown) * np.array(
        [
            metrics.association_p_value(
                motif.sign * targets[motif.output, held_out], values, makeup
            )
            for motif, values in zip(grown, unseen.T, strict=True)
        ]
    )
    kept = np.flatnonzero(p_values < _SIGNIFICANT)
    if not len(kept):
        return None

    rows = growing.sample_rows(rng, training, _READ_OUT_SYMBOLS)
    seen = corpus.take(rows)
    bank = scoring.Bank(*(array[kept].astype(np.float32) for array in bank))
    found = census.best_sites(bank, seen, both_strands=both_strands)
    read_outs, scales, shifts, scores = [], [], [], []
    for target, patterns in zip(
        targets, (evidence.scores[:, held_out] - centre) / spread, strict=True
    ):
        read_out = _regress(
            found.values, target[rows], weights[rows], loss, np.zeros(len(rows))
        ).weights
        # Both parts were fitted to the same labels, so their plain sum would be overconfident.
        parts = np.column_stack([patterns, unseen[:, kept] @ read_out])
        mix = _regress(parts, target[held_out], weights[held_out], loss, patterns)
        if mix.weights[0] < -1:  # Patterns that would count against their own sign are left out.
            mix = _regress(parts * [0, 1], target[held_out], weights[held_out], loss, 0 * patterns)
            mix.weights[0] = -1
        read_outs.append(spread * mix.weights[1] * read_out)
        scales.append(1 + mix.weights[0])
        shifts.append(spread * mix.intercept - centre * mix.weights[0])
        scores.append(centre + spread * mix.scores)

    survey = training._replace(corpus=seen, targets=targets[:, rows])
    classes = truth.values[rows] if truth.classes else np.zeros(len(rows), int)
    motifs = [
        _describe(grown[m], found, at, survey, classes, np.array(read_outs)[:, at], p_values[m])
        for at, m in enumerate(kept)
    ]
    # Motifs of the positive class, or of high values, are what users look for first.
    order = np.argsort([grown[m].sign < 0 for m in kept], kind="stable")
    named = (motifs[at]._replace(name=f"motif_{rank}") for rank, at in enumerate(order, 1))
    return Mix(tuple(named), np.array(scales), np.array(shifts), np.array(scores))


def _seeds(evidence: Evidence, count: int, both_strands: bool) -> np.ndarray:
    symbols = evidence.corpus.symbols
    codes = {symbol: code for code, symbol in enumerate([None, *symbols])}
    patterns = [np.array([codes[token] for token in tokens]) for tokens in evidence.patterns]
    frame = 25 if len(symbols) == 4 else 15
    return seeds.merge(
        patterns,
        evidence.kinds,
        count=count,
        frame=frame,
        symbols=len(symbols),
        both_strands=both_strands,
    )


def _makeup(corpus: Corpus) -> np.ndarray:
    """[rows, k] length and composition, by which any matrix would look enriched."""
    rows, width = len(corpus.lengths), len(corpus.symbols) + 1
    cells = np.repeat(np.arange(rows) * width, corpus.lengths + 1) + corpus.tokens
    counts = np.bincount(cells, minlength=rows * width).reshape(rows, width)
    makeup = np.column_stack([metrics.ranks(corpus.lengths), counts / counts.sum(1, keepdims=True)])
    return makeup if rows >= 4 * width else makeup[:, :1]


def _regress(
    columns: np.ndarray, targets: np.ndarray, weights: np.ndarray, loss: Loss, offsets: np.ndarray
) -> descent.Point:
    """A small ridge fit on top of the offsets."""
    problem = Problem(targets, weights / weights.mean(), 0.0, 1.0)
    start = descent.Point(np.zeros(columns.shape[1]), 0.0, offsets)
    rows = len(columns)
    matrix = Matrix.joining([np.arange(rows)] * columns.shape[1], list(columns.T), rows)
    return descent.minimize(matrix, problem, loss, start, tolerance=1e-3)[0]


def _describe(
    motif: growing.Grown,
    found: census.BestSites,
    at: int,
    survey: growing.Training,
    classes: np.ndarray,
    weights: np.ndarray,
    p_value: float,
) -> Motif:
    width, corpus = len(motif.matrix), survey.corpus
    sites = census.take(found, at, corpus, motif.sign * survey.targets[motif.output], width)
    shares = sites.probabilities()
    places = (found.positions[sites.counted, at] + 0.5) / corpus.lengths[sites.counted]
    return Motif(
        name="",
        consensus=alphabets.consensus(shares, corpus.symbols),
        weights=tuple(weights.tolist()),
        matrix=tuple(map(tuple, motif.matrix.tolist())),
        bias=motif.bias,
        threshold=sites.threshold,
        probabilities=tuple(map(tuple, shares.tolist())),
        sites=int(sites.counted.sum()),
        p_value=float(p_value),
        shares=tuple(
            (np.bincount(classes, sites.holders) / np.maximum(np.bincount(classes), 1)).tolist()
        ),
        places=tuple(np.histogram(places, _PLACES, (0, 1))[0].tolist()),
    )
