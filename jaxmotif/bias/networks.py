"""The two maps from sequences to states. An EMPTY place is no input, and no step."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxmotif.data.synthetic import EMPTY


class FeedForward(NamedTuple):
    inputs: jax.Array  # [length, alphabet, hidden]
    biases: jax.Array  # [hidden]


class Recurrent(NamedTuple):
    inputs: jax.Array  # [alphabet, hidden]
    feedback: jax.Array  # [hidden, hidden], from a unit to a unit
    biases: jax.Array  # [hidden]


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


def feedforward_states(network: FeedForward, sequences: jax.Array) -> jax.Array:
    """Equations 5 and 9: σ(W·(φ(s₁)|…|φ(s_L)) + b). [rows, length] -> [rows, hidden]."""

    def add(total: jax.Array, symbols: jax.Array, weights: jax.Array) -> jax.Array:
        return total + jnp.where(symbols[:, None] == EMPTY, 0, embed(weights, symbols, 0))

    start = jnp.tile(network.biases, (len(sequences), 1))
    return jax.nn.sigmoid(scan_places(add, start, sequences, network.inputs))


def recurrent_states(
    network: Recurrent, sequences: jax.Array, *, first_symbol_last: bool = True
) -> jax.Array:
    """Equations 6 and 10: x ← σ(W·φ(s) + Ω·x + b), from x = 0. [rows, length] -> [rows, hidden].

    Args:
      first_symbol_last: read s_L first and s₁ last, as equation 6 nests them.
    """
    # A column a sequence: a CPU vectorises along the last axis, and `hidden` is short.
    drives, feedback = (network.inputs + network.biases).T, network.feedback.T

    def step(states: jax.Array, symbols: jax.Array) -> jax.Array:
        total = embed(drives, symbols, 1) + jnp.dot(feedback, states, precision="highest")
        return jnp.where(symbols == EMPTY, states, jax.nn.sigmoid(total))

    start = jnp.zeros((len(feedback), len(sequences)))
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

    filled = (sequences != EMPTY).any(0)
    return lax.scan(visit, start, (filled, sequences.T, *per_place), reverse=reverse)[0]


def embed(weights: jax.Array, symbols: jax.Array, axis: int) -> jax.Array:
    """The product of one-hot codes and weights, whose `axis` is the alphabet."""
    return jnp.take(weights, symbols, axis, mode="clip")


def uniform(key: jax.Array, rows: int, hidden: int) -> jax.Array:
    return jax.random.uniform(key, (rows, hidden), minval=-0.5, maxval=0.5)
