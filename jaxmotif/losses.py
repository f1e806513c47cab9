"""Losses of a score f against a target y, with their first and second derivatives in f.

Each takes NumPy or JAX arrays, so that the jitted step and the host's float64 checks share them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

Array = Any  # numpy.ndarray or jax.Array


class Loss(NamedTuple):
    value: Callable[[Array, Array], Array]
    derivatives: Callable[[Array, Array], tuple[Array, Array]]


def sigmoid(scores: Array) -> Array:
    """1 / (1 + e^−f), exact in both tails."""
    xp = scores.__array_namespace__()
    small = xp.exp(-abs(scores))
    return xp.where(scores > 0, 1, small) / (1 + small)


def _logistic(targets: Array, scores: Array) -> Array:
    """log(1 + e^(−yf))"""
    xp = scores.__array_namespace__()
    return xp.logaddexp(0, -targets * scores)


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


LOSSES = {
    "logistic": Loss(_logistic, _logistic_derivatives),
    "squared_hinge": Loss(_squared_hinge, _squared_hinge_derivatives),
    "squared": Loss(_squared, _squared_derivatives),
}
