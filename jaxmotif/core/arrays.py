"""Arrays of either library, and padding that keeps their shapes few."""

from typing import Any

import numpy as np

Array = Any  # numpy.ndarray or jax.Array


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
