"""The best few columns of a quadratic ½βᵀGβ − bᵀβ, with every single change priced exactly."""

from typing import NamedTuple

import numpy as np


class Subset(NamedTuple):
    """The minimum over the chosen columns S. Each change is one step of Gaussian elimination."""

    chosen: np.ndarray  # [k] S
    weights: np.ndarray  # [k] β
    inverse: np.ndarray  # [k, k] of G[S, S]
    overlaps: np.ndarray  # [columns, k] G[:, S] times that inverse
    pulls: np.ndarray  # [columns] b − Gβ
    curvatures: np.ndarray  # [columns] what S leaves of the diagonal of G

    @classmethod
    def empty(cls, linear: np.ndarray, diagonal: np.ndarray) -> "Subset":
        none = np.zeros(0, int), np.zeros(0), np.zeros((0, 0)), np.zeros((len(linear), 0))
        return cls(*none, linear, diagonal)

    def gains(self) -> np.ndarray:
        """[columns] how far the minimum falls if one is added."""
        gains = self.pulls**2 / np.maximum(2 * self.curvatures, 1e-300)
        gains[self.chosen] = 0
        return gains

    def costs(self) -> np.ndarray:
        """[k] how far it rises if one is dropped."""
        return self.weights**2 / (2 * self.inverse.diagonal())

    def gains_in_place(self) -> np.ndarray:
        """[k] the largest gain, once that one has been dropped."""
        ratios = self.overlaps / self.inverse.diagonal()
        pulls = self.pulls[:, None] + ratios * self.weights
        curvatures = self.curvatures[:, None] + ratios * self.overlaps
        gains = pulls**2 / np.maximum(2 * curvatures, 1e-300)
        gains[self.chosen] = 0
        return gains.max(0, initial=0)

    def added(self, column: int, products: np.ndarray) -> "Subset":
        """Given its products with all columns, G[:, column]."""
        left, own = products - self.overlaps @ products[self.chosen], self.overlaps[column]
        weight, overlaps = self.pulls[column] / left[column], left / left[column]
        border = np.append(-own, 1)
        return Subset(
            np.append(self.chosen, column),
            np.append(self.weights, 0) + weight * border,
            np.pad(self.inverse, (0, 1)) + np.outer(border, border) / left[column],
            np.column_stack([self.overlaps - np.outer(overlaps, own), overlaps]),
            self.pulls - weight * left,
            self.curvatures - overlaps * left,
        )

    def dropped(self, number: int) -> "Subset":
        """Without chosen[number]."""
        kept, pivot = np.arange(len(self.chosen)) != number, self.inverse[number, number]
        shares, own = self.inverse[number, kept] / pivot, self.overlaps[:, number]
        return Subset(
            self.chosen[kept],
            self.weights[kept] - self.weights[number] * shares,
            self.inverse[np.ix_(kept, kept)] - pivot * np.outer(shares, shares),
            self.overlaps[:, kept] - np.outer(own, shares),
            self.pulls + own * self.weights[number] / pivot,
            self.curvatures + own**2 / pivot,
        )
