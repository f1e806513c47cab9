"""Smooth minimisation, for the dense models and for the mix."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy  # Its parts load on first use, which a plain fit never makes.


def minimize(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    curvatures: np.ndarray,
    *,
    least: np.ndarray | None = None,
    **options: Any,
) -> np.ndarray:
    """L-BFGS, in units in which each value has a like curvature. There it needs fewer steps.

    Args:
      objective: gives its value and its gradient.
      curvatures, least: the Hessian's diagonal, roughly, and a lower bound for each value.
    """
    units = curvatures**-0.5

    def scaled(flat: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(flat.reshape(start.shape) * units)
        return value, (gradient * units).ravel()

    bounds = None if least is None else scipy.optimize.Bounds(least / units)
    found = scipy.optimize.minimize(
        scaled, (start / units).ravel(), jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return found.x.reshape(start.shape) * units
