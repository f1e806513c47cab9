"""Where a model's patterns and motifs lie in sequences."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.data.alphabets import Corpus
from jaxmotif.features import Features
from jaxmotif.motifs import scoring
from jaxmotif.motifs.scoring import Motif
from jaxmotif.patterns import Matcher, Pattern


class Sites(NamedTuple):
    """Matches, as parallel arrays. Places count symbols from 0, and an end is exclusive."""

    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    flipped: np.ndarray  # whether it lies on the other strand
    features: np.ndarray  # the number of a pattern, or the patterns' count plus that of a motif
    values: np.ndarray  # the feature's value, if this were its only match in the sequence

    def take(self, chosen: np.ndarray | slice) -> "Sites":
        return Sites(*(field[chosen] for field in self))


def find(
    patterns: Sequence[Pattern], motifs: Sequence[Motif], features: Features, corpus: Corpus
) -> Iterator[Sites]:
    """Every match, in chunks, in order of row and start."""
    soft = _motif_sites(motifs, len(patterns), features, corpus)
    soft_places, done = corpus.starts[soft.rows] + soft.starts, 0
    matcher = Matcher(patterns, corpus.symbols, both_strands=features.both_strands)
    lengths = np.array([len(pattern.tokens) for pattern in patterns], int)
    scales = features.row_scales(corpus.lengths)
    for rows, places, states in matcher.walk(corpus):
        matches, columns = matcher.ends[states].nonzero()
        flipped, numbers = np.divmod(columns, max(len(patterns), 1))
        rows = rows[matches]
        starts = places[matches] - corpus.starts[rows]
        exact = Sites(rows, starts, starts + lengths[numbers], flipped > 0, numbers, scales[rows])
        until = max(done, int(np.searchsorted(soft_places, places.max(initial=-1), "right")))
        yield _in_order([exact, soft.take(slice(done, until))])
        done = until
    yield soft.take(slice(done, None))


def _motif_sites(motifs: Sequence[Motif], first: int, features: Features, corpus: Corpus) -> Sites:
    none = np.zeros(0, int)
    found = [Sites(none, none, none, none > 0, none, np.zeros(0))]
    if motifs:
        # A threshold is the score of a training site, which float32 may have rounded up.
        thresholds = np.array([[motif.threshold - 1e-4] for motif in motifs])
        widths, lengths = np.array([len(motif.matrix) for motif in motifs]), corpus.lengths
        bank = scoring.Bank.of(motifs)
        for scores, rows, positions in scoring.walk(
            bank, corpus, both_strands=features.both_strands
        ):
            strands, numbers, at = np.nonzero(scores >= thresholds)
            starts = positions[at] - (widths[numbers] - strands) // 2
            ends = np.minimum(starts + widths[numbers], lengths[rows[at]])
            values = np.logaddexp(0, scores[strands, numbers, at])
            found.append(
                Sites(rows[at], starts.clip(0), ends, strands > 0, first + numbers, values)
            )
    return _in_order(found)


def _in_order(parts: Sequence[Sites]) -> Sites:
    sites = Sites(*map(np.concatenate, zip(*parts, strict=True)))
    return sites.take(np.lexsort((sites.ends, sites.starts, sites.rows)))
