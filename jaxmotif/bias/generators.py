"""Random motifs and sequences, and the two ways for a sequence to hold a motif.

Symbols are integers from 0. An array may be longer than its content and end in EMPTY, so that
lengths and alphabet sizes can be traced, and many settings share one compilation.
"""

import operator

import jax
import jax.numpy as jnp
from jax import lax

from jaxmotif.core import branches
from jaxmotif.core.arrays import Array

EMPTY = -1
WILDCARD = -2
SHORT_MOTIF = 10  # Up to this length, negatives cost the same however rare they are.


def random_motif(
    key: jax.Array,
    *,
    alphabet_size: Array,
    length: Array,
    wildcards: Array = 0,
    wildcard_first: Array = False,
    capacity: int | None = None,
) -> jax.Array:
    """[capacity] uniform symbols, of which `wildcards`, at uniform places, are WILDCARD.

    Args:
      wildcard_first: whether the first place may be one of them.
      capacity: the array's size; needed only if `length` is traced.
    """
    symbol_key, place_key = jax.random.split(key)
    symbols = random_sequences(
        symbol_key, count=1, alphabet_size=alphabet_size, length=length, capacity=capacity
    )[0]
    allowed = (symbols != EMPTY) & ((jnp.arange(len(symbols)) > 0) | wildcard_first)
    lots = jnp.where(allowed, jax.random.uniform(place_key, symbols.shape), 2)
    return jnp.where(jnp.argsort(jnp.argsort(lots)) < wildcards, WILDCARD, symbols)


def random_sequences(
    key: jax.Array,
    *,
    count: int,
    alphabet_size: Array,
    length: Array,
    capacity: int | None = None,
) -> jax.Array:
    """[count, capacity] uniform symbols."""
    size = capacity or operator.index(length)
    # One draw a symbol where randint takes two. The bias is under alphabet_size / 2²⁴.
    draws = (jax.random.bits(key, (count, size), jnp.uint32) >> 8).astype(jnp.float32) / 2**24
    symbols = jnp.minimum(draws * alphabet_size, jnp.asarray(alphabet_size) - 1).astype(jnp.int16)
    return jnp.where(jnp.arange(size) < length, symbols, EMPTY)


def plant(sequence: jax.Array, motif: jax.Array, start: Array) -> jax.Array:
    """The sequence with the motif's symbols written from `start`; wildcards keep what is there."""
    margin = jnp.full(len(sequence), EMPTY, motif.dtype)
    padded = jnp.concatenate([margin, motif, margin])
    shifted = lax.dynamic_slice_in_dim(padded, len(sequence) - start, len(sequence))
    return jnp.where(shifted >= 0, shifted, sequence)


def matches_at(sequence: jax.Array, motif: jax.Array, offset: Array = 0) -> jax.Array:
    """Equation 1: for all i, mᵢ = s(offset + i) or mᵢ is a wildcard."""
    return _sites(sequence, motif)[offset]


def matches_anywhere(sequence: jax.Array, motif: jax.Array) -> jax.Array:
    """Equation 2: equation 1 holds at some offset."""
    return _sites(sequence, motif).any()


def labelled_sequences(
    key: jax.Array,
    motif: jax.Array,
    *,
    positives: int,
    negatives: int,
    alphabet_size: Array,
    length: Array,
    shift_invariant: Array,
    offset: Array = 0,
    capacity: int | None = None,
) -> tuple[jax.Array, jax.Array]:
    """Sequences [rows, capacity] and labels [rows], the positives first.

    A positive has the motif at `offset`, or at a uniform place if it is shift invariant.
    Negatives are uniform over the sequences that don't match. For a motif longer than SHORT_MOTIF
    they are drawn until they don't, which takes about e^expected_matches tries.
    """
    size = capacity or operator.index(length)
    background_key, place_key, negative_key = jax.random.split(key, 3)

    def draw(key: jax.Array, count: int = negatives) -> jax.Array:
        return random_sequences(
            key, count=count, alphabet_size=alphabet_size, length=length, capacity=size
        )

    def holds(sequence: jax.Array) -> jax.Array:
        sites = _sites(sequence, motif)
        return jnp.where(shift_invariant, sites.any(), sites[offset])

    def redraw(carry: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array, jax.Array]:
        tries, rows, wrong = carry
        rows = jnp.where(wrong[:, None], draw(jax.random.fold_in(negative_key, tries)), rows)
        return tries + 1, rows, jax.vmap(holds)(rows)

    span = jnp.sum(motif != EMPTY)
    expected = expected_matches(alphabet_size, length, span, jnp.sum(motif >= 0))
    guided = (span <= SHORT_MOTIF) & (expected > 0.5) & shift_invariant
    blank = jnp.zeros((negatives, size), jnp.int16)
    rows = lax.cond(
        branches.in_any_lane(guided),
        lambda: _avoid(negative_key, motif, blank.shape, alphabet_size, length),
        lambda: blank,
    )
    start = (jnp.int32(0), rows, jnp.full(negatives, ~guided))
    _, rows, _ = lax.while_loop(lambda carry: carry[2].any(), redraw, start)

    places = jax.random.randint(place_key, (positives,), 0, length - span + 1)
    starts = jnp.where(shift_invariant, places, offset)
    planted = jax.vmap(plant, (0, None, 0))(draw(background_key, positives), motif, starts)
    return jnp.concatenate([planted, rows]), jnp.arange(positives + negatives) < positives


