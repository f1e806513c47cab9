"""Helpers for kernels that are sequential by nature.

XLA compiles a loop whose body touches only scalars into one native CPU loop, about as fast as C.
Two things undo that: a scatter, so these kernels use `get` and `put`; and reading an array in an
inner loop after writing it in the same outer step, which makes XLA copy the array every step.
tests/test_kernels.py checks the compiled code for both.
"""

import contextlib

import jax
import numpy as np
from jax import lax
from jax.typing import ArrayLike

from jaxmotif.system import runtime


def get(array: jax.Array, index: ArrayLike) -> jax.Array:
    place = _inside(array, index)
    return lax.dynamic_index_in_dim(array, place, keepdims=False, allow_negative_indices=False)


def put(array: jax.Array, index: ArrayLike, value: ArrayLike) -> jax.Array:
    place = _inside(array, index)
    return lax.dynamic_update_index_in_dim(array, value, place, 0, allow_negative_indices=False)


def _inside(array: jax.Array, index: ArrayLike) -> jax.Array:
    """XLA clamps every index. An unsigned one needs half of that, and a masked one none."""
    place, size = lax.convert_element_type(index, np.uint32), len(array)
    return place if size & (size - 1) else lax.bitwise_and(place, np.uint32(size - 1))


def on_host() -> contextlib.AbstractContextManager:
    """Runs kernels on the CPU: an accelerator would launch every step of a scalar loop."""
    return jax.default_device(runtime.cpu())
