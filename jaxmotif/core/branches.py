"""Branches inside kernels."""

from collections.abc import Callable
from typing import Any

import jax
from jax import lax


def by_platform(*, cpu: Callable[[], Any], accelerator: Callable[[], Any]) -> Any:
    """Two ways to one result. Tests replace this function, to run the second on a CPU."""
    return lax.platform_dependent(cpu=cpu, default=accelerator)


@jax.custom_batching.custom_vmap
def in_any_lane(condition: jax.Array) -> jax.Array:
    """The condition; under vmap, whether it holds in any lane.

    A `cond` whose lanes may differ runs both branches. On this it doesn't, so use it where the
    costly branch is merely needless in the other lanes.
    """
    return condition


@in_any_lane.def_vmap
def _over_lanes(size: int, is_batched: list[bool], condition: jax.Array) -> tuple[jax.Array, bool]:
    return in_any_lane(condition.any(0) if is_batched[0] else condition), False
