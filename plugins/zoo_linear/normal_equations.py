"""Ridge regression in closed form, for both of this plugin's regressions."""

from typing import NamedTuple, Self

import numpy as np


class NormalEquations(NamedTuple):
    """Weighted sums over the rows of a regression. Those of two sets of rows add up.

    Attributes:
        gram: Σwφφᵀ, [features, features]
        cross: Σwφyᵀ, [features, targets]
    """

    gram: np.ndarray
    cross: np.ndarray

    @classmethod
    def from_rows(cls, features: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        """From `features` [N, F], `targets` [N, …] and `weights` [N]."""
        weighted = features.T * weights
        return cls(weighted @ features, weighted @ targets)

    def add(self, other: "NormalEquations") -> "NormalEquations":
        """The sums over these rows and the `other` ones."""
        return NormalEquations(self.gram + other.gram, self.cross + other.cross)

    @property
    def mean_square(self) -> float:
        """A feature's mean sum of squares, as a unit for penalties. Positive even if all features are zero."""
        return max(float(self.gram.diagonal().mean()), 1e-6)

    def solve(self, penalty: float) -> np.ndarray:
        """The coefficients [features, targets] under this `penalty` on their squares."""
        return np.linalg.solve(self.gram + penalty * np.eye(len(self.gram)), self.cross)

    def compute_held_out_errors(self, held_out: "NormalEquations", penalties: np.ndarray) -> np.ndarray:
        """For each of the `penalties`, the squared error on the `held_out` rows, less that of forecasting zero."""
        basis, shrinkage = self._decompose(penalties)
        unshrunk = basis.T @ self.cross
        quadratic = (basis.T @ held_out.gram @ basis) * (unshrunk @ unshrunk.T)
        linear = (unshrunk * (basis.T @ held_out.cross)).sum(1)
        return ((shrinkage @ quadratic - 2 * linear) * shrinkage).sum(1)

    def compute_leave_one_out_errors(
        self, features: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalties: np.ndarray
    ) -> np.ndarray:
        """For each of the `penalties`, the weighted squared error of each row when it is left out of the fit.

        `features` and `targets` are these equations' own rows, centred by their `weights` for an intercept.
        """
        basis, shrinkage = self._decompose(penalties)
        rotated, unshrunk = features @ basis, basis.T @ self.cross
        leverages = weights * (1 / weights.sum() + shrinkage @ np.square(rotated).T)  # [penalties, N]
        squared = np.array([np.square(targets - rotated * factors @ unshrunk).sum(1) for factors in shrinkage])
        return (weights * squared / np.square(1 - leverages).clip(1e-30)).sum(1)

    def _decompose(self, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The eigenvectors, and the factor [penalties, features] by which each penalty scales each of them."""
        eigenvalues, basis = np.linalg.eigh(self.gram)
        return basis, 1 / (eigenvalues.clip(0) + penalties[:, None])
