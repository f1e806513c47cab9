"""Fitting blocks of composition: a ridge model, with its penalty chosen on held-out rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # Its parts load on first use, which a plain fit never makes.

from jaxmotif.core.losses import Loss
from jaxmotif.data.corpus import Corpus
from jaxmotif.fitting import lbfgs
from jaxmotif.model import composition
from jaxmotif.model.composition import KINDS, Block, Tally
from jaxmotif.system import threads

_MOST_TERMS = 400_000  # of a block, times the outputs
_FIRST_PENALTY, _STOPS = 32, 6  # beside the rows' summed loss; each stop quarters it
_WORTHWHILE = 0.003  # of the held-out loss
_TRAITS = 10  # of a residue
_SCALES = {"length": 0.3, "share": 0.3, "piece": 0.8}  # beside other blocks; few terms need less


class Design(NamedTuple):
    """weights = basis × parameters, and the penalty is on the parameters."""

    blocks: list[Block]  # with no weights yet
    values: scipy.sparse.csr_array  # [rows, terms]
    basis: scipy.sparse.csr_array  # [terms, parameters]
    means: np.ndarray  # [terms]
    variances: np.ndarray  # [parameters] of what each one multiplies

    def scores(self, parameters: np.ndarray) -> np.ndarray:
        """[outputs, rows] from [1 + parameters, outputs], with the intercepts first."""
        weights = self.basis @ parameters[1:]
        return (self.values @ weights.astype(np.float32) + parameters[0] - self.means @ weights).T

    def gradient(self, slopes: np.ndarray) -> np.ndarray:
        totals = slopes.sum(1)
        by_term = self.values.T @ slopes.T.astype(np.float32) - np.outer(self.means, totals)
        return np.vstack([totals, self.basis.T @ by_term])

    def leaning(self, targets: np.ndarray, weights: np.ndarray) -> Design:
        """With less penalty on the TF-IDF terms that naive Bayes finds telling in these rows."""
        is_weighed = np.concatenate([[bool(b.rarities)] * len(b.names) for b in self.blocks])
        if not is_weighed.any():
            return self
        held, is_high = self.values.sign().T, targets > 0
        high, low = (held @ (side & (weights > 0)).T + 1 for side in (is_high, ~is_high))
        odds = abs(np.log(high / high.sum(0) * low.sum(0) / low)).max(1)
        usual = np.sqrt(np.average(odds**2, weights=(high + low)[:, 0])) + 1e-9
        factors = np.where(is_weighed, (1 + odds / usual) / 2, 1)
        basis = scipy.sparse.diags_array(factors) @ self.basis  # Such blocks have no other basis.
        return self._replace(basis=basis, variances=self.variances * factors**2)


class Fitted(NamedTuple):
    design: Design
    parameters: np.ndarray

    def terms(self, factor: float) -> tuple[tuple[Block, ...], np.ndarray]:
        """The blocks with their weights, and the intercepts, all times the factor."""
        (blocks, _, basis, means, _), parameters = self.design, factor * self.parameters
        weights = basis @ parameters[1:]
        ends = np.cumsum([len(block.names) for block in blocks])[:-1]
        tables = (tuple(map(tuple, own.T.tolist())) for own in np.split(weights, ends))
        weighed = (block._replace(weights=own) for block, own in zip(blocks, tables, strict=True))
        return tuple(weighed), parameters[0] - means @ weights


def design(
    corpus: Corpus, kinds: Sequence[str], outputs: int, *, both_strands: bool
) -> Design | None:
    """Each block is scaled to vary as much as any other. None if nothing varies."""
    found = (_block(corpus, kind, _MOST_TERMS // outputs, both_strands) for kind in kinds)
    parts = [own for own in found if own]
    if not parts:
        return None
    return Design(
        [block for part in parts for block in part.blocks],
        scipy.sparse.hstack([part.values for part in parts], "csr", np.float32),
        scipy.sparse.block_diag([part.basis for part in parts], format="csr"),
        np.concatenate([part.means for part in parts]),
        np.concatenate([part.variances for part in parts]),
    )


def _block(corpus: Corpus, kind: str, most: int, both_strands: bool) -> Design | None:
    counts, all_names = KINDS[kind].counter(corpus, Tally(both_strands))
    rows = len(corpus.lengths)
    support = np.bincount(counts.indices, minlength=len(all_names))
    # A word that one row holds still says something about its next use.
    may_tell = (support >= (1 if kind == "phrase" else 2)) & ~_are_constant(counts, support == rows)
    kept = np.flatnonzero(may_tell)
    kept = np.sort(kept[np.argsort(-support[kept], kind="stable")[:most]])
    if not len(kept):
        return None
    names, rarities = tuple(all_names[at] for at in kept), None
    if KINDS[kind].power is None:
        rarities = tuple((1 + np.log((1 + rows) / (1 + support[kept]))).round(3).tolist())
    if len(kept) < len(all_names):
        counts = counts[:, kept]
    values = composition.values(kind, counts, corpus.lengths, rarities)
    del counts
    basis, seen = scipy.sparse.eye_array(len(kept), format="csr"), values
    if kind == "pair":
        basis = _alike_pairs(names)
        seen = values[:: -(-rows // 1000)] @ basis
    variances = (_means(seen, power=2) - _means(seen) ** 2).clip(0)
    if variances.sum() < 1e-12:
        return None
    scale = _SCALES.get(kind, 1) / math.sqrt(variances.sum())
    block = Block(kind, names, (), rarities)
    single = values.astype(np.float32)
    return Design([block], single, scale * basis, _means(values), scale**2 * variances)


def _are_constant(counts: scipy.sparse.csr_array, are_everywhere: np.ndarray) -> np.ndarray:
    """[terms]. Only those that every row holds can be."""
    are_constant = are_everywhere.copy()
    are_constant[are_everywhere] = np.ptp(counts[:, are_everywhere].toarray(), axis=0) == 0
    return are_constant


def _means(matrix: scipy.sparse.csr_array, power: int = 1) -> np.ndarray:
    """Of each column's powers. SciPy's `power` and `mean` would each copy the matrix."""
    entries = matrix.data**power, matrix.indices, matrix.indptr
    return (
        np.ones(matrix.shape[0]) @ scipy.sparse.csr_array(entries, matrix.shape) / matrix.shape[0]
    )


def _alike_pairs(names: Sequence[str]) -> scipy.sparse.csr_array:
    """[pairs, distances × traits²]. Similar residues share traits: BLOSUM62's main eigenvectors."""
    from Bio.Align import substitution_matrices

    blosum = substitution_matrices.load("BLOSUM62")
    residues = blosum.alphabet[:20]
    centring = np.eye(20) - 1 / 20
    sizes, vectors = np.linalg.eigh(centring @ np.array(blosum)[:20, :20] @ centring)
    traits = dict(zip(residues, (vectors * np.sqrt(sizes.clip(0)))[:, -_TRAITS:], strict=True))
    traits |= {"U": traits["C"], "O": traits["K"]}
    basis = np.zeros((len(names), len(composition.DISTANCES), _TRAITS, _TRAITS))
    for row, name in enumerate(names):
        basis[row, len(name) - 2] = np.outer(traits[name[0]], traits[name[-1]])
    return scipy.sparse.csr_array(basis.reshape(len(names), -1))


