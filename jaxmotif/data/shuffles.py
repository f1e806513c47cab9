"""Negatives made from positives: the same pairs of neighbouring symbols, in a random order."""

import numpy as np

from jaxmotif.data.alphabets import Corpus


def keep_pairs(rng: np.random.Generator, corpus: Corpus) -> Corpus:
    """Shuffles each sequence uniformly among those with its first symbol and its pair counts.

    A sequence is an Euler path through its symbols (Altschul and Erickson). Any order of each
    symbol's exits gives another, provided that the last exits form a tree towards the end.
    """
    filled = np.flatnonzero(corpus.lengths)
    rows = np.repeat(np.arange(len(corpus.lengths)), corpus.lengths + 1)
    places = np.delete(np.arange(len(rows)), corpus.starts[1:] - 1)
    kinds, vertices = np.unique(
        rows[places] * (len(corpus.symbols) + 1) + corpus.tokens[places], return_inverse=True
    )
    ends = np.cumsum(corpus.lengths[filled]) - 1
    exits = np.delete(np.arange(len(places)), ends)
    exits = exits[np.argsort(vertices[exits] + rng.random(len(exits)))]
    sizes = np.bincount(vertices[exits], minlength=len(kinds))
    firsts, targets = np.cumsum(sizes) - sizes, vertices[exits + 1]

    inner = np.delete(np.arange(len(kinds)), vertices[ends])
    lasts = _random_tree(rng, inner, firsts, sizes, targets)
    tails = firsts[inner] + sizes[inner] - 1
    targets[tails], targets[lasts] = targets[lasts], targets[tails]

    path, cursors, following = [], firsts.tolist(), targets.tolist()
    lengths = corpus.lengths[filled]
    for vertex, length in zip(vertices[ends - lengths + 1].tolist(), lengths.tolist(), strict=True):
        path.append(vertex)
        for _ in range(length - 1):
            cursors[vertex] += 1
            vertex = following[cursors[vertex] - 1]
            path.append(vertex)
    tokens = corpus.tokens.copy()
    tokens[places] = kinds[path] % (len(corpus.symbols) + 1)
    return corpus._replace(tokens=tokens)


def _random_tree(
    rng: np.random.Generator,
    inner: np.ndarray,
    firsts: np.ndarray,
    sizes: np.ndarray,
    targets: np.ndarray,
) -> np.ndarray:
    """An exit for each inner vertex, with no cycle: Wilson's method redraws those on a cycle."""
    chosen, parents = np.zeros(len(firsts), int), np.arange(len(firsts))
    redrawn = stuck = inner
    while len(stuck):
        chosen[redrawn] = firsts[redrawn] + rng.integers(sizes[redrawn])
        parents[redrawn] = targets[chosen[redrawn]]
        # Among the stuck vertices, with one more place for all that already lead to their end.
        at = np.minimum(np.searchsorted(stuck, parents[stuck]), len(stuck) - 1)
        far = np.append(np.where(stuck[at] == parents[stuck], at, len(stuck)), len(stuck))
        for _ in range(len(stuck).bit_length()):
            far = far[far]
        redrawn, stuck = stuck[np.unique(far[far < len(stuck)])], stuck[far[:-1] < len(stuck)]
    return chosen[inner]
