"""SEQL's Algorithm 1: scan, take the best coordinate, search along it, update."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxmotif.core.arrays import Array
from jaxmotif.core.losses import Loss
from jaxmotif.seql.kernels import scan
from jaxmotif.seql.kernels.objective import (
    TOLERANCE,
    Problem,
    derivatives,
    newton_weight,
    violations,
)

_BLOCK = 4096  # events read at a time, so that a step costs only what it needs
_FIRST_REACH = 8  # the most that a score moves in the first try
_LINE_STEPS = 40


class State(NamedTuple):
    weights: Array  # [nodes]
    intercept: Array
    scores: Array  # [rows]
    frontier: Array  # every weight from this node on is zero


class Pick(NamedTuple):
    node: jax.Array
    violation: jax.Array  # the largest of all, before the step


class _Search(NamedTuple):
    """Along one line. The best weight lies between `low` and `high`."""

    weight: jax.Array
    low: jax.Array
    high: jax.Array
    move: jax.Array  # the size of the last one
    tries: jax.Array
    done: jax.Array


def init(table: scan.Table, intercept: jax.typing.ArrayLike) -> State:
    start = jnp.asarray(intercept, jnp.float32)
    scores = jnp.full(len(table.row_scales), start)
    return State(jnp.zeros(len(table.begins), jnp.float32), start, scores, jnp.int32(0))


def best_constant(problem: Problem, loss: Loss) -> jax.Array:
    zeros = jnp.zeros_like(problem.targets)
    return _line_search(problem, loss, zeros, zeros + 1, zeros[0], penalised=False)


@functools.partial(jax.jit, static_argnames="loss")
def step(table: scan.Table, problem: Problem, state: State, *, loss: Loss) -> tuple[State, Pick]:
    """Minimises the objective along the coordinate that violates optimality most.

    The column is centred, and the intercept follows: frequent patterns would otherwise spend
    most steps undoing each other's effect on the mean score.
    """
    import chex  # It would add 5% to the time of a small default fit.

    chex.assert_equal_shape([problem.targets, problem.row_weights, state.scores, table.row_scales])
    chex.assert_equal_shape([state.weights, table.begins, table.ends, table.scales, table.reaches])
    chex.assert_rank([problem.l1, problem.l2, state.intercept], 0)
    residuals, curvatures = derivatives(problem, loss, state.scores)
    pick = _worst_violator(table, problem, state, residuals)
    column = _column(table, pick.node)
    mean = jnp.sum(curvatures * column) / jnp.maximum(curvatures.sum(), 1e-30)
    old = state.weights[pick.node]
    new = _line_search(problem, loss, state.scores, column - mean, old, penalised=True)
    scores = state.scores + (new - old) * (column - mean)
    shift = _line_search(problem, loss, scores, jnp.ones_like(scores), 0 * old, penalised=False)
    intercept = state.intercept - (new - old) * mean + shift
    frontier = jnp.maximum(state.frontier, pick.node + 1)
    return State(state.weights.at[pick.node].set(new), intercept, scores + shift, frontier), pick


@functools.partial(jax.jit, static_argnames="loss")
def run(
    table: scan.Table, problem: Problem, state: State, max_steps: jax.Array, *, loss: Loss
) -> tuple[State, jax.Array, jax.Array]:
    """Steps until the optimum or `max_steps`. Returns the state, steps and last violation."""

    def advance(carry: tuple[State, jax.Array, jax.Array]) -> tuple[State, jax.Array, jax.Array]:
        state, pick = step(table, problem, carry[0], loss=loss)
        return state, carry[1] + 1, pick.violation

    def unfinished(carry: tuple[State, jax.Array, jax.Array]) -> jax.Array:
        return (carry[1] < max_steps) & (carry[2] > TOLERANCE / 2 * problem.l1)

    return lax.while_loop(unfinished, advance, (state, jnp.int32(0), jnp.float32(jnp.inf)))


def _worst_violator(
    table: scan.Table, problem: Problem, state: State, residuals: jax.Array
) -> Pick:
    """Reads the nodes in blocks, until those left are too rare to beat the best so far."""
    sums = scan.scan(table, residuals)
    largest = abs(residuals * table.row_scales).max()

    def read(first: jax.Array, block: scan.Block, best: Pick) -> Pick:
        gradients = sums(block(table.begins), block(table.ends)) * block(table.scales)
        violated = violations(gradients, block(state.weights), problem.l1, problem.l2)
        node = jnp.where(violated.max() > best.violation, first + violated.argmax(), best.node)
        return Pick(node.astype(jnp.int32), jnp.maximum(violated.max(), best.violation))

    def is_promising(first: jax.Array, best: Pick) -> jax.Array:
        could_win = table.reaches[first] * largest - problem.l1 > best.violation
        return could_win | (first < state.frontier)

    return scan.over_nodes(table, read, is_promising, Pick(jnp.int32(0), 0 * largest))


def _column(table: scan.Table, node: jax.Array) -> jax.Array:
    """[rows] the node's feature values."""
    size = min(_BLOCK, len(table.events))

    def add_block(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        done, counts = carry
        first = jnp.minimum(done, len(table.events) - size)
        events = lax.dynamic_slice_in_dim(table.events, first, size)
        places = first + jnp.arange(size)
        inside = (places >= done) & (places < table.ends[node])
        return done + size, counts.at[events >> 1].add(inside * (1 - 2 * (events & 1)))

    start = (table.begins[node], jnp.zeros(len(table.row_scales), jnp.int32))
    _, counts = lax.while_loop(lambda carry: carry[0] < table.ends[node], add_block, start)
    return counts * table.row_scales * table.scales[node]


def _line_search(
    problem: Problem,
    loss: Loss,
    scores: jax.Array,
    direction: jax.Array,
    start: jax.Array,
    *,
    penalised: bool,
) -> jax.Array:
    """The best weight for one direction: Newton steps, or bisection where they stray or crawl."""
    l1, l2 = (problem.l1, problem.l2) if penalised else (0.0, 0.0)
    stride = 1 / jnp.maximum(abs(direction).max(), 1e-30)

    def improve(search: _Search) -> _Search:
        weight = search.weight
        residuals, curvatures = derivatives(problem, loss, scores + (weight - start) * direction)
        gradient = jnp.sum(residuals * direction)
        # Where the loss is flat, a reach that grows with each try keeps the scores from flying off.
        reach = _FIRST_REACH * stride * 4.0**search.tries
        curvature = jnp.maximum(jnp.sum(curvatures * direction**2), abs(gradient) / reach)
        proposal = newton_weight(gradient, curvature, weight, l1, l2)
        noise = 1e-6 * jnp.sum(abs(residuals * direction))
        done = violations(gradient, weight, l1, l2) <= TOLERANCE / 20 * problem.l1 + noise
        done |= proposal == weight
        low = jnp.where(proposal > weight, weight, search.low)
        high = jnp.where(proposal < weight, weight, search.high)
        crawls = (abs(proposal - weight) > search.move / 2) & jnp.isfinite(high - low)
        is_good = (low < proposal) & (proposal < high) & ((proposal == 0) | ~crawls)
        chosen = jnp.where(done, weight, jnp.where(is_good, proposal, (low + high) / 2))
        return _Search(chosen, low, high, abs(chosen - weight), search.tries + 1, done)

    unbounded = jnp.full_like(start, jnp.inf)
    first = _Search(start, -unbounded, unbounded, unbounded, jnp.int32(0), jnp.bool(False))
    return lax.while_loop(lambda s: ~s.done & (s.tries < _LINE_STEPS), improve, first).weight
