"""How alike two matrices are, over all shifts."""

import numpy as np

from jaxmotif.data.corpus import reverse_complement_columns

ALIKE = 0.8  # the cosine from which two are one motif


def cosines(first: np.ndarray, second: np.ndarray, *, both_strands: bool) -> tuple[float, float]:
    """The best cosine of the whole matrices, and of `second` with the columns that it covers.

    Args:
      first, second: [width, symbols] probabilities less the background.
    """
    padded = np.pad(first, [(len(second) - 1,) * 2, (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, second.shape)[:, 0]
    forms = [second, reverse_complement_columns(second)][: 1 + both_strands]
    products = np.max([np.tensordot(windows, form) for form in forms], 0) / np.linalg.norm(second)
    pieces = products / (np.linalg.norm(windows, axis=(1, 2)) + 1e-12)
    return float(products.max() / np.linalg.norm(first)), float(pieces.max())
