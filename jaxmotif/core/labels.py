"""Classes or measurements, as numbers."""

from typing import NamedTuple

import numpy as np

Label = str | int | float | bool

HALVES = ("low", "high")  # stand in for the classes, where the labels are measurements


class Labels(NamedTuple):
    classes: tuple[Label, ...]  # none for measurements; of two, the positive comes last
    values: np.ndarray  # [rows] class numbers, or measurements

    @property
    def units(self) -> tuple[float, float]:
        """The centre and the spread by which measurements are standardised."""
        return (0.0, 1.0) if self.classes else (float(self.values.mean()), float(self.values.std()))

    def balanced(self, weights: np.ndarray) -> np.ndarray:
        """The rows' weights, scaled so that each class has the same total."""
        if not self.classes:
            return weights
        return weights / np.maximum(np.bincount(self.values, weights), 1e-30)[self.values]

    @property
    def targets(self) -> np.ndarray:
        """[outputs, rows]: measurements, or ±1 for the positive class or each class in turn."""
        if not self.classes:
            return self.values[None]
        outputs = [1] if len(self.classes) == 2 else range(len(self.classes))
        return np.array([np.where(self.values == output, 1.0, -1.0) for output in outputs])
