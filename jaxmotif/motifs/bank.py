"""Training the bank: the discovered motifs, and filters for what they leave."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from jaxmotif.core.labels import Labels
from jaxmotif.core.losses import LOSSES
from jaxmotif.data.corpus import Corpus
from jaxmotif.model import scoring
from jaxmotif.model.matrices import Filter, Motif, frozen
from jaxmotif.motifs import network, words
from jaxmotif.motifs.network import Batch, Fixed, Form, Layer, Parameters
from jaxmotif.motifs.tiles import FRAME, LONGEST_TRAINED, MIDDLE, Tiles

_LONGEST_PLACED = 256  # symbols of aligned rows, up to which each position has its own term
_TILE = 32
_KNOTS = 9
_LANES = 64  # filters times strands
_BATCH = 4096  # symbols
_CALL = 25  # steps, so that all lengths of training share one compilation
_PASSES, _FEWEST_STEPS, _MOST_STEPS = 8, 200, 1500
_RATE, _HEAD_START = 0.03, 0.02  # rates
_FACTOR = 0.7  # on a motif's log-odds, at the start


class Training(NamedTuple):
    """The rows, as tiles."""

    corpus: Corpus
    tiles: Tiles
    truths: Sequence[Labels]  # of each label column
    form: Form
    is_placed: bool  # whether each tile is a whole row, of one length
    has_filters: bool

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        truths: Sequence[Labels],
        *,
        both_strands: bool,
        may_place: bool,
        has_filters: bool = True,
    ) -> "Training":
        lengths, loss = corpus.lengths, LOSSES["logistic" if truths[0].classes else "squared"]
        is_placed = may_place and bool(np.ptp(lengths) == 0 and lengths[0] <= _LONGEST_PLACED)
        length = int(lengths[0]) if is_placed else _TILE // (1 + int(np.median(lengths) < 50))
        tiles = Tiles.of(corpus, length, both_strands=both_strands)
        form = Form(loss, length, 1 + both_strands, _KNOTS if may_place else 1)
        return cls(corpus, tiles, truths, form, is_placed, has_filters)


def train(
    rng: np.random.Generator,
    training: Training,
    weights: Sequence[np.ndarray],
    motifs: Sequence[Motif],
    start: Parameters | None = None,
) -> Parameters:
    """For each label column's weights. From an earlier bank, it takes fewer and smaller steps."""
    # Batches hold every class equally often, however rare.
    balanced = np.array(list(map(Labels.balanced, training.truths, weights)))
    balanced /= balanced.sum(1, keepdims=True)
    chances = balanced.mean(0)
    importance = balanced / np.maximum(chances, 1e-300)  # [columns, rows] of a row that is drawn
    targets = np.vstack([(own.targets - own.units[0]) / own.units[1] for own in training.truths])
    rows = 1 / np.sum(chances**2)  # as many of equal weight would say as much
    fixed = _fixed(training, motifs, 1 / math.sqrt(rows))
    parameters = start or _initial(
        rng, training, targets * (importance > 0), chances, motifs, fixed
    )
    symbols = rows * float(training.corpus.lengths @ chances)
    steps, rate = np.clip(_PASSES * symbols / _BATCH, _FEWEST_STEPS, _MOST_STEPS), _RATE
    if start:
        steps, rate = 0.4 * steps, rate / 2
    angles = np.linspace(0, np.pi / 2, _CALL * math.ceil(steps / _CALL), dtype=np.float32)
    state, draw = network.start(parameters), _drawer(training, targets, chances, importance)
    if not start and _would_be_copied(training, motifs):
        # The filters start again once the motifs have a weight, and so learn what those leave.
        rates = np.full(_CALL, _HEAD_START, np.float32)
        ahead, _ = network.descend(parameters, state, fixed, draw(rng), rates, form=training.form)
        parameters = ahead._replace(filters=parameters.filters)
    for rates in (rate * np.cos(angles) ** 2).reshape(-1, _CALL):
        parameters, state = network.descend(
            parameters, state, fixed, draw(rng), rates, form=training.form
        )
    return jax.tree.map(np.asarray, parameters)


def _would_be_copied(training: Training, motifs: Sequence[Motif]) -> bool:
    """Whether a motif of bases marks most of a class. Noisy copies would blur variants' effects.

    Elsewhere, filters that compete with the motifs score better on held-out rows.
    """
    is_dominant = any(np.ptp(motif.shares) > 0.5 for motif in motifs)
    return training.has_filters and training.tiles.symbols == 4 and is_dominant


def terms(
    training: Training, motifs: Sequence[Motif], parameters: Parameters, column: int = 0
) -> dict[str, Any]:
    """The trained bank as fields of one label column's model."""
    truth = training.truths[column]
    (centre, spread), outputs = truth.units, slice(column, column + len(truth.targets))

    def fields(layer: Layer, number: int) -> dict[str, Any]:
        profile = _profile(training, layer, number)
        return {
            "weights": tuple((spread * layer.weights[number, outputs].astype(float)).tolist()),
            "bias": float(layer.biases[number] + profile.mean()),
            "profile": frozen(profile - profile.mean(), 3),
        }

    fitted = []
    for number, motif in enumerate(motifs):
        own = fields(parameters.motifs, number)
        factor = float(parameters.motifs.shapes[number, 0, 0])
        own["threshold"] = factor * motif.threshold + own["bias"]
        fitted.append(motif._replace(matrix=frozen(factor * np.array(motif.matrix)), **own))
    filters = [
        Filter(f"filter_{n + 1}", matrix=frozen(matrix, 4), **fields(parameters.filters, n))
        for n, matrix in enumerate(network.centred(parameters.filters.shapes))
    ]
    intercepts = tuple((centre + spread * parameters.intercepts[outputs].astype(float)).tolist())
    return {"motifs": tuple(fitted), "filters": tuple(filters), "intercepts": intercepts}


