"""Helpers for kernels that are sequential by nature, and for keeping their shapes few.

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


def get(array: jax.Array, index: ArrayLike) -> jax.Array:
    return lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)  # type: ignore[arg-type]


def put(array: jax.Array, index: ArrayLike, value: ArrayLike) -> jax.Array:
    return lax.dynamic_update_index_in_dim(array, value, index, 0, allow_negative_indices=False)


def on_host() -> contextlib.AbstractContextManager:
    """Runs kernels on the CPU: an accelerator would launch every step of a scalar loop."""
    return jax.default_device(jax.local_devices(backend="cpu")[0])


def bucket(size: int) -> int:
    """The next of four sizes a doubling, so that similar inputs share one compilation."""
    step = 1 << max(int(size).bit_length() - 3, 12)
    return max(-(-int(size) // step), 1) * step


def coarse_bucket(size: int, least: int) -> int:
    """The next of `least` × 4ⁿ, for arrays whose padding is never touched."""
    return least if size <= least else coarse_bucket(size, 4 * least)


def pad(values: np.ndarray, size: int, dtype: type | None = None) -> np.ndarray:
    """`values`, then zeros, aligned so that JAX uses the memory on a CPU without copying it."""
    kind = np.dtype(dtype or values.dtype)
    raw = np.zeros(size * kind.itemsize + 64, np.uint8)
    padded = raw[-raw.ctypes.data % 64 :][: size * kind.itemsize].view(kind)
    padded[: len(values)] = values
    return padded
