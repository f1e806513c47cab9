"""The SEQL bound: the most that any extension of a pattern can have as its |gradient|."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxmotif.core.arrays import Array
from jaxmotif.core.features import Features
from jaxmotif.seql.kernels import scan


class Bound(NamedTuple):
    """`finish` of the larger of two sums over a pattern's rows: of `terms` where the residual is
    positive, and where it is negative.

    With counts a row enters once for each occurrence. For `l2`, Cauchy-Schwarz gives the norms of
    the two parts. `idf` is largest for the rarest extension allowed.
    """

    terms: Array  # [rows]
    power: int
    scale: float

    @classmethod
    def of(cls, values: Array, features: Features, min_support: int, rows: int) -> "Bound":
        """For residuals that already hold the row scales."""
        if features.rescale == "l2":
            return cls(values**2, 2, 1.0)
        return cls(abs(values), 1, float(features.column_scales(np.array(min_support), rows)))

    def finish(self, sums: Array) -> Array:
        return self.scale * sums ** (1 / self.power)

    def sum_needed(self, gradient: float) -> float:
        return (gradient / self.scale) ** self.power


def pruning_ratio(
    table: scan.Table, residuals: jax.Array, *, features: Features, min_support: int, rows: int
) -> jax.Array:
    """The share of nodes that branch and bound would cut, once it knows the largest |gradient|."""
    values = residuals * table.row_scales
    bound = Bound.of(values, features, min_support, rows)
    unscaled = table._replace(row_scales=jnp.ones_like(values))
    signed = scan.scan(unscaled, values)
    sides = [scan.scan(unscaled, bound.terms * side) for side in (values > 0, values < 0)]
    largest = abs(values).max()

    def strongest(_: jax.Array, block: scan.Block, found: jax.Array) -> jax.Array:
        gradients = signed(block(table.begins), block(table.ends)) * block(table.scales)
        return jnp.maximum(found, abs(gradients).max())

    def could_pass(first: jax.Array, gradient: jax.Array) -> jax.Array:
        return table.reaches[first] * largest > gradient

    best = scan.over_nodes(table, strongest, could_pass, 0 * largest)

    def count(_: jax.Array, block: scan.Block, total: jax.Array) -> jax.Array:
        sums = jnp.maximum(*(side(block(table.begins), block(table.ends)) for side in sides))
        return total + jnp.sum(bound.finish(sums) > best * (1 + 1e-4), dtype=jnp.int32)

    # Under every rescaling, a node's bound is at most bound.scale × its reach × the largest value.
    expanded = scan.over_nodes(
        table, count, lambda first, _: could_pass(first, best / bound.scale), jnp.int32(0)
    )
    return 1 - expanded / jnp.maximum(jnp.sum(table.ends > table.begins), 1)
