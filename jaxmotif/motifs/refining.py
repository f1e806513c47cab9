"""Gradient descent on weight matrices, through a linear read-out of their values."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from jaxmotif.data.alphabets import Corpus
from jaxmotif.losses import Array, Loss
from jaxmotif.motifs import scoring

STEPS = 50  # of one call, so that every stage shares one compilation
_TILE = 8  # Each sequence fills whole tiles of sites.
_BATCH_TILES = 1024
_DECAY = 2e-4


class Parameters(NamedTuple):
    logits: Array  # [motifs, frame, symbols]
    biases: Array  # [motifs]
    weights: Array  # [motifs, outputs]
    intercepts: Array  # [outputs]


class Batch(NamedTuple):
    """Sequences side by side. Those that the batch's edges cut have weight 0."""

    tokens: Array  # [sites + frame − 1]
    inside: Array  # [sites] whether the site belongs to a sequence
    owners: Array  # [tiles] the number, in this batch, of each tile's sequence
    targets: Array  # [sequences, outputs]
    weights: Array  # [sequences]


def as_bank(parameters: Parameters, kept: Array) -> scoring.Bank:
    """Log-odds against uniform symbols in the kept columns [motifs, frame], and 0 in the others."""
    xp = parameters.logits.__array_namespace__()
    odds = parameters.logits - xp.log(xp.exp(parameters.logits).mean(-1, keepdims=True))
    return scoring.Bank(odds * kept[..., None], parameters.biases)


def draw_batches(
    rng: np.random.Generator, corpus: Corpus, targets: np.ndarray, chances: np.ndarray, frame: int
) -> Batch:
    """STEPS batches of rows drawn with these chances, for targets [outputs, rows]."""
    half = frame // 2
    sizes = -(-(corpus.lengths + half) // _TILE)
    tiles = _BATCH_TILES * int(np.ceil(8 * sizes.max() / _BATCH_TILES))
    drawn = rng.choice(len(sizes), int(1.1 * STEPS * tiles / (sizes @ chances)) + 100, p=chances)
    drawn = np.resize(drawn, len(drawn) * (1 + STEPS * tiles // sizes[drawn].sum()))
    slots = sizes[drawn] * _TILE
    tokens = scoring.spaced(corpus, drawn, slots, half)
    windows = np.lib.stride_tricks.sliding_window_view(tokens, tiles * _TILE + 2 * half)
    parts = np.column_stack([corpus.lengths[drawn], slots - corpus.lengths[drawn]]).ravel()
    inside = np.repeat(np.resize([True, False], len(parts)), parts)
    owners = np.repeat(np.arange(len(drawn)), sizes[drawn])[: STEPS * tiles].reshape(STEPS, tiles)
    numbers = owners[:, :1] + np.arange(tiles // -(-half // _TILE) + 1)
    whole = (numbers > owners[:, :1]) & (numbers < owners[:, -1:])
    return Batch(
        windows[:: tiles * _TILE][:STEPS],
        inside[: STEPS * tiles * _TILE].reshape(STEPS, -1),
        (owners - owners[:, :1]).astype(np.int32),
        targets.T[drawn.take(numbers, mode="clip")].astype(np.float32),
        (whole / whole.sum(1, keepdims=True)).astype(np.float32),
    )


def start(parameters: Parameters) -> optax.OptState:
    return optax.scale_by_adam().init(parameters)


@functools.partial(jax.jit, static_argnames=("loss", "both_strands"))
def descend(
    parameters: Parameters,
    state: optax.OptState,
    kept: Array,
    batches: Batch,
    rates: Array,
    sparsity: Array,
    *,
    loss: Loss,
    both_strands: bool,
) -> tuple[Parameters, optax.OptState]:
    """An Adam step for each batch and rate. A motif with no kept column has no effect."""

    def objective(parameters: Parameters, batch: Batch) -> jax.Array:
        scores = scoring.site_scores(
            as_bank(parameters, kept), batch.tokens, both_strands=both_strands
        )
        odds = (jnp.exp(scores) * batch.inside).sum(0)
        tiles = odds.reshape(len(kept), -1, _TILE).sum(-1)
        totals = jax.ops.segment_sum(
            tiles.T, batch.owners, len(batch.weights), indices_are_sorted=True
        )
        predicted = (jnp.log1p(totals) * kept.any(1)) @ parameters.weights + parameters.intercepts
        fit = batch.weights @ loss.value(batch.targets, predicted).sum(1)
        spreads = jnp.sqrt(parameters.logits.var(-1) + 1e-4)  # A lasso on whole columns.
        return fit + sparsity * spreads.sum() + _DECAY * jnp.sum(parameters.weights**2)

    def step(
        carry: tuple[Parameters, optax.OptState], inputs: tuple[Batch, Array]
    ) -> tuple[Array, None]:
        (parameters, state), (batch, rate) = carry, inputs
        updates, state = optax.scale_by_adam().update(jax.grad(objective)(parameters, batch), state)
        return (optax.apply_updates(parameters, optax.tree.scale(-rate, updates)), state), None

    with jax.default_matmul_precision("highest"):  # Prediction, in NumPy, must agree.
        return jax.lax.scan(step, (parameters, state), (batches, rates))[0]
