"""The value of a pattern in a sequence: presence or count, times a row and a column scale."""

import dataclasses

import numpy as np

RESCALINGS = ("none", "idf", "l2", "length")


@dataclasses.dataclass(frozen=True)
class Features:
    both_strands: bool = False
    counts: bool = False
    rescale: str = "none"

    def row_scales(self, lengths: np.ndarray) -> np.ndarray:
        return 1 / np.maximum(lengths, 1) if self.rescale == "length" else np.ones(len(lengths))

    def column_scales(self, support: np.ndarray, rows: int) -> np.ndarray:
        """A function of the training support, which never rises with it."""
        if self.rescale == "idf":
            return 1 + np.log((1 + rows) / (1 + support))
        if self.rescale == "l2":
            return 1 / np.sqrt(np.maximum(support, 1))
        return np.ones(support.shape, np.float32)