def _profile(training: Training, layer: Layer, number: int) -> np.ndarray:
    """[strands, knots]. Aligned rows have a knot at each position."""
    profile, length = layer.knots[number], training.form.length
    if training.is_placed:
        profile = scoring.knot_weights(np.arange(length), length, len(profile)) @ profile
    return network.on_strands((profile + layer.places[number])[None], training.form)[:, 0]


def _fixed(training: Training, motifs: Sequence[Motif], pull: float) -> Fixed:
    """Padded to a few sizes, which spares compilations."""
    strands, symbols = training.form.strands, training.tiles.symbols
    count = len(motifs) and max(4, 2 ** math.ceil(math.log2(len(motifs))))
    frame = 15 if all(len(motif.matrix) <= 15 for motif in motifs) else FRAME
    matrices = np.zeros((count, frame, symbols), np.float32)
    bounds = np.zeros((2, strands, count), np.int32)
    if motifs:
        bank = scoring.Bank.of(motifs, both_strands=strands == 2, frame=frame)
        matrices[: len(motifs)], bounds[..., : len(motifs)] = bank.matrices[0], bank.bounds
    return Fixed(matrices, bounds, np.float32(pull))


def _initial(
    rng: np.random.Generator,
    training: Training,
    targets: np.ndarray,
    chances: np.ndarray,
    motifs: Sequence[Motif],
    fixed: Fixed,
) -> Parameters:
    """Three filters in four start from a telling word, and the rest from noise alone."""
    corpus, symbols, strands = training.corpus, training.tiles.symbols, training.form.strands
    places = training.form.length if training.is_placed else 1

    def layer(shapes: np.ndarray, biases: np.ndarray) -> Layer:
        rest = (
            np.zeros((len(shapes), size)) for size in (training.form.knots, places, len(targets))
        )
        return Layer(shapes, biases, *rest)

    factors, biases = np.full((len(fixed.motifs), 1, 1), _FACTOR), np.zeros(len(fixed.motifs))
    biases[: len(motifs)] = [1 - _FACTOR * motif.threshold for motif in motifs]
    count, frame = (_LANES // strands, 15) if symbols == 4 else (_LANES // 2, 9)
    count = count if training.has_filters else 0
    filters = rng.normal(0, 0.2, (count, frame, symbols))
    seeds = words.leading(rng, corpus, targets, chances, count * 3 // 4, both_strands=strands == 2)
    for matrix, word in zip(filters, seeds, strict=False):
        matrix[(frame - len(word)) // 2 + np.arange(len(word)), word - 1] += 2
    bias = -math.log(strands * max(corpus.lengths @ chances, 1))
    layers = layer(factors, biases), layer(filters, np.full(count, bias))
    parameters = Parameters(*layers, np.zeros(len(targets)))
    return jax.tree.map(lambda array: array.astype(np.float32), parameters)


def _drawer(
    training: Training, targets: np.ndarray, chances: np.ndarray, importance: np.ndarray
) -> Callable[[np.random.Generator], Batch]:
    """Draws the batches of one call. Each is filled with rows until its tiles run out."""
    tiles, lengths = training.tiles, training.corpus.lengths
    sizes, running = np.bincount(tiles.rows), chances.cumsum()
    firsts, usual = sizes.cumsum() - sizes, sizes[lengths <= LONGEST_TRAINED]
    capacity = 2 ** math.ceil(math.log2(max(_BATCH / tiles.length, 3 * usual.max())))
    count = min(capacity, math.ceil(capacity / usual.mean() / 16) * 16)
    frames = sliding_window_view(tiles.tokens, tiles.length + 2 * MIDDLE)

    def draw(rng: np.random.Generator) -> Batch:
        drawn = np.searchsorted(running, running[-1] * rng.random((_CALL, count)), "right")
        ends = sizes[drawn].cumsum(1)
        owners = np.array([np.searchsorted(own, np.arange(capacity), "right") for own in ends])
        is_filled, owners = owners < count, owners.clip(max=count - 1)
        numbers = np.arange(capacity) - np.take_along_axis(ends - sizes[drawn], owners, 1)
        starts = tiles.starts[firsts[np.take_along_axis(drawn, owners, 1)] + numbers * is_filled]
        is_whole = ends <= capacity
        weights = (is_whole / is_whole.sum(1, keepdims=True))[..., None] * importance.T[drawn]
        return Batch(
            frames[starts - MIDDLE],
            (numbers * tiles.length).astype(np.int32),
            owners.astype(np.int32),
            lengths[drawn].astype(np.int32),
            targets.T[drawn].astype(np.float32),
            weights.astype(np.float32),
        )

    return draw
