"""The yearly season that all series share. It cannot be estimated from one sparse series, but can from many."""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from zoo.core.ragged import RaggedArray
from zoo_gp.easter import EASTER_METHODS, NO_EASTER, encode_easter_holidays
from zoo_gp.kernels import Cycles, compute_shared_residual_kernel, compute_shared_season_kernel

_MIN_CYCLE_COUNT = 0.8
_MAX_RATIO_TO_MEAN = 8


class SharedSeason(NamedTuple):
    """A factor on the square roots of the values, at any period. The field names are keys of the stored state.

    Attributes:
        steps: The periods that it was fitted to, ascending. Empty if the data are too short to show a season.
        weights: The dual weight of each of the `steps`.
        easter: The one of `EASTER_METHODS` whose holidays fit the data best.
        first_day: The day of period 0, counted from 1970, for daily data.
    """

    steps: np.ndarray
    weights: np.ndarray
    easter: int = NO_EASTER
    first_day: int = 0

    @classmethod
    def from_values(cls, target: RaggedArray, cycles: Cycles, max_length: int, first_day: int | None) -> Self:
        """Fit the season to the mean of all channels that are never negative.

        Args:
            target: The series, on one axis, with no period before 0.
            cycles: Their seasonal cycles.
            max_length: Fit to at most so many of the newest periods.
            first_day: The day of period 0, counted from 1970. None unless the data are daily.
        """
        sums, counts = _sum_relative_roots(target)
        # A period in which no series sold anything is a closure, which says nothing about the season.
        steps = np.flatnonzero(sums)[-max_length:]
        if not cycles.is_periodic or len(steps) < 2 or np.ptp(steps) < _MIN_CYCLE_COUNT * cycles.long:
            return cls(np.zeros(0, int), np.zeros(0))
        log_means, lags = np.log(sums[steps] / counts[steps] + 0.05), np.arange(np.ptp(steps) + 1)
        covariances = compute_shared_season_kernel(cycles, lags) + compute_shared_residual_kernel(cycles, lags)
        kernel = covariances[np.abs(steps[:, None] - steps)]
        methods, first_day = ((NO_EASTER,), 0) if first_day is None else (EASTER_METHODS, first_day)
        fits = {}
        for method in methods:
            holidays = encode_easter_holidays(first_day + steps, method)
            fits[method] = _fit_dual_weights(kernel + holidays @ holidays.T, log_means - log_means.mean())
        best_method = max(fits, key=lambda method: fits[method][0])
        return cls(steps, fits[best_method][1], best_method, first_day)

    def compute_factors(self, periods: np.ndarray, cycles: Cycles) -> np.ndarray:
        """The factor at each of `periods`, of any shape, for the `cycles` that it was fitted with."""
        span = np.arange(periods.min(), periods.max() + 1)
        # The kernel is stationary, so its product with the weights is a convolution.
        lags = np.abs(np.arange(span[0] - self.steps[-1], span[-1] - self.steps[0] + 1))
        dense_weights = np.bincount(self.steps - self.steps[0], self.weights)
        season = np.convolve(compute_shared_season_kernel(cycles, lags), dense_weights, "valid")
        fitted_holidays, holidays = (
            encode_easter_holidays(self.first_day + days, int(self.easter)) for days in (self.steps, span)
        )
        return np.exp(season + holidays @ (self.weights @ fitted_holidays))[periods - span[0]]


def _sum_relative_roots(target: RaggedArray) -> tuple[np.ndarray, np.ndarray]:
    """By period, the sum of √(value / its channel's mean) over the non-negative channels, and their count."""
    means = target.reduce_series(np.add) / target.lengths[:, None]
    is_included = (target.reduce_series(np.minimum) >= 0) & (means > 0)
    ratios = target.values / np.where(is_included, means, np.inf)[target.row_series]
    roots, periods = np.sqrt(ratios.clip(max=_MAX_RATIO_TO_MEAN)), target.row_periods
    return np.bincount(periods, roots.sum(1)), np.bincount(periods, is_included.sum(1)[target.row_series])


def _fit_dual_weights(kernel: np.ndarray, values: np.ndarray) -> tuple[float, np.ndarray]:
    """The log likelihood of `values`, with the variance profiled out, and `kernel`⁻¹ `values`."""
    factor = cho_factor(kernel)
    weights = cho_solve(factor, values)
    return -len(values) / 2 * np.log(values @ weights + 1e-12) - np.log(factor[0].diagonal()).sum(), weights
