"""SEQL as pure functions of pytrees. Padding and the coding of labels happen inside."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxmotif.core import losses
from jaxmotif.core.arrays import Array
from jaxmotif.core.labels import Label, Labels
from jaxmotif.core.settings import positive
from jaxmotif.data import containers
from jaxmotif.data import labels as labelling
from jaxmotif.errors import InputError
from jaxmotif.model.fitted import Model
from jaxmotif.seql.indexing import Index
from jaxmotif.seql.kernels import greedy, objective
from jaxmotif.seql.solve import terms
from jaxmotif.seql.solve.newton import Point
from jaxmotif.seql.solve.solution import Solution

_LOSS_NAMES = (*losses.LOSSES, losses.CUSTOM)
_GivenLoss = str | losses.Function | None


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Problem:
    """Σᵢ wᵢ·loss(yᵢ, b + βᵀxᵢ) + penalty·(l1_ratio·‖β‖₁ + (1 − l1_ratio)/2·‖β‖²)"""

    labels: Array  # [rows] as given if they are numbers; else 0, or 1 for the positive class
    sample_weight: Array  # [rows]
    penalty: Array
    l1_ratio: Array
    # Where the labels were not traced: their two classes, or () for measurements.
    classes: tuple[Label, ...] | None = dataclasses.field(metadata={"static": True})


class State(NamedTuple):
    weights: Array  # [nodes] β: one for each column of the index, then zeros
    intercept: Array
    scores: Array  # [rows] of all rows, those of weight 0 too
    frontier: Array  # every weight from this node on is zero
    loss: Array  # the number of the last loss used, for `to_model`


class Info(NamedTuple):
    """How a step or a run ended."""

    steps: Array
    violation: Array  # of optimality, the largest before the last step
    converged: Array  # whether that was within 1% of penalty × l1_ratio
    objective: Array


def problem(
    index: Index,
    labels: Array,
    penalty: Array = 4.0,
    l1_ratio: Array = 1.0,
    sample_weight: Array | None = None,
) -> Problem:
    """One objective over the index. Any argument but the index may be traced.

    Args:
      labels: [rows] two classes, in any spelling, or measurements.
      sample_weight: [rows]. Rows of weight 0 are held out, and still get scores.
    """
    for name, value, rule in [
        ("penalty", penalty, positive()),
        ("l1_ratio", l1_ratio, positive(1)),
    ]:
        if not _is_traced(value) and (np.ndim(value) or not rule.accepts(np.asarray(value).item())):
            raise InputError(f"{name} must be {rule.expected}; for several, use jax.vmap")
    values, classes = (labels, None) if _is_traced(labels) else _read_labels(labels)
    if sample_weight is None:
        sample_weight = np.ones(index.rows)
    elif not _is_traced(sample_weight):
        sample_weight = labelling.checked_weights(_listed(sample_weight, "weight"))
    for role, array in [("labels", values), ("weights", sample_weight)]:
        if jnp.shape(array) != (index.rows,):
            raise InputError(f"there are {jnp.size(array)} {role} for {index.rows} sequences")
    single = functools.partial(jnp.asarray, dtype=jnp.float32)
    return Problem(
        single(values), single(sample_weight), single(penalty), single(l1_ratio), classes
    )


@jax.enable_x64(False)  # The kernels are written for 32 bits.
def init(index: Index, problem: Problem, *, loss: _GivenLoss = None) -> State:
    """The best model with no pattern.

    Args:
      loss: a name, or a function of (target, score). Such a function gets two classes as ±1.
        The default is squared for labels that are known to be measurements, and else logistic.
    """
    return _init(index.table, problem, loss=_chosen(problem, loss))


def step(
    index: Index, problem: Problem, state: State, *, loss: _GivenLoss = None
) -> tuple[State, Info]:
    """Scans all patterns, and minimises along the one that violates optimality most."""
    return run(index, problem, state, max_steps=1, loss=loss)


@jax.enable_x64(False)
def run(
    index: Index, problem: Problem, state: State, max_steps: Array = 300, *, loss: _GivenLoss = None
) -> tuple[State, Info]:
    """Steps until the optimum, or `max_steps` times."""
    chosen = _chosen(problem, loss)
    if loss is None and not _is_traced(state.loss) and _LOSS_NAMES[state.loss] != chosen.name:
        raise InputError(f"this state has the {_LOSS_NAMES[state.loss]} loss; pass loss= here too")
    return _run(index.table, problem, state, jnp.int32(max_steps), loss=chosen)


def to_model(index: Index, problem: Problem, state: State) -> Model:
    """An ordinary model. Of results under vmap, first take one lane with `jax.tree.map`."""
    if np.ndim(state.intercept) or np.ndim(problem.labels) > 1:
        raise InputError("to_model takes one run; pick it with jax.tree.map(lambda x: x[i], state)")
    problem, state = jax.device_get((problem, state))
    name, labels = _LOSS_NAMES[state.loss], np.asarray(problem.labels, float)
    if not np.isfinite(state.intercept):
        raise InputError(f"the {name} loss is not finite for these labels; name another with loss=")
    classes = problem.classes
    if classes is None:
        classes = _read_labels([int(y) if y.is_integer() else y for y in labels.tolist()])[1]
    truth = Labels((), labels)
    if classes and name not in losses.FOR_NUMBERS:
        truth = Labels(classes, (labels == labels.max()).astype(int))
    used = np.flatnonzero(state.weights)
    point = Point(state.weights[used].astype(float), float(state.intercept), state.scores)
    solved = Solution(index.text.columns(used), point, 0, np.nan)
    text, alphabet = index.text, index.text.options.alphabet
    patterns = tuple(terms.ranked(text.space, [solved], truth, alphabet))
    settings = {
        "loss": name,
        "penalty": float(problem.penalty),
        "l1_ratio": float(problem.l1_ratio),
    }
    training = terms.data_record(text.corpus, truth) | {"options": vars(text.options) | settings}
    training |= {"held_out": None, "folds": [], "curves": [], "path": []}
    training |= {"found_nothing": not patterns, "shuffled_negatives": False}
    return Model(
        alphabet,
        text.options.values,
        name,
        truth.classes,
        (point.intercept,),
        patterns,
        training=training,
        reading=text.reading,
    )


def _is_traced(value: Any) -> bool:
    return isinstance(value, jax.core.Tracer)


def _listed(given: Any, role: str) -> list[Any]:
    return containers.rows(np.asarray(given) if isinstance(given, jax.Array) else given, role)


def _read_labels(given: Any) -> tuple[np.ndarray, tuple[Label, ...]]:
    """Numbers for them, of which the positive class has the larger, and their classes if two."""
    labels = labelling.plain(_listed(given, "label"))
    loss = "logistic" if len(set(labels)) <= 2 or not labelling.are_numbers(labels) else "squared"
    truth = labelling.interpret(labels, loss=loss, positive=None)
    if len(truth.classes) > 2:
        raise InputError(
            f"there are {len(truth.classes)} classes; fit each against the rest, "
            "with jax.vmap over rows of 0 and 1"
        )
    is_numeric = labelling.are_numbers(labels)
    return (np.array(labels, float) if is_numeric else truth.values), truth.classes


def _chosen(problem: Problem, given: _GivenLoss) -> losses.Loss:
    if given is None:
        given = "squared" if problem.classes == () else "logistic"
    if not callable(given) and given not in losses.LOSSES:
        raise InputError(f"loss must be one of {', '.join(losses.LOSSES)}, or a function")
    if given in losses.FOR_CLASSES and problem.classes == ():
        raise InputError(f"the {given} loss needs two classes, and these labels are measurements")
    return losses.of(given)


def _padded(table: Any, problem: Problem, loss: losses.Loss) -> objective.Problem:
    """Traced labels that don't suit the loss become NaN, rather than a wrong model."""
    labels = targets = problem.labels
    are_classes = jnp.all((labels == labels.min()) | (labels == labels.max()))
    signs = jnp.where(labels == labels.max(), 1.0, -1.0)
    if loss.name not in losses.FOR_NUMBERS:
        targets = jnp.where(are_classes, signs, labels if loss.name == losses.CUSTOM else jnp.nan)
    if loss.name == "poisson":
        targets = jnp.where(labels.min() < 0, jnp.nan, labels)
    spare = (0, len(table.row_scales) - len(labels))
    l1 = problem.penalty * problem.l1_ratio
    # Padding repeats a real target, for which any loss is defined.
    return objective.Problem(
        jnp.pad(targets, spare, "edge"),
        jnp.pad(problem.sample_weight, spare),
        l1,
        problem.penalty - l1,
    )


