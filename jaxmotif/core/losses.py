"""Losses of a score f against a target y, with their first and second derivatives in f.

Each takes NumPy or JAX arrays, so that the jitted step and the host's float64 checks share them.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jaxmotif.core.arrays import Array

Function = Callable[[Array, Array], Array]  # of a target and a score

CUSTOM = "custom"  # the name of a loss that the user wrote
FOR_CLASSES = ("logistic", "squared_hinge")
FOR_NUMBERS = ("squared", "huber", "poisson")
_LARGEST_EXPONENT = 60  # Sums of eᶠ must fit float32.


class Loss(NamedTuple):
    name: str
    value: Function
    derivatives: Callable[[Array, Array], tuple[Array, Array]]


def of(given: str | Function) -> Loss:
    return LOSSES[given] if isinstance(given, str) else _differentiated(given)


def predicted(name: str, scores: np.ndarray) -> np.ndarray:
    """The measurements that scores stand for."""
    return _rates(scores) if name == "poisson" else scores


def sigmoid(scores: Array) -> Array:
    """1 / (1 + e^−f), exact in both tails."""
    xp = scores.__array_namespace__()
    small = xp.exp(-abs(scores))
    return xp.where(scores > 0, 1, small) / (1 + small)


def _logistic(targets: Array, scores: Array) -> Array:
    """log(1 + e^(−yf))"""
    xp, misses = scores.__array_namespace__(), -targets * scores
    sizes = abs(misses)  # NumPy's `logaddexp` would take three times as long.
    return (misses + sizes) / 2 + xp.log1p(xp.exp(-sizes))


def _logistic_derivatives(targets: Array, scores: Array) -> tuple[Array, Array]:
    miss = sigmoid(-targets * scores)
    return -targets * miss, miss * (1 - miss)


def _squared_hinge(targets: Array, scores: Array) -> Array:
    """max(0, 1 − yf)²"""
    return (1 - targets * scores).clip(0) ** 2


def _squared_hinge_derivatives(targets: Array, scores: Array) -> tuple[Array, Array]:
    shortfall = (1 - targets * scores).clip(0)
    return -2 * targets * shortfall, 2.0 * (shortfall > 0)


def _squared(targets: Array, scores: Array) -> Array:
    """(y − f)²"""
    return (targets - scores) ** 2


def _squared_derivatives(targets: Array, scores: Array) -> tuple[Array, Array]:
    return 2 * (scores - targets), 2 + 0 * scores


def _huber(targets: Array, scores: Array) -> Array:
    """(y − f)² / 2 within 1 of y, and |y − f| − 1/2 beyond"""
    inner = abs(targets - scores).clip(max=1)
    return inner * (abs(targets - scores) - inner / 2)


def _huber_derivatives(targets: Array, scores: Array) -> tuple[Array, Array]:
    """Beyond 1 it is flat, so the curvature is that of the parabola which touches it there."""
    errors = scores - targets
    return errors.clip(-1, 1), 1 / abs(errors).clip(1)


def _poisson(targets: Array, scores: Array) -> Array:
    """eᶠ − yf, less its least value y − y·log y"""
    xp = scores.__array_namespace__()
    return _rates(scores) - targets * (1 + scores - xp.log(xp.maximum(targets, 1e-30)))


def _poisson_derivatives(targets: Array, scores: Array) -> tuple[Array, Array]:
    return _rates(scores) - targets, _rates(scores)


def _rates(scores: Array) -> Array:
    return scores.__array_namespace__().exp(scores.clip(max=_LARGEST_EXPONENT))


@functools.lru_cache(32)  # The same Loss again spares a compilation.
def _differentiated(function: Function) -> Loss:
    import jax
    import jax.numpy as jnp

    def slope(target: Array, score: Array) -> Array:
        return jax.grad(function, 1)(target, score)

    def derivatives(target: Array, score: Array) -> tuple[Array, Array]:
        first, second = jax.value_and_grad(slope, 1)(target, score)
        # Where the loss is flat or concave, this keeps a Newton step to about the error's size.
        return first, jnp.maximum(second, abs(first) / (2 + 2 * abs(target - score)))

    def for_arrays(of_one: Callable[[Array, Array], Any]) -> Callable[[Array, Array], Any]:
        compiled = jax.jit(jnp.vectorize(of_one))

        def apply(targets: Array, scores: Array) -> Any:
            if not isinstance(scores, np.ndarray):
                return compiled(targets, scores)
            with jax.enable_x64(True), jax.default_device("cpu"):
                return jax.device_get(compiled(targets, scores))

        return apply

    return Loss(CUSTOM, for_arrays(function), for_arrays(derivatives))


LOSSES = {
    loss.name: loss
    for loss in [
        Loss("logistic", _logistic, _logistic_derivatives),
        Loss("squared_hinge", _squared_hinge, _squared_hinge_derivatives),
        Loss("squared", _squared, _squared_derivatives),
        Loss("huber", _huber, _huber_derivatives),
        Loss("poisson", _poisson, _poisson_derivatives),
    ]
}
