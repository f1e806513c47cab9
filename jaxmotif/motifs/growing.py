"""From seeds to a few whole motifs: refine, drop the redundant, centre, trim, and refine again."""

from typing import NamedTuple

import jax
import numpy as np

from jaxmotif.data.alphabets import Corpus
from jaxmotif.losses import Loss
from jaxmotif.motifs import census, refining
from jaxmotif.motifs.refining import Parameters

_STAGES = (("sow", 3), ("sow", 3), ("widen", 2), ("trim", 3))  # calls of `descend`
_RATE = 0.06
_SURVEYED = 600_000  # symbols
_SPARSITY = 0.04
_ALIKE = 0.75  # cosine
_SHARED = 0.15  # of a motif's sites


class Training(NamedTuple):
    """The rows that may shape the motifs."""

    corpus: Corpus
    targets: np.ndarray  # [outputs, rows]: ±1, or standardised measurements
    chances: np.ndarray  # [rows] of being drawn for a batch
    loss: Loss
    both_strands: bool


class Grown(NamedTuple):
    matrix: np.ndarray  # [width, symbols] log-odds
    bias: float
    output: int  # the one that it says most about
    sign: float  # whether it raises or lowers that output


def grow(
    rng: np.random.Generator, seeds: np.ndarray, training: Training, *, count: int
) -> list[Grown]:
    """Refines seeds [seeds, frame, symbols], `count` at a time. Returns the most telling first.

    Many seeds end up as one motif. Their places go to later seeds, which then have only the rest
    of the signal to explain.
    """
    outputs, strands = len(training.targets), 1 + training.both_strands
    bias = -np.log(strands * max(training.corpus.lengths @ training.chances, 1))
    logits, weights = np.zeros((count, *seeds.shape[1:])), np.zeros((count, outputs))
    parameters = Parameters(logits, np.zeros(count), weights, np.zeros(outputs))
    rows = sample_rows(rng, training, _SURVEYED)
    survey = training._replace(corpus=training.corpus.take(rows), targets=training.targets[:, rows])
    spans: dict[int, slice] = {}
    for stage, calls in _STAGES:
        parameters, kept = _centre(parameters, spans, trim=stage == "trim")
        if stage == "sow":
            free = np.flatnonzero(~kept.any(1))[: len(seeds)]
            parameters.logits[free], seeds = np.split(seeds, [len(free)])
            parameters.biases[free], parameters.weights[free], kept[free] = bias, 0, True
        if not kept.any():
            return []
        parameters = _descend(rng, parameters, kept, training, calls)
        spans = _distinct_spans(parameters, kept, survey)
    bank = refining.as_bank(parameters, kept)
    return [
        Grown(bank.matrices[m, spans[m]], float(bank.biases[m]), *_direction(parameters.weights[m]))
        for m in spans
    ]


def sample_rows(rng: np.random.Generator, training: Training, symbols: int) -> np.ndarray:
    """Distinct rows of about this many symbols in all, the likeliest to be drawn first."""
    usable = np.flatnonzero(training.chances)
    order = usable[np.argsort(rng.exponential(size=len(usable)) / training.chances[usable])]
    return np.sort(
        order[: max(100, np.searchsorted(training.corpus.lengths[order].cumsum(), symbols))]
    )


def _descend(
    rng: np.random.Generator,
    parameters: Parameters,
    kept: np.ndarray,
    training: Training,
    calls: int,
) -> Parameters:
    parameters = jax.tree.map(lambda array: array.astype(np.float32), parameters)
    state = refining.start(parameters)
    # Chance gradients shrink with the root of the rows, and so may the pull that holds them back.
    sparsity = np.float32(_SPARSITY * np.linalg.norm(training.chances))
    rates = np.linspace(_RATE, _RATE / 10, calls * refining.STEPS, dtype=np.float32)
    for part in np.split(rates, calls):
        batches = refining.draw_batches(rng, *training[:3], kept.shape[1])
        parameters, state = refining.descend(
            parameters,
            state,
            kept,
            batches,
            part,
            sparsity,
            loss=training.loss,
            both_strands=training.both_strands,
        )
    return jax.tree.map(lambda array: np.array(array, float), parameters)


def _direction(weights: np.ndarray) -> tuple[int, float]:
    output = int(abs(weights).argmax())
    return output, 1.0 if weights[output] > 0 else -1.0


def _distinct_spans(parameters: Parameters, kept: np.ndarray, survey: Training) -> dict[int, slice]:
    """The informative columns of each motif that no more telling one resembles."""
    alive = np.flatnonzero(kept.any(1))
    bank = jax.tree.map(
        lambda array: array[alive].astype(np.float32), refining.as_bank(parameters, kept)
    )
    found = census.best_sites(bank, survey.corpus, both_strands=survey.both_strands)
    frame, takes = kept.shape[1], []
    for at, motif in enumerate(alive):
        output, sign = _direction(parameters.weights[motif])
        takes.append(census.take(found, at, survey.corpus, sign * survey.targets[output], frame))
    spans = [
        census.informative_span(t.information() * kept[m])
        for t, m in zip(takes, alive, strict=True)
    ]
    shapes = [
        (t.probabilities() - t.background)[span] for t, span in zip(takes, spans, strict=True)
    ]

    def repeats(earlier: int, at: int) -> bool:
        rows = takes[at].counted & takes[earlier].holders
        shared = census.shared_sites(found, earlier, at, rows, frame // 2)
        alike = census.likeness(shapes[earlier], shapes[at], both_strands=survey.both_strands)
        return alike > _ALIKE or shared > max(_SHARED * takes[at].counted.sum(), 3)

    distinct: list[int] = []
    for at in np.argsort([-sites.strength for sites in takes], kind="stable").tolist():
        if len(shapes[at]) > 2 and not any(repeats(earlier, at) for earlier in distinct):
            distinct.append(at)
    return {int(alive[at]): spans[at] for at in distinct}


def _centre(
    parameters: Parameters, spans: dict[int, slice], *, trim: bool
) -> tuple[Parameters, np.ndarray]:
    """Moves each span to the middle of the frame, so that it can grow on both sides."""
    logits, kept = np.zeros_like(parameters.logits), np.zeros(parameters.logits.shape[:2], bool)
    frame = kept.shape[1]
    for motif, span in spans.items():
        first = frame // 2 - (span.stop - span.start) // 2
        middle = slice(first, first + span.stop - span.start)
        logits[motif, middle] = parameters.logits[motif, span]
        kept[motif, middle if trim else slice(None)] = True
    return parameters._replace(logits=logits), kept
