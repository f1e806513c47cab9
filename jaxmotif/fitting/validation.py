"""The held-out rows and their scores. Every score and p-value that a fit prints comes from here."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from jaxmotif.core import metrics, uncertainty
from jaxmotif.core.labels import Labels
from jaxmotif.data.groups import Groups


class Validation(NamedTuple):
    truth: Labels
    weights: np.ndarray  # [rows] as given, without any balancing of the classes
    groups: Groups
    masks: list[np.ndarray]  # for each fold, [rows] whether the row is held out
    scores: np.ndarray | None = None  # [outputs, rows] from the model that didn't see the row

    def joined(self, by_fold: Iterable[np.ndarray]) -> np.ndarray:
        """[outputs, rows] from each fold's scores [outputs, its rows]."""
        scores = np.zeros(self.truth.targets.shape)
        for mask, own in zip(self.masks, by_fold, strict=True):
            scores[:, mask] = own
        return scores

    def fold(self, number: int) -> "Validation":
        return self._replace(masks=[self.masks[number]])

    @property
    def counted(self) -> np.ndarray:
        """[rows] whether the row is held out, and has weight."""
        return np.any(self.masks, axis=0) & (self.weights > 0)

    def measures(self) -> dict[str, Any]:
        return metrics.summarize(*self._counted_rows()[:3])

    def lead(self) -> float | None:
        """The AUC, or Pearson's r."""
        return self.measures()[metrics.leading(self.truth.classes)]

    def record(self) -> dict[str, Any]:
        """The fields of a model's `training`."""
        if not self.masks:
            return {"held_out": None, "folds": [], "curves": []}
        truth, scores, weights, _ = self._counted_rows()
        outputs = zip(truth.targets, scores.T, strict=True)
        record: dict[str, Any] = {
            "held_out": self.measures() | {"interval": self._interval(self.lead())},
            "folds": [self.fold(number).measures() for number in range(len(self.masks))],
            "curves": [metrics.curve(*o, weights, is_class=bool(truth.classes)) for o in outputs],
        }
        if len(truth.classes) == 2:
            record["precisions"] = metrics.precision_curve(truth.values > 0, scores[:, 0], weights)
        return record

    def p_value(self) -> float:
        """That the scores of any output agree with the labels this well by chance."""
        assert self.scores is not None
        centred = self.joined(  # Each fold has its own intercept.
            own - np.average(own, 1, self.weights[mask])[:, None]
            for mask, own in ((mask, self.scores[:, mask]) for mask in self.masks)
        )
        truth, scores, _, groups = self._replace(scores=centred)._counted_rows()
        weights = self._votes()
        outputs = list(zip(truth.targets, scores.T, strict=True))
        ranked = [uncertainty.rank_association(*own, weights, groups) for own in outputs]
        z_scores = ranked + [
            uncertainty.score_association(*own, weights, groups) for own in outputs
        ]
        if len(outputs) > 1:
            # Small classes may convince only together. Their overlap at most doubles the variance.
            z_scores.append(sum(ranked) / math.sqrt(2 * len(outputs)))
        return min(len(z_scores) * uncertainty.p_value(max(z_scores) / self._overlap()), 1)

    def _counted_rows(self) -> tuple[Labels, np.ndarray, np.ndarray, np.ndarray]:
        assert self.scores is not None
        rows = self.counted
        truth = self.truth._replace(values=self.truth.values[rows])
        return truth, self.scores[:, rows].T, self.weights[rows], self.groups.numbers[rows]

    def _votes(self) -> np.ndarray:
        """[counted rows] their weights in a test, where a large family would drown all others.

        Relatives count as one row. A given group may be as close, or a whole chromosome, so it
        counts as the root of its size.
        """
        rows = self.counted
        numberings = self.groups.families[rows], self.groups.numbers[rows]
        family, group = (np.bincount(numbers)[numbers] for numbers in numberings)
        return self.weights[rows] / np.sqrt(family * group)

    def _overlap(self) -> float:
        """The factor on a standard error for folds that judge each other.

        A chance likeness between rows of two folds counts twice, once as each is held out.
        """
        sizes = np.array([self.weights[mask].sum() for mask in self.masks])
        mutual = (sizes.sum() - sizes) / (self.weights.sum() - sizes)
        return math.sqrt(1 + np.average(mutual, weights=sizes))

    def _interval(self, score: float | None) -> list[float] | None:
        """The 95% interval of the AUC, or of Pearson's r."""
        if score is None:
            return None
        truth, scores, weights, groups = self._counted_rows()
        error = uncertainty.standard_error(truth, scores, weights, groups) * self._overlap()
        trials, least = len(np.unique(groups)), 0 if truth.classes else -1
        if len(truth.classes) == 2:
            trials = min(len(np.unique(groups[truth.values == label])) for label in range(2))
        span = 1 - least
        ends = uncertainty.interval((score - least) / span, error / span, trials=trials)
        return [least + span * end for end in ends]
