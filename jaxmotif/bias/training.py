"""Training the paper's networks, and the two that it points to: bidirectional and LSTM."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import lax

from jaxmotif.bias import networks
from jaxmotif.bias.generators import EMPTY
from jaxmotif.bias.networks import FeedForward, Recurrent
from jaxmotif.core.losses import LOSSES


class Bidirectional(NamedTuple):
    """Two recurrent networks, one for each direction, with their states side by side."""

    backward: Recurrent
    forward: Recurrent


class LSTM(NamedTuple):
    """Its last axes hold the input, forget and output gates, then the candidate."""

    inputs: jax.Array  # [alphabet, 4 × hidden]
    feedback: jax.Array  # [hidden, 4 × hidden]
    biases: jax.Array  # [4 × hidden]


Network = FeedForward | Recurrent | Bidirectional | LSTM


class Classifier(NamedTuple):
    network: Network
    read_out: jax.Array  # [states + 1]

    def scores(self, states: jax.Array) -> jax.Array:
        return jnp.dot(states, self.read_out[1:], precision="highest") + self.read_out[0]


def random_lstm(key: jax.Array, *, alphabet_size: int, hidden: int) -> LSTM:
    """Uniform like the others, with the usual 1 added to the forget gate's bias."""
    weights = networks.uniform(key, 1 + hidden + alphabet_size, 4 * hidden)
    biases = weights[0].at[hidden : 2 * hidden].add(1)
    return LSTM(weights[1 + hidden :], weights[1 : 1 + hidden], biases)


def states(network: Network, sequences: jax.Array) -> jax.Array:
    """[rows, states]. One-way networks read s₁ last, as in the bias study."""
    if isinstance(network, FeedForward):
        return networks.feedforward_states(network, sequences)
    if isinstance(network, Recurrent):
        return networks.recurrent_states(network, sequences)
    if isinstance(network, Bidirectional):
        forward = networks.recurrent_states(network.forward, sequences, first_symbol_last=False)
        return jnp.hstack([states(network.backward, sequences), forward])
    return _lstm_states(network, sequences)


def train(
    network: Network,
    sequences: jax.Array,
    labels: jax.Array,
    observe: Callable[[Classifier], Any],
    *,
    rounds: int,
    steps: int,
    learning_rate: float,
) -> Any:
    """Full-batch Adam on the logistic loss. Observes at the start and after each round of steps."""
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(learning_rate))

    def objective(classifier: Classifier) -> jax.Array:
        scores = classifier.scores(states(classifier.network, sequences))
        return LOSSES["logistic"].value(2.0 * labels - 1, scores).mean()

    def step(_: jax.Array, carry: Any) -> Any:
        updates, state = optimizer.update(jax.grad(objective)(carry[0]), carry[1])
        return optax.apply_updates(carry[0], updates), state

    def advance(carry: Any, count: jax.Array) -> tuple[Any, Any]:
        carry = lax.fori_loop(0, count, step, carry)
        return carry, observe(carry[0])

    width = jax.eval_shape(states, network, sequences).shape[1]
    start = Classifier(network, jnp.zeros(width + 1))
    return lax.scan(advance, (start, optimizer.init(start)), jnp.array([0] + [steps] * rounds))[1]


def fit_read_out(network: Network, sequences: jax.Array, labels: jax.Array) -> Classifier:
    """A least-squares read-out of the untrained states, with a slight ridge."""
    found = states(network, sequences)
    mean, targets = found.mean(0), 2.0 * labels - 1
    gram = jnp.dot((found - mean).T, found - mean, precision="highest")
    ridge = 1e-5 * jnp.trace(gram) * jnp.eye(len(gram))
    weights = jnp.linalg.solve(gram + ridge, jnp.dot(targets, found - mean, precision="highest"))
    return Classifier(network, jnp.append(targets.mean() - jnp.sum(mean * weights), weights))


def _lstm_states(network: LSTM, sequences: jax.Array) -> jax.Array:
    drives, feedback = (network.inputs + network.biases).T, network.feedback.T

    def step(carry: jax.Array, symbols: jax.Array) -> jax.Array:
        output, cell = carry
        total = networks.embed(drives, symbols, 1) + jnp.dot(feedback, output, precision="highest")
        admit, keep, show, candidate = jnp.split(total, 4)
        cell = jax.nn.sigmoid(keep) * cell + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
        return jnp.where(
            symbols == EMPTY, carry, jnp.stack([jax.nn.sigmoid(show) * jnp.tanh(cell), cell])
        )

    start = jnp.zeros((2, len(network.feedback), len(sequences)))
    return networks.scan_places(step, start, sequences, reverse=True)[0].T
