"""The kernel of discovery: the best site of many matrices, in each of many tiles of sequence."""

import jax
import jax.numpy as jnp
from jax import lax

from jaxmotif.core.arrays import Array

PLACES = 256  # the longest tile
NO_SITE = -30_000  # the score where a tile has no place to offer


@jax.jit
def best_sites(matrices: Array, bounds: Array, tiles: Array, offsets: Array) -> jax.Array:
    """[tiles, matrices] the best score × PLACES + its place. Integers agree on every device.

    The site at place p scores Σⱼ matrix[j, tile[p + j]].

    Args:
      matrices: int16 [matrices, frame, tokens], with a frame that is a multiple of 4.
      bounds: [2, matrices] the first and last position in its sequence at which a site counts.
      tiles: [tiles, places + frame − 1] tokens.
      offsets: [tiles] the position of each tile's first place.
    """
    count, frame, base = matrices.shape
    length = 4 if base <= 5 else 2
    tables, words = _word_scores(matrices, length), _words(tiles.T, base, length)

    def step(place: jax.Array, best: jax.Array) -> jax.Array:
        scores = sum(
            table.at[words[place + length * part]].get(mode="clip", wrap_negative_indices=False)
            for part, table in enumerate(tables)
        )
        positions = (offsets + place)[:, None]
        scores = jnp.where((bounds[0] <= positions) & (positions <= bounds[1]), scores, NO_SITE)
        return jnp.maximum(best, scores.astype(jnp.int32) * PLACES + place)

    nothing = jnp.full((len(tiles), count), NO_SITE * PLACES, jnp.int32)
    return lax.fori_loop(0, tiles.shape[1] - frame + 1, step, nothing)


def _word_scores(matrices: Array, length: int) -> jax.Array:
    """[frame / length, words, matrices]. A look-up a word is four times faster than convolving."""
    count, _, base = matrices.shape
    columns = jnp.moveaxis(matrices, 0, -1).reshape(-1, length, base, count)
    tables = columns[:, 0]
    for column in range(1, length):
        tables = (tables[:, :, None] + columns[:, column, None]).reshape(len(columns), -1, count)
    return tables


def _words(tokens: Array, base: int, length: int) -> jax.Array:
    """[places − length + 1, tiles] the number of the word that starts at each place."""
    places = len(tokens) - length + 1
    words = jnp.zeros((places, tokens.shape[1]), jnp.int32)
    for column in range(length):
        words = base * words + tokens[column : column + places]
    return words