@functools.partial(jax.jit, static_argnames="loss")
def _init(table: Any, problem: Problem, *, loss: losses.Loss) -> State:
    padded = _padded(table, problem, loss)
    start = greedy.init(table, greedy.best_constant(padded, loss) + 0 * padded.targets[0])
    return _public(start, len(problem.labels), loss)


@functools.partial(jax.jit, static_argnames="loss")
def _run(
    table: Any, problem: Problem, state: State, max_steps: Array, *, loss: losses.Loss
) -> tuple[State, Info]:
    padded, rows = _padded(table, problem, loss), len(problem.labels)
    scores = jnp.pad(state.scores, (0, len(table.row_scales) - rows), "edge")
    start = greedy.State(
        state.weights, state.intercept + 0 * padded.targets[0], scores, state.frontier
    )
    end, steps, violation = greedy.run(table, padded, start, max_steps, loss=loss)
    value = objective.value(padded, loss, end.weights, end.scores)
    converged = (violation <= objective.TOLERANCE * padded.l1) & jnp.isfinite(value)
    return _public(end, rows, loss), Info(steps, violation, converged, value)


def _public(state: greedy.State, rows: int, loss: losses.Loss) -> State:
    number = jnp.int32(_LOSS_NAMES.index(loss.name))
    return State(state.weights, state.intercept, state.scores[:rows], state.frontier, number)
