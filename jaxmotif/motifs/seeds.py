"""Ranked patterns to starting matrices. Shifts and reverse complements of a site are one seed."""

from collections.abc import Sequence

import numpy as np

_CONSIDERED = 300  # patterns
_SHARPNESS = 2.0  # logit of a seed's symbol over the others


def merge(
    patterns: Sequence[np.ndarray],
    kinds: Sequence[object],
    *,
    count: int,
    frame: int,
    symbols: int,
    both_strands: bool,
) -> np.ndarray:
    """[seeds, frame, symbols] logits, at most `count` of them.

    Args:
      patterns: tokens, with 0 for a wildcard; the strongest first.
      kinds: which way each pattern points. Only patterns of one kind merge.
    """
    overlap = 5 if symbols == 4 else 3  # Shorter overlaps are mostly chance.
    shortest = 4 if symbols == 4 else 2
    usable = [
        (tokens[: frame - 4], kind)
        for tokens, kind in zip(patterns, kinds, strict=True)
        if np.count_nonzero(tokens) >= shortest
    ]
    seeds: list[tuple[np.ndarray, object]] = []
    for tokens, kind in usable[:_CONSIDERED]:
        forms = [tokens, np.where(tokens, 5 - tokens, 0)[::-1]][: 1 + both_strands]
        needed = min(overlap, int(np.count_nonzero(tokens)))
        if not any(
            _absorb(seed, form, needed) for seed, own in seeds if own == kind for form in forms
        ):
            margin = (frame - len(tokens)) // 2
            seeds += [(np.pad(tokens, (margin, frame - len(tokens) - margin)), kind)] * (
                len(seeds) < count
            )
    codes = np.array([seed for seed, _ in seeds]).reshape(-1, frame, 1)
    return _SHARPNESS * (codes == np.arange(1, symbols + 1))


def _absorb(seed: np.ndarray, tokens: np.ndarray, needed: int) -> bool:
    """Extends the seed in place, if the pattern overlaps it without a conflict."""
    windows = np.lib.stride_tricks.sliding_window_view(seed, len(tokens))
    both = (windows > 0) & (tokens > 0)
    agreed = np.where((both & (windows != tokens)).any(1), 0, both.sum(1))
    if agreed.max() < needed:
        return False
    place = seed[agreed.argmax() :][: len(tokens)]
    np.maximum(place, tokens, out=place)
    return True
