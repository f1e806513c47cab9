"""Negatives made from positives: the same short words, in a random order."""

import numpy as np

from jaxmotif.data.corpus import BREAK, Corpus

_MANY = 100  # sequences that are worth walking side by side


def keep_words(rng: np.random.Generator, corpus: Corpus, length: int) -> Corpus:
    """Shuffles each sequence uniformly among those with its counts of words of 1, 2 or 3 symbols.

    A sequence is an Euler path through its shorter words (Altschul and Erickson). Any order of each
    word's exits gives another, provided that the last exits form a tree towards the end.
    """
    filled, base = np.flatnonzero(corpus.lengths), len(corpus.symbols) + 1
    rows, places = corpus.owners, np.flatnonzero(corpus.are_symbols)
    tokens = corpus.tokens.copy()
    if length == 1:
        tokens[places] = tokens[places[np.argsort(rows[places] + rng.random(len(places)))]]
        return corpus._replace(tokens=tokens)
    contexts = rows if length == 2 else rows * base + np.append(BREAK, tokens[:-1])
    kinds, vertices = _numbered((contexts * base + tokens)[places])
    ends = np.cumsum(corpus.lengths[filled]) - 1
    exits = np.delete(np.arange(len(places)), ends)
    exits = exits[np.argsort(vertices[exits] + rng.random(len(exits)))]
    sizes = np.bincount(vertices[exits], minlength=len(kinds))
    firsts, targets = np.cumsum(sizes) - sizes, vertices[exits + 1]

    inner = np.delete(np.arange(len(kinds)), vertices[ends])
    lasts = _random_tree(rng, inner, firsts, sizes, targets)
    tails = firsts[inner] + sizes[inner] - 1
    targets[tails], targets[lasts] = targets[lasts], targets[tails]

    lengths = corpus.lengths[filled]
    tokens[places] = kinds[_walk(vertices[ends - lengths + 1], lengths, firsts, targets)] % base
    return corpus._replace(tokens=tokens)


def _numbered(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, and the number of each among them. Small ones need no sort."""
    if values.max(initial=0) > 4 * len(values):
        return np.unique(values, return_inverse=True)
    is_used = np.bincount(values) > 0
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[values]


def _walk(
    origins: np.ndarray, lengths: np.ndarray, firsts: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """The paths end to end. Each takes the exits of a vertex in turn."""
    path, cursors = np.zeros(lengths.sum(), int), firsts.copy()
    at, left, vertices = np.cumsum(lengths) - lengths, lengths - 1, origins
    path[at] = vertices
    while len(at) >= _MANY:
        going = left > 0
        at, left, vertices = at[going] + 1, left[going] - 1, vertices[going]
        cursors[vertices] += 1
        path[at] = vertices = targets[cursors[vertices] - 1]
    if left.any():  # For the few longest, plain Python is faster.
        turns, following = cursors.tolist(), targets.tolist()
        for first, steps, vertex in zip(at.tolist(), left.tolist(), vertices.tolist(), strict=True):
            rest = []
            for _ in range(steps):
                turns[vertex] += 1
                vertex = following[turns[vertex] - 1]
                rest.append(vertex)
            path[first + 1 : first + 1 + steps] = rest
    return path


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
