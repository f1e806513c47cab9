"""Helpers for kernels that are sequential by nature, and for keeping their shapes few.

XLA compiles a loop whose body touches only scalars into one native CPU loop, about as fast as C.
Two things undo that: a scatter, so these kernels use `get` and `put`; and reading an array in an
inner loop after writing it in the same outer step, which makes XLA copy the array every step.
tests/test_kernels.py checks the compiled code for both.
"""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jax import lax
from jax.typing import ArrayLike

from jaxmotif import runtime

Map = Callable[..., Iterator]  # `map`, or that of a pool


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


def host() -> Any:
    return jax.local_devices(backend="cpu")[0]


def on_host() -> contextlib.AbstractContextManager:
    """Runs kernels on the CPU: an accelerator would launch every step of a scalar loop."""
    return jax.default_device(host())


@contextlib.contextmanager
def in_threads(count: int | None = None) -> Iterator[Map]:
    """A `map` on several cores. The kernels are written for 32 bits, a setting of each thread."""
    pool = ThreadPoolExecutor(
        count or runtime.threads(), initializer=lambda: jax.enable_x64(False).__enter__()
    )
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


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