def expected_matches(alphabet_size: Array, length: Array, span: Array, symbols: Array) -> Array:
    """How often a uniform sequence holds a motif of `span` places, `symbols` of them fixed."""
    return (length - span + 1) * (1 / alphabet_size) ** symbols


def _sites(sequence: jax.Array, motif: jax.Array) -> jax.Array:
    """[capacity] whether the motif matches from each offset."""
    padded = jnp.concatenate([sequence, jnp.full(len(motif), EMPTY, sequence.dtype)])

    def compare(place: jax.Array, sites: jax.Array) -> jax.Array:
        window = lax.dynamic_slice_in_dim(padded, place, len(sequence))
        symbol = jnp.take(motif, place)
        return sites & ((window == symbol) | ((symbol == WILDCARD) & (window != EMPTY)))

    return lax.fori_loop(0, jnp.sum(motif != EMPTY), compare, jnp.ones(len(sequence), bool))


def _avoid(
    key: jax.Array,
    motif: jax.Array,
    shape: tuple[int, ...],
    alphabet_size: Array,
    length: Array,
) -> jax.Array:
    """Uniform draws from the sequences that hold a short motif nowhere, a symbol at a time.

    A state has bit k set if the last k + 1 symbols match the motif's first k + 1. Each symbol is
    drawn in proportion to the number of ways to finish the sequence from the state that it leads
    to. Symbols that the motif lacks all act alike, so they count as one further choice.
    """
    count, size = shape
    short = jnp.append(motif, jnp.full(SHORT_MOTIF, EMPTY, motif.dtype))[:SHORT_MOTIF]
    is_first = (short >= 0) & ~jnp.tril(short[:, None] == short, -1).any(1)
    choices = jnp.append(short, EMPTY)
    sizes = jnp.append(is_first, alphabet_size - is_first.sum())
    accepts = (short == WILDCARD) | ((short >= 0) & (choices[:, None] == short))
    masks = jnp.sum(accepts << jnp.arange(SHORT_MOTIF), axis=1)
    moves = (2 * jnp.arange(2**SHORT_MOTIF)[:, None] + 1) & masks
    allowed = sizes * (moves >> (jnp.sum(short != EMPTY) - 1) == 0)

    def look_back(ways: jax.Array, place: jax.Array) -> tuple[jax.Array, jax.Array]:
        is_inside = place < length
        earlier = lax.cond(
            branches.in_any_lane(is_inside),
            lambda: jnp.where(is_inside, jnp.sum(allowed * ways[moves], 1), ways),
            lambda: ways,
        )
        return earlier / earlier.max(), ways

    def step(states: jax.Array, inputs: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        ways, lots = inputs
        totals = jnp.cumsum(allowed[states] * ways[moves[states]], axis=1)
        picks = jnp.argmax(totals > lots[:, None] * totals[:, -1:], axis=1)
        return moves[states, picks], choices[picks]

    choice_key, other_key = jax.random.split(key)
    _, ways = lax.scan(look_back, jnp.ones(len(moves)), jnp.arange(size), reverse=True)
    lots = jax.random.uniform(choice_key, (size, count))
    picked = lax.scan(step, jnp.zeros(count, int), (ways, lots))[1].T
    others = random_sequences(
        other_key, count=count, alphabet_size=sizes[-1], length=size, capacity=size
    )
    for used in jnp.sort(jnp.where(is_first, short, jnp.iinfo(short.dtype).max)):
        others += others >= used  # The n-th symbol that the motif lacks.
    return jnp.where(jnp.arange(size) < length, jnp.where(picked == EMPTY, others, picked), EMPTY)
