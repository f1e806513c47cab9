"""The value of a pattern in a sequence: presence or count, times a row and a column scale."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import scipy.sparse

from jaxmotif.data.alphabets import Corpus
from jaxmotif.patterns import Pattern, count_matches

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

    def matrix(self, patterns: Sequence[Pattern], corpus: Corpus) -> scipy.sparse.csr_array:
        """[sequences, patterns] values without the column scales, which a model's weights hold."""
        matrix = count_matches(patterns, corpus, both_strands=self.both_strands)
        scales = np.repeat(self.row_scales(corpus.lengths), np.diff(matrix.indptr))
        matrix.data = scales * matrix.data if self.counts else scales
        return matrix