def tune(
    design: Design,
    targets: np.ndarray,
    weights: np.ndarray,
    masks: Sequence[np.ndarray],
    loss: Loss,
) -> tuple[float, list[Fitted]]:
    """Lowers the penalty while that pays on the held-out rows. Gives it, and each fold's fit."""

    def solve(penalty: float, mask: np.ndarray, start: Fitted) -> tuple[Fitted, float]:
        found = fit(start, targets, weights * ~mask, loss, penalty)
        errors = loss.value(targets, found.design.scores(found.parameters))
        return found, float(np.sum(errors * weights * mask))

    empty = np.zeros((1 + design.basis.shape[1], len(targets)))
    best = math.inf, [Fitted(design.leaning(targets, weights * ~mask), empty) for mask in masks]
    least = math.inf
    for stop in range(_STOPS):
        penalty = _FIRST_PENALTY / len(weights) / 4**stop
        folds, errors = zip(
            *threads.each(solve, [penalty] * len(masks), masks, best[1]), strict=True
        )
        saving, least = 1 - sum(errors) / least, sum(errors)
        if saving > 0:
            best = penalty, list(folds)
        if saving < _WORTHWHILE or not least:
            break
    return best


def fit(
    start: Fitted, targets: np.ndarray, weights: np.ndarray, loss: Loss, penalty: float
) -> Fitted:
    """Minimises the mean loss + penalty × ‖parameters‖² / 2."""
    design, weights = start.design, weights / weights.sum()

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        scores = design.scores(parameters)
        gradient = design.gradient(loss.derivatives(targets, scores)[0] * weights)
        gradient[1:] += penalty * parameters[1:]
        ridge = penalty * np.sum(parameters[1:] ** 2) / 2
        return np.sum(loss.value(targets, scores) * weights) + ridge, gradient

    usual = np.mean(loss.derivatives(targets, design.scores(start.parameters))[1] @ weights)
    curvatures = (usual * np.append(1, design.variances) + penalty)[:, None]
    found = lbfgs.minimize(
        objective, start.parameters, curvatures, maxiter=100, ftol=1e-5, gtol=1e-9
    )
    return Fitted(design, found)
