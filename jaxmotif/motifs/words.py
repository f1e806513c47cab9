"""The short words that go most with the targets, from which the bank's filters start."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from jaxmotif.data.corpus import Corpus, reverse_complement

_SAMPLE = 1_000_000  # symbols


def leading(
    rng: np.random.Generator,
    corpus: Corpus,
    targets: np.ndarray,
    chances: np.ndarray,
    count: int,
    *,
    both_strands: bool,
) -> list[np.ndarray]:
    """Tokens of up to `count` words, none of them a shift of a better one by one or two places.

    Args:
      targets, chances: [outputs, rows], and [rows] how much each row counts.
    """
    rows = rng.permutation(np.flatnonzero(chances))
    rows = rows[: 1 + np.searchsorted(corpus.lengths[rows].cumsum(), _SAMPLE)]
    sample, symbols = corpus.take(rows), len(corpus.symbols)
    length, core = (6, 4) if symbols == 4 else (3, 2)
    windows = sliding_window_view(np.pad(sample.tokens, (0, length - 1)), length)
    is_known = windows.all(1)
    numbers = np.ravel_multi_index(tuple(windows[is_known].T - 1), (symbols,) * length)
    owners = np.repeat(rows, sample.lengths + 1)[is_known]
    words = np.indices((symbols,) * length).reshape(length, -1).T + 1
    others = (
        np.ravel_multi_index(tuple(reverse_complement(words).T - 1), (4,) * length)
        if both_strands
        else None
    )

    def sums(values: np.ndarray) -> np.ndarray:
        own = np.bincount(numbers, values[owners], len(words))
        return own if others is None else own + own[others]

    strengths = np.zeros(len(words))
    for output in targets:
        residuals = chances * (output - output @ chances)
        z_scores = sums(residuals) / np.sqrt(sums(residuals**2) + 2 * residuals.var() + 1e-300)
        strengths = np.maximum(strengths, np.maximum(z_scores, -z_scores / 2))
    chosen, taken = list[np.ndarray](), set[bytes]()
    for word in words[np.argsort(-strengths, kind="stable")]:
        forms = [word, reverse_complement(word)] if both_strands else [word]
        cores = {own.tobytes() for form in forms for own in sliding_window_view(form, core + 1)}
        if taken.isdisjoint(cores):
            chosen.append(word)
            taken |= cores
        if len(chosen) == count:
            break
    return chosen
