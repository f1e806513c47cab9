"""A motif as its sites show it: where they are, what they hold, and who shares them."""

from typing import NamedTuple

import numpy as np

from jaxmotif.data.alphabets import Corpus
from jaxmotif.motifs import scoring

_SHARP, _SHARP_COLUMNS = 0.6, 3  # bits, and how many columns must have them
_TOP, _LEAST_TOP = 0.97, 200  # a quantile, and the fewest rows above it
_TOLL = 0.06  # bits
_TOLL_SHARE = 0.06  # of the best column


class BestSites(NamedTuple):
    """Each sequence's best site for each motif, as [sequences, motifs]."""

    scores: np.ndarray
    positions: np.ndarray
    flipped: np.ndarray
    values: np.ndarray  # the motif's value in the sequence


class Census(NamedTuple):
    """One motif's sites: the best of each sequence, where it passes the threshold."""

    threshold: float
    holders: np.ndarray  # [sequences] whether it has one
    counted: np.ndarray  # [sequences] whether it has one and lies on the side that the motif marks
    counts: np.ndarray  # [frame, symbols] in the counted sites
    background: np.ndarray  # [symbols] shares in the counted sequences
    strength: float  # the correlation of holding a site with the target

    def probabilities(self) -> np.ndarray:
        """[frame, symbols], with one site's worth of background so that no column is empty."""
        return (self.counts + self.background) / (self.counts.sum(1, keepdims=True) + 1)

    def information(self) -> np.ndarray:
        """[frame] bits over the background, less what so few sites would show by chance."""
        shares, totals = self.probabilities(), self.counts.sum(1)
        chance = (shares.shape[1] - 1) / (2 * np.log(2) * (totals + 1))
        bits = np.sum(shares * np.log2(shares / self.background), axis=1) - chance
        return np.maximum(bits, 0) * totals / max(totals.max(), 1)


def best_sites(bank: scoring.Bank, corpus: Corpus, *, both_strands: bool) -> BestSites:
    shape = len(corpus.lengths), len(bank.biases)
    best, totals, codes = np.full(shape, -np.inf), np.zeros(shape), np.zeros(shape, int)
    for stretch in scoring.walk(bank, corpus, both_strands=both_strands):
        stretch.add_odds(totals)
        scores, rows, positions = stretch
        _, firsts, sizes = np.unique(rows, return_index=True, return_counts=True)
        either = scores.max(0)
        peaks = np.maximum.reduceat(either, firsts, axis=1)
        motifs, at = np.nonzero((either == np.repeat(peaks, sizes, axis=1)) & (either > -np.inf))
        better = either[motifs, at] > best[rows[at], motifs]
        motifs, at = motifs[better], at[better]
        best[rows[at], motifs] = either[motifs, at]
        codes[rows[at], motifs] = 2 * positions[at] + scores[:, motifs, at].argmax(0)
    return BestSites(best, codes // 2, codes % 2 == 1, np.log1p(totals))


def take(found: BestSites, motif: int, corpus: Corpus, target: np.ndarray, frame: int) -> Census:
    """Counts a motif's sites, with the threshold at which holding one says most about the target.

    Args:
      target: [sequences], signed so that the motif marks high values.
    """
    scores, rows = found.scores[:, motif], len(target)
    # Of measurements, only the top shows whole sites: parts of one already raise them a little.
    top = np.quantile(target, max(0.5, min(_TOP, 1 - _LEAST_TOP / rows)))
    if top < target.max():
        target = np.maximum(target, top)
    order = np.argsort(-scores, kind="stable")
    centred = (target - target.mean()) / max(target.std(), 1e-30)
    sizes = np.arange(1, rows)
    strengths = np.cumsum(centred[order])[:-1] / np.sqrt(sizes * (rows - sizes))
    strengths[(scores[order][1:] == scores[order][:-1])] = -1
    threshold = float(np.nan_to_num(scores[order[strengths.argmax()]], neginf=0))
    holders = scores >= threshold
    counted = holders & (centred > 0)
    held = np.flatnonzero(counted)
    flipped = found.flipped[held, motif, None]
    places = found.positions[held, motif, None] + (np.arange(frame) - frame // 2) * (
        1 - 2 * flipped
    )
    tokens = corpus.tokens.take(corpus.starts[held, None] + places, mode="clip").astype(int)
    tokens *= (places >= 0) & (places < corpus.lengths[held, None])
    tokens = np.where(flipped & (tokens > 0), 5 - tokens, tokens)
    counts = (tokens[..., None] == np.arange(1, len(corpus.symbols) + 1)).sum(0)
    background = np.bincount(corpus.take(held).tokens, minlength=counts.shape[1] + 1)[1:] + 1
    background = background + background[::-1] * flipped.any()
    return Census(
        threshold, holders, counted, counts, background / background.sum(), float(strengths.max())
    )


def informative_span(bits: np.ndarray) -> slice:
    """The run of columns with most information over a toll for each; empty if none pays its toll.

    A lone column far out doesn't pay for the gap before it, while a spaced dimer's half does.
    """
    if np.count_nonzero(bits > _SHARP) < _SHARP_COLUMNS:  # Mere composition is left to patterns.
        return slice(0, 0)
    totals = np.append(0, np.cumsum(bits - max(_TOLL, _TOLL_SHARE * bits.max())))
    end = int(np.argmax(totals - np.minimum.accumulate(totals)))
    return slice(int(totals[: end + 1].argmin()), end)


def likeness(first: np.ndarray, second: np.ndarray, *, both_strands: bool) -> float:
    """How nearly `second` is a shift or a piece of `first`: the best cosine over its own columns.

    Args:
      first, second: [width, symbols] probabilities less the background.
    """
    padded = np.pad(first, [(len(second) - 1,) * 2, (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, second.shape)[:, 0]
    norms = np.linalg.norm(windows, axis=(1, 2)) * np.linalg.norm(second) + 1e-12
    forms = [second, second[::-1, ::-1]][: 1 + both_strands]
    return max(float(np.max(np.tensordot(windows, form) / norms)) for form in forms)


def shared_sites(found: BestSites, first: int, second: int, rows: np.ndarray, reach: int) -> int:
    """The most of these rows in which two motifs' best sites lie at one fixed, short distance."""
    flipped = found.flipped[rows, first]
    distances = (found.positions[rows, second] - found.positions[rows, first]) * (1 - 2 * flipped)
    arrangements = 2 * (distances + reach) + (flipped ^ found.flipped[rows, second])
    return int(np.bincount(arrangements[abs(distances) <= reach], minlength=1).max())
