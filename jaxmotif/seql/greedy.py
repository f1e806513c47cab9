"""SEQL's Algorithm 1: scan, take the best coordinate, search along it, update."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxmotif.losses import Array, Loss
from jaxmotif.seql import scan
from jaxmotif.seql.columns import as_table
from jaxmotif.seql.descent import Point
from jaxmotif.seql.loops import pad
from jaxmotif.seql.matrix import Matrix
from jaxmotif.seql.objective import TOLERANCE, Problem, derivatives, newton_weight, violations
from jaxmotif.seql.part import row_capacity
from jaxmotif.seql.solution import Solution
from jaxmotif.seql.space import Asking, Query, Space

MAX_STEPS = 5000
_BLOCK = 4096  # nodes or events read at a time, so that a step costs only what it needs
_LINE_STEPS = 40
_BURST = 100  # steps between checks, which renew the float32 scores and let Ctrl-C through


class State(NamedTuple):
    weights: Array  # [nodes]
    intercept: Array
    scores: Array  # [rows]
    frontier: Array  # every weight from this node on is zero


class Pick(NamedTuple):
    node: jax.Array
    violation: jax.Array  # the largest of all, before the step


def init(table: scan.Table, intercept: jax.typing.ArrayLike) -> State:
    start = jnp.asarray(intercept, jnp.float32)
    scores = jnp.full(len(table.row_scales), start)
    return State(jnp.zeros(len(table.begins), jnp.float32), start, scores, jnp.int32(0))


@functools.partial(jax.jit, static_argnames="loss")
def step(table: scan.Table, problem: Problem, state: State, *, loss: Loss) -> tuple[State, Pick]:
    """Minimises the objective along the coordinate that violates optimality most.

    The column is centred, and the intercept follows: frequent patterns would otherwise spend
    most steps undoing each other's effect on the mean score.
    """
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


def solve(
    space: Space, problem: Problem, loss: Loss, start: Solution, *, max_steps: int = MAX_STEPS
) -> Asking[Solution]:
    """Takes up to `max_steps` steps from `start`, in short runs with an exact check between."""
    capacity = row_capacity(space.rows)
    padded = Problem(
        *(pad(array, capacity, np.float32) for array in problem[:2]),
        *np.array(problem[2:], np.float32),
    )
    current, matrix = start._replace(steps=0), Matrix.of(start.columns, space.rows)
    while True:
        residuals, _ = derivatives(problem, loss, current.point.scores)
        found = yield Query(residuals, problem.l1, 1, current.columns)
        gradients = matrix.sums(residuals, len(current.columns))
        inside = violations(gradients, current.point.weights, problem.l1, problem.l2)
        violation = max(inside.max(initial=0), found.largest - problem.l1, abs(residuals.sum()))
        if violation <= TOLERANCE * problem.l1 or current.steps == max_steps:
            return current._replace(violation=float(violation))
        if space.table is not None:
            table, nodes, burst = space.table, [column.node for column in current.columns], _BURST
        else:  # The best coordinate is one in use, or the one just found.
            listed = current.columns + found.columns
            table, nodes, burst = (
                as_table(listed, *space.row_fields),
                list(range(len(current.columns))),
                1,
            )
        weights = np.zeros(len(table.begins), np.float32)
        weights[nodes] = current.point.weights
        scores = pad(current.point.scores, capacity, np.float32)
        frontier = np.int32(max(nodes, default=-1) + 1)
        state = State(weights, np.float32(current.point.intercept), scores, frontier)
        state, taken, _ = run(
            table, padded, state, min(burst, max_steps - current.steps), loss=loss
        )
        used = np.flatnonzero(np.asarray(state.weights) != 0)
        columns = space.node_columns(used) if table is space.table else [listed[j] for j in used]
        beta, intercept = np.asarray(state.weights)[used].astype(float), float(state.intercept)
        matrix = Matrix.of(columns, space.rows)
        point = Point(beta, intercept, matrix.times(beta, space.rows) + intercept)
        current = Solution(columns, point, current.steps + int(taken), np.nan)


def _worst_violator(
    table: scan.Table, problem: Problem, state: State, residuals: jax.Array
) -> Pick:
    """Reads the nodes in blocks, until those left are too rare to beat the best so far."""
    sums = scan.scan(table, residuals)
    largest = abs(residuals * table.row_scales).max()
    nodes = len(table.begins)
    size = min(_BLOCK, nodes)

    def read_block(carry: tuple[jax.Array, Pick]) -> tuple[jax.Array, Pick]:
        first, best = jnp.minimum(carry[0], nodes - size), carry[1]
        begins, ends, scales, weights = (
            lax.dynamic_slice_in_dim(array, first, size)
            for array in (table.begins, table.ends, table.scales, state.weights)
        )
        gradients = sums(begins, ends) * scales
        violated = violations(gradients, weights, problem.l1, problem.l2)
        node = jnp.where(violated.max() > best.violation, first + violated.argmax(), best.node)
        return first + size, Pick(
            node.astype(jnp.int32), jnp.maximum(violated.max(), best.violation)
        )

    def promising(carry: tuple[jax.Array, Pick]) -> jax.Array:
        first, best = carry
        could_win = table.reaches[first] * largest - problem.l1 > best.violation
        return (first < nodes) & (could_win | (first < state.frontier))

    return lax.while_loop(promising, read_block, (jnp.int32(0), Pick(jnp.int32(0), 0 * largest)))[1]


def _column(table: scan.Table, node: jax.Array) -> jax.Array:
    """[rows] the node's feature values."""
    size = min(_BLOCK, len(table.events))

    def add_block(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        done, counts = carry
        first = jnp.minimum(done, len(table.events) - size)
        events, places = (
            lax.dynamic_slice_in_dim(table.events, first, size),
            first + jnp.arange(size),
        )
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
    """The best weight for one direction: Newton steps, bisecting where they leave the bracket."""
    l1, l2 = (problem.l1, problem.l2) if penalised else (0.0, 0.0)
    stride = 1 / jnp.maximum(abs(direction).max(), 1e-30)

    def improve(carry: Any) -> Any:
        tries, weight, low, high, _ = carry
        residuals, curvatures = derivatives(problem, loss, scores + (weight - start) * direction)
        gradient = jnp.sum(residuals * direction)
        # Where the loss is flat, the floor keeps a step from flinging the scores far away.
        floor = abs(gradient) / (8 * stride * (1 + abs(problem.targets).max()))
        curvature = jnp.maximum(jnp.sum(curvatures * direction**2), floor)
        proposal = newton_weight(gradient, curvature, weight, l1, l2)
        noise = 1e-6 * jnp.sum(abs(residuals * direction))
        done = violations(gradient, weight, l1, l2) <= TOLERANCE / 20 * problem.l1 + noise
        done |= proposal == weight
        low, high = (
            jnp.where(proposal > weight, weight, low),
            jnp.where(proposal < weight, weight, high),
        )
        proposal = jnp.where((low < proposal) & (proposal < high), proposal, (low + high) / 2)
        return tries + 1, jnp.where(done, weight, proposal), low, high, done

    unbounded = jnp.full_like(start, jnp.inf)
    first = (jnp.int32(0), start, -unbounded, unbounded, jnp.bool(False))
    return lax.while_loop(lambda carry: ~carry[4] & (carry[0] < _LINE_STEPS), improve, first)[1]
