"""Maps from sequences to states. An EMPTY place is no input, and no step."""

from collections.abc import Callable
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax import lax

from jaxmotif.bias.generators import EMPTY
from jaxmotif.core import branches

Activation = Callable[[jax.Array], jax.Array]
ACTIVATIONS: dict[str, Activation] = {
    "sigmoid": jax.nn.sigmoid,
    "tanh": jnp.tanh,
    "relu": jax.nn.relu,
}


class FeedForward(NamedTuple):
    inputs: jax.Array  # [length, alphabet, hidden]
    biases: jax.Array  # [hidden]


class Recurrent(NamedTuple):
    inputs: jax.Array  # [alphabet, hidden]
    feedback: jax.Array  # [hidden, hidden], from a unit to a unit
    biases: jax.Array  # [hidden]


class GRU(NamedTuple):
    """Its last axes hold the reset and update gates, then the candidate."""

    inputs: jax.Array  # [alphabet, 3 × hidden]
    feedback: jax.Array  # [hidden, 3 × hidden]
    biases: jax.Array  # [3 × hidden]


def random_feedforward(
    key: jax.Array, *, length: int, alphabet_size: int, hidden: int
) -> FeedForward:
    """Weights and biases uniform in [−0.5, 0.5]."""
    weights = uniform(key, length * alphabet_size + 1, hidden)
    return FeedForward(weights[1:].reshape(length, alphabet_size, hidden), weights[0])


def random_recurrent(key: jax.Array, *, alphabet_size: int, hidden: int) -> Recurrent:
    """Weights and biases uniform in [−0.5, 0.5]."""
    weights = uniform(key, 1 + hidden + alphabet_size, hidden)
    return Recurrent(weights[1 + hidden :], weights[1 : 1 + hidden], weights[0])


def random_gru(key: jax.Array, *, alphabet_size: int, hidden: int) -> GRU:
    """Weights and biases uniform in [−0.5, 0.5]."""
    weights = uniform(key, 1 + hidden + alphabet_size, 3 * hidden)
    return GRU(weights[1 + hidden :], weights[1 : 1 + hidden], weights[0])


def feedforward_states(
    network: FeedForward, sequences: jax.Array, *, activation: Activation = jax.nn.sigmoid
) -> jax.Array:
    """Equations 5 and 9: σ(W·(φ(s₁)|…|φ(s_L)) + b). [rows, length] -> [rows, hidden]."""

    def add(total: jax.Array, symbols: jax.Array, weights: jax.Array) -> jax.Array:
        return total + jnp.where(symbols[:, None] == EMPTY, 0, embed(weights, symbols, 0))

    chex.assert_shape(sequences, (None, len(network.inputs)))
    start = jnp.tile(network.biases, (len(sequences), 1))
    return activation(scan_places(add, start, sequences, network.inputs))


def recurrent_states(
    network: Recurrent,
    sequences: jax.Array,
    *,
    first_symbol_last: bool = True,
    activation: Activation = jax.nn.sigmoid,
) -> jax.Array:
    """Equations 6 and 10: x ← σ(W·φ(s) + Ω·x + b), from x = 0. [rows, length] -> [rows, hidden].

    Args:
      first_symbol_last: read s_L first and s₁ last, as equation 6 nests them.
    """
    # A column a sequence: a CPU vectorises along the last axis, and `hidden` is short.
    drives, feedback = (network.inputs + network.biases).T, network.feedback.T

    def step(states: jax.Array, symbols: jax.Array) -> jax.Array:
        total = embed(drives, symbols, 1) + jnp.dot(feedback, states, precision="highest")
        return jnp.where(symbols == EMPTY, states, activation(total))

    start = jnp.zeros((len(feedback), len(sequences)))
    return scan_places(step, start, sequences, reverse=first_symbol_last).T


def gru_states(
    network: GRU,
    sequences: jax.Array,
    *,
    first_symbol_last: bool = True,
    activation: Activation = jnp.tanh,
) -> jax.Array:
    """x ← z·x + (1 − z)·activation(W·φ(s) + b + r·Ω·x), with sigmoid gates r and z, from x = 0."""
    drives, feedback = (network.inputs + network.biases).T, network.feedback.T

    def step(states: jax.Array, symbols: jax.Array) -> jax.Array:
        given = jnp.split(embed(drives, symbols, 1), 3)
        recalled = jnp.split(jnp.dot(feedback, states, precision="highest"), 3)
        reset, keep = (jax.nn.sigmoid(given[gate] + recalled[gate]) for gate in range(2))
        new = keep * states + (1 - keep) * activation(given[2] + reset * recalled[2])
        return jnp.where(symbols == EMPTY, states, new)

    start = jnp.zeros((len(network.feedback), len(sequences)))
    return scan_places(step, start, sequences, reverse=first_symbol_last).T


def scan_places(
    step: Callable[..., jax.Array],
    start: jax.Array,
    sequences: jax.Array,
    *per_place: jax.Array,
    reverse: bool = False,
) -> jax.Array:
    """`lax.scan` along the sequences, which skips the places that are padding in every row."""

    def visit(carry: jax.Array, inputs: tuple[jax.Array, ...]) -> tuple[jax.Array, None]:
        return lax.cond(inputs[0], lambda: step(carry, *inputs[1:]), lambda: carry), None

    chex.assert_rank(sequences, 2)
    filled = branches.in_any_lane((sequences != EMPTY).any(0))
    return lax.scan(visit, start, (filled, sequences.T, *per_place), reverse=reverse)[0]


def embed(weights: jax.Array, symbols: jax.Array, axis: int) -> jax.Array:
    """The product of one-hot codes and weights, whose `axis` is the alphabet.

    A gather is quicker on a CPU, but elsewhere its gradient would add in no fixed order.
    """

    def by_product() -> jax.Array:
        codes = jax.nn.one_hot(symbols.clip(0), weights.shape[axis], axis=1 - axis)
        return jnp.dot(*((weights, codes) if axis else (codes, weights)), precision="highest")

    return branches.by_platform(
        cpu=lambda: jnp.take(weights, symbols, axis, mode="clip"), accelerator=by_product
    )


def uniform(key: jax.Array, rows: int, hidden: int) -> jax.Array:
    return jax.random.uniform(key, (rows, hidden), minval=-0.5, maxval=0.5)
