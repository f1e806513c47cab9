"""The terms that are weight matrices. Their columns follow the alphabet's symbols."""

from typing import NamedTuple

import numpy as np

from jaxmotif.core.labels import Label

Table = tuple[tuple[float, ...], ...]


class Known(NamedTuple):
    """A motif of a database that a discovered one resembles."""

    name: str
    id: str
    q_value: float
    probabilities: Table  # [width, symbols], on the discovered motif's strand
    offset: int  # the column of the discovered motif under which it begins


class Motif(NamedTuple):
    """A discovered motif. A model of format 1 has none of the fields with defaults."""

    name: str
    consensus: str
    weights: tuple[float, ...]  # what a unit of its value adds to each score
    matrix: Table  # [width, symbols] log-odds, scaled for prediction
    bias: float
    threshold: float  # of the bias and the matrix, from which a site counts as one
    probabilities: Table  # [width, symbols] counted from its sites
    sites: int  # sequences that it marks and that hold one
    p_value: float  # corrected for the search
    shares: tuple[float, ...]  # of the sequences that hold a site: by class, or the low and high
    places: tuple[int, ...]  # its sites by bins of the axis; without one, by twentieths
    marks: Label | None = None  # the class that it is enriched in, or "high" or "low"
    axis: tuple[int, int] | None = None  # where the first bin begins, and the width of each
    background: tuple[float, ...] | None = None  # [symbols] shares in the sequences that it marks
    window: tuple[int, int] | None = None  # the first and last start of a site, from 1
    profile: Table | None = None  # [strands, knots] added to a site's score, by where it lies
    known: tuple[Known, ...] = ()  # the best first
    stability: float | None = None  # the share of resamples that select it for a small model

    @property
    def chances(self) -> np.ndarray:
        """[symbols] the background, which format 1 takes to be uniform."""
        symbols = len(self.matrix[0])
        return np.array(self.background or [1 / symbols] * symbols)


class Filter(NamedTuple):
    """A matrix that was trained to predict, and makes no claim to be a motif."""

    name: str
    weights: tuple[float, ...]
    matrix: Table
    bias: float
    profile: Table

    @property
    def window(self) -> None:
        return None

    @property
    def threshold(self) -> float:
        return 0.0


def frozen(table: np.ndarray, digits: int = 6) -> Table:
    return tuple(map(tuple, (np.asarray(table, float).round(digits) + 0.0).tolist()))
