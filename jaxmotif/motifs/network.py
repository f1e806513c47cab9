"""The kernel of the bank: matrices, read out linearly, and their steps of Adam.

It computes what `model.scoring` does. A discovered motif keeps its matrix but for a factor, so
that its name stays true. The filters are free.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from jaxmotif.core import branches
from jaxmotif.core.arrays import Array
from jaxmotif.core.losses import Loss
from jaxmotif.model import scoring

_LEAST_FACTOR = 0.1  # A better site must score higher.
_NO_SITE = 200.0  # Taking this off a score is quicker than masking it.


class Layer(NamedTuple):
    """The parameters of the motifs, or of the filters."""

    shapes: Array  # the motifs' factors [terms, 1, 1], or the filters [terms, frame, symbols]
    biases: Array  # [terms]
    knots: Array  # [terms, knots] the smooth part of the profile
    places: Array  # [terms, tile length or 1] the part for exact positions
    weights: Array  # [terms, outputs]


class Parameters(NamedTuple):
    motifs: Layer
    filters: Layer
    intercepts: Array  # [outputs]


class Fixed(NamedTuple):
    """What training leaves as it is."""

    motifs: Array  # [motifs, frame, symbols] log-odds
    bounds: Array  # [2, strands, motifs] as in `scoring.Bank`
    pull: Array  # the strength of the penalties, which falls as the rows grow


class Batch(NamedTuple):
    """Whole rows, as tiles. A row that the batch's end cuts has weight 0."""

    tokens: Array  # [tiles, margin + length + margin]
    offsets: Array  # [tiles] the position of its first place
    owners: Array  # [tiles] rising; the number of its row in this batch
    lengths: Array  # [rows]
    targets: Array  # [rows, outputs]
    weights: Array  # [rows, outputs or 1]


class Form(NamedTuple):
    """What shapes the computation."""

    loss: Loss
    length: int  # of a tile
    strands: int
    knots: int


def start(parameters: Parameters) -> optax.OptState:
    return optax.scale_by_adam().init(parameters)


@functools.partial(jax.jit, static_argnames="form")
def descend(
    parameters: Parameters,
    state: optax.OptState,
    fixed: Fixed,
    batches: Batch,
    rates: Array,
    *,
    form: Form,
) -> tuple[Parameters, optax.OptState]:
    """An Adam step for each batch and rate."""

    def objective(parameters: Parameters, batch: Batch) -> jax.Array:
        losses = form.loss.value(batch.targets, _scores(parameters, fixed, batch, form))
        return jnp.sum(batch.weights * losses) + fixed.pull * _penalty(parameters)

    def step(
        carry: tuple[Parameters, optax.OptState], inputs: tuple[Batch, Array]
    ) -> tuple[Array, None]:
        (parameters, state), (batch, rate) = carry, inputs
        updates, state = optax.scale_by_adam().update(jax.grad(objective)(parameters, batch), state)
        parameters = optax.apply_updates(parameters, optax.tree.scale(-rate, updates))
        motifs = parameters.motifs._replace(shapes=parameters.motifs.shapes.clip(_LEAST_FACTOR))
        return (parameters._replace(motifs=motifs), state), None

    with jax.default_matmul_precision("highest"):  # Prediction, in NumPy, must agree.
        return jax.lax.scan(step, (parameters, state), (batches, rates))[0]


def centred(filters: Array) -> Array:
    """Log-odds against uniform symbols, so that an unknown symbol's 0 is neutral."""
    xp = filters.__array_namespace__()
    return filters - xp.log(xp.exp(filters).mean(-1, keepdims=True))


def on_strands(profiles: Array, form: Form) -> Array:
    """[strands, terms, places]. The other strand mirrors the given one, so both score alike."""
    return profiles.__array_namespace__().stack([profiles, profiles[:, ::-1]][: form.strands])


def _penalty(parameters: Parameters) -> jax.Array:
    """Lassos on the filters' whole columns and on exact positions, and ridges on the rest."""
    filters = parameters.filters
    total = 0.02 * jnp.sqrt(filters.shapes.var(-1) + 1e-4).sum() + 0.1 * jnp.sum(filters.weights**2)
    for layer in (parameters.motifs, filters):
        total += 0.01 * jnp.sqrt(layer.places**2 + 1e-4).sum()
        total += 0.01 * jnp.sum(jnp.diff(layer.knots) ** 2)
    return total


def _scores(parameters: Parameters, fixed: Fixed, batch: Batch, form: Form) -> jax.Array:
    """[rows, outputs]"""
    motifs, filters, intercepts = parameters
    scores = intercepts
    if len(filters.shapes):
        scores += _values(centred(filters.shapes), filters, None, batch, form) @ filters.weights
    if len(fixed.motifs):
        values = _values(motifs.shapes * fixed.motifs, motifs, fixed.bounds, batch, form)
        scores += values * fixed.motifs.any((1, 2)) @ motifs.weights
    return scores


def _values(
    matrices: Array, layer: Layer, bounds: Array | None, batch: Batch, form: Form
) -> jax.Array:
    """[rows, terms] log(1 + Σ eˢ). One product scores the letters and the smooth profile."""
    (count, frame, symbols), strands = matrices.shape, form.strands
    margin = (batch.tokens.shape[1] - form.length - frame + 1) // 2
    codes = batch.tokens[..., None] == jnp.arange(1, symbols + 1, dtype=batch.tokens.dtype)
    positions = batch.offsets[:, None] + jnp.arange(form.length)
    lengths = batch.lengths[batch.owners, None]
    inputs = [codes[:, margin + at : margin + at + form.length] for at in range(frame)]
    inputs.append(scoring.knot_weights(positions, lengths, form.knots))
    letters = scoring.on_strands(matrices, strands).reshape(strands, count, -1)
    knots = on_strands(layer.knots, form) + layer.biases[:, None]
    kernel = jnp.concat([letters, knots], axis=2).reshape(strands * count, -1)
    scores = jnp.concatenate(inputs, 2, jnp.float32) @ kernel.T
    places = on_strands(layer.places, form).reshape(strands * count, -1)
    # The product lays them out anew. A plain transpose would fuse with `exp` and triple its time.
    scores += jnp.eye(places.shape[1]) @ places.T
    is_site = (positions < lengths)[..., None]
    if bounds is not None:
        first, last = bounds.reshape(2, -1)
        is_site &= (first <= positions[..., None]) & (positions[..., None] <= last)
        scores = jnp.minimum(scores, scoring.MOST)  # A filter is too narrow to reach it.
    odds = jnp.exp(scores - _NO_SITE * ~is_site).sum(1)
    tiles = odds.reshape(-1, strands, count).sum(1)
    return jnp.log1p(_sums_by_owner(tiles, batch.owners, len(batch.weights)))


def _sums_by_owner(values: jax.Array, owners: jax.Array, count: int) -> jax.Array:
    """[count, motifs] for rising owners. Off the CPU, a scatter would add in no fixed order."""
    return branches.by_platform(
        cpu=lambda: jax.ops.segment_sum(values, owners, count, indices_are_sorted=True),
        accelerator=lambda: jax.nn.one_hot(owners, count, axis=0) @ values,
    )
