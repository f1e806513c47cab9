"""How much each stage counts. All were fitted to the same labels, so their sum would overshoot."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxmotif.core import losses
from jaxmotif.core.losses import Loss
from jaxmotif.fitting import findings, lbfgs
from jaxmotif.fitting.findings import Findings
from jaxmotif.fitting.preparing import Prepared
from jaxmotif.model.composition import Block
from jaxmotif.model.fitted import Model
from jaxmotif.model.matrices import frozen
from jaxmotif.system import threads

_SHARES = 4  # of the held-out rows; each is scored by a mix of the others
_WORTHWHILE, _ROWS_WORTH = 0.002, 2  # A stage must save this share of the loss, and so many rows'.
_LEAST_SCALE = 0.1  # A stage that was worth adding stays in the model, to be read.


class Mix(NamedTuple):
    """score = shift + Σ scale × a stage's score"""

    scales: np.ndarray  # [stages]
    shifts: np.ndarray  # [outputs]

    def apply(self, parts: np.ndarray) -> np.ndarray:
        return np.tensordot(self.scales, parts, 1) + self.shifts[:, None]


class Mixed(NamedTuple):
    model: Model
    scores: np.ndarray  # [outputs, rows] held out
    stages: list[dict[str, Any]]  # for the model's record


class _HeldOut(NamedTuple):
    targets: np.ndarray  # [outputs, rows]
    weights: np.ndarray  # [rows]
    shares: np.ndarray  # [rows]; a group is in one
    loss: Loss

    @classmethod
    def of(cls, data: Prepared) -> "_HeldOut":
        rows = data.validation.counted
        groups = np.unique(data.validation.groups.numbers[rows], return_inverse=True)[1]
        weights = data.weights[rows] / data.weights[rows].mean()
        return cls(data.truth.targets[:, rows], weights, groups % _SHARES, data.loss)

    def error(self, scores: np.ndarray) -> float:
        return float(np.sum(self.loss.value(self.targets, scores) @ self.weights))

    def explained(self, scores: np.ndarray) -> float:
        """The share of a constant's loss that they save."""
        nothing = np.zeros((0, *scores.shape))
        return 1 - self.error(scores) / max(self.error(_fit(nothing, self).apply(nothing)), 1e-300)


def calibration(scores: np.ndarray, data: Prepared) -> Mix:
    """For one stage's scores."""
    return _fit(scores[None, :, data.validation.counted], _HeldOut.of(data))


def explained(scores: np.ndarray, data: Prepared) -> float:
    """The share of the held-out loss that one stage's scores save, once they are calibrated."""
    calibrated = calibration(scores, data).apply(scores[None])
    return _HeldOut.of(data).explained(calibrated[:, data.validation.counted])


def mix(found: Sequence[Findings], data: Prepared) -> Mixed:
    """Adds the stages in turn, each if it has a signal and lowers the held-out loss."""
    unmixed = next((own for own in found if own.name == "patterns"), None)
    if unmixed and len(found) == 1 and data.options.is_plain:
        return Mixed(unmixed.fit_all(), unmixed.scores, [])
    held_out, rows = _HeldOut.of(data), data.validation.counted
    least = max(_WORTHWHILE, _ROWS_WORTH / rows.sum())
    kept: list[Findings] = []
    records: list[dict[str, Any]] = []
    scores, reached = np.zeros(data.truth.targets.shape), -np.inf
    for own in found:
        records.append({"name": own.name, "score": None, "explained": None})
        if not own.has_signal:
            continue
        crossed = _crossed(_parts([*kept, own], rows), held_out)
        if (share := held_out.explained(crossed)) > reached + least:
            kept, reached, scores[:, rows] = [*kept, own], share, crossed
            records[-1] |= {"score": findings.validation(data, scores).lead(), "explained": share}
    for own in kept[1:-1]:  # A later stage may have made it needless. Patterns stay, to be read.
        rest = _parts([other for other in kept if other is not own], rows)
        if own is not unmixed and held_out.explained(_crossed(rest, held_out)) > reached - least:
            return mix([o._replace(has_signal=False) if o is own else o for o in found], data)
    is_alone = [own.name for own in kept] == ["patterns"]
    if unmixed and (not kept or (is_alone and data.options.is_plain)):
        return Mixed(unmixed.fit_all(), unmixed.scores, records)
    best = _fit(_parts(kept, rows).reshape(-1, *held_out.targets.shape), held_out)
    if not kept:
        scores += best.shifts[:, None]
    return Mixed(
        _summed(data, threads.each(lambda own: own.fit_all(), kept), best), scores, records
    )


def _parts(found: Sequence[Findings], rows: np.ndarray) -> np.ndarray:
    return np.array([own.scores[:, rows] for own in found])


def _crossed(parts: np.ndarray, held_out: _HeldOut) -> np.ndarray:
    """[outputs, rows] scores, each from a mix that was fitted without the row's group."""
    scores = parts.mean(0)
    for share in range(_SHARES):
        own = held_out.shares == share
        if own.any() and not own.all():
            others = held_out._replace(weights=held_out.weights * ~own)
            scores[:, own] = _fit(parts, others).apply(parts[..., own])
    return scores


def _fit(parts: np.ndarray, held_out: _HeldOut) -> Mix:
    """For scores [stages, outputs, rows]. One row's worth of prior draws the mix to their mean."""
    count, (targets, weights, _, loss) = len(parts), held_out
    means, unit = parts.mean(2), 1.0 if loss.name in losses.FOR_CLASSES else targets.std() or 1.0
    centred, prior = parts - means[..., None], np.full(count, 1 / max(count, 1))
    start = prior @ means if count else targets.mean(1)
    pull = held_out.error(np.broadcast_to(start[:, None], targets.shape)) / weights.sum() + 1e-30

    def derivatives(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        scores = Mix(values[:count], start + unit * values[count:]).apply(centred)
        slopes, curvatures = loss.derivatives(targets, scores)
        return scores, slopes * (weights / pull), curvatures * (weights / pull)

    usual = np.append(prior, np.zeros(len(targets)))
    ridges = np.append(np.ones(count), np.full(len(targets), 0.01))

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        scores, slopes, _ = derivatives(values)
        away = values - usual
        gradient = np.append(np.tensordot(centred, slopes), unit * slopes.sum(1)) + ridges * away
        return held_out.error(scores) / pull + ridges @ away**2 / 2, gradient

    curvatures = derivatives(usual)[2]
    diagonal = np.append(np.tensordot(centred**2, curvatures), unit**2 * curvatures.sum(1))
    least = np.append(np.full(count, _LEAST_SCALE), np.full(len(targets), -np.inf))
    values = lbfgs.minimize(objective, usual, diagonal + ridges, least=least)
    return Mix(values[:count], start + unit * values[count:] - values[:count] @ means)


def _summed(data: Prepared, models: Sequence[Model], mix: Mix) -> Model:
    def scaled(term: Any, scale: float) -> Any:
        return term._replace(weights=tuple(scale * weight for weight in term.weights))

    pairs = list(zip(models, mix.scales.tolist(), strict=True))
    intercepts = mix.shifts + sum(scale * np.array(model.intercepts) for model, scale in pairs)
    return findings.model(
        data,
        intercepts=tuple(intercepts.tolist()),
        patterns=tuple(t._replace(weight=s * t.weight) for m, s in pairs for t in m.patterns),
        motifs=tuple(scaled(motif, scale) for model, scale in pairs for motif in model.motifs),
        filters=tuple(scaled(own, scale) for model, scale in pairs for own in model.filters),
        composition=_merged([(block, s) for model, s in pairs for block in model.composition]),
    )


def _merged(blocks: Sequence[tuple[Block, float]]) -> tuple[Block, ...]:
    """One for each kind, with its weights scaled, summed and kept to seven digits."""
    merged = []
    for kind in dict.fromkeys(block.kind for block, _ in blocks):
        own = [(block, scale) for block, scale in blocks if block.kind == kind]
        places = {
            name: at for at, name in enumerate(dict.fromkeys(n for b, _ in own for n in b.names))
        }
        weights = np.zeros((len(own[0][0].weights), len(places)))
        for block, scale in own:
            weights[:, [places[name] for name in block.names]] += scale * np.array(block.weights)
        digits = 6 - math.floor(math.log10(abs(weights).max() + 1e-100))
        merged.append(own[0][0]._replace(names=tuple(places), weights=frozen(weights, digits)))
    return tuple(merged)
