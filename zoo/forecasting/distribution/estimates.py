"""Uncalibrated forecasts, and the expected size of their errors."""

from typing import NamedTuple, Self

import numpy as np

from zoo.core.quantiles import interpolate_quantiles
from zoo.forecasting.distribution.normal import compute_normal_scores, compute_stratified_normal_scores
from zoo.forecasting.inputs.history import RecentStatistics
from zoo.options.types import median_index

_ACTIVITY_BOUNDS = (1e-9, 0.1, 0.4)  # shares of recent periods with a sale
ACTIVITY_GROUP_COUNT = len(_ACTIVITY_BOUNDS) + 1
_MAX_INTERMITTENT_SHARE = 0.2
_MEAN_LEVEL_COUNT = 200


class Estimate(NamedTuple):
    """The uncalibrated forecasts at N origins, in the user's units.

    Attributes:
        point: [N, H]
        total: [N]: the expected sum over the horizon.
        quantiles: [N, H, Q] at the requested levels. None if the model has no quantiles of its own.
    """

    point: np.ndarray
    total: np.ndarray
    quantiles: np.ndarray | None

    @classmethod
    def from_outputs(
        cls, outputs: np.ndarray, model_levels: tuple[float, ...], requested_levels: tuple[float, ...], floor: float
    ) -> Self:
        """From a model's outputs.

        Args:
            outputs: [N, H, model levels or 1]
            model_levels: The model's own quantile levels. Empty for a point forecast.
            requested_levels: The levels to interpolate, along their normal scores.
            floor: The lowest possible value.
        """
        outputs = np.sort(outputs, 2).clip(floor)
        point = outputs[..., median_index(model_levels)]
        if len(model_levels) < 2:
            return cls(point, point.sum(1), None)
        mean_weights, weights = (
            interpolate_quantiles(np.eye(len(model_levels)), compute_normal_scores(model_levels), scores)
            for scores in (compute_stratified_normal_scores(_MEAN_LEVEL_COUNT), compute_normal_scores(requested_levels))
        )
        # Medians of skewed demand add up to too little, so a total adds up means.
        return cls(point, (outputs @ mean_weights.mean(1)).sum(1), outputs @ weights)

    @property
    def base_quantiles(self) -> np.ndarray:
        """[N, H, Q or 1]: what a calibration adds its offsets to."""
        return self.point[..., None] if self.quantiles is None else self.quantiles

    def select(self, index: np.ndarray) -> "Estimate":
        """The forecasts at `index`: a mask or an array of indices."""
        return Estimate(self.point[index], self.total[index], None if self.quantiles is None else self.quantiles[index])

    def collapse_quantiles(self) -> Self:
        """With every quantile at the point forecast."""
        if self.quantiles is None:
            return self
        return self._replace(quantiles=np.broadcast_to(self.point[..., None], self.quantiles.shape))

    def adjust_intermittent_totals(self, recent: RecentStatistics) -> Self:
        """Raise the totals of intermittent series towards their `recent` mean.

        Most of such a series' demand lies beyond the model's highest quantile.
        """
        if self.quantiles is None:
            return self
        shortfall = (recent.mean * self.point.shape[1] - self.total).clip(0)
        intermittency = (1 - (recent.active_share / _MAX_INTERMITTENT_SHARE) ** 2).clip(0)
        return self._replace(total=self.total + shortfall * intermittency)


class ErrorScale(NamedTuple):
    """The expected size of the errors of an `Estimate`, up to a common factor.

    Attributes:
        period: [N, H]
        total: [N]
        group: [N]: the activity group, from 0 for no recent sale. All measurements are in group 0.
    """

    period: np.ndarray
    total: np.ndarray
    group: np.ndarray

    @classmethod
    def from_estimate(cls, estimate: Estimate, recent: RecentStatistics, spreads: np.ndarray, is_demand: bool) -> Self:
        """Derive the scale from the values before each origin.

        Args:
            estimate: The forecasts.
            recent: Of the values before their origins.
            spreads: [N]: each series' long-run spread, the only guide where its recent values are constant.
            is_demand: Whether the values are sales.
        """
        horizon, level = estimate.point.shape[1], recent.mean
        if not is_demand:
            noise = np.maximum(recent.deviation, spreads * np.where(recent.known_count < 3, 1, 0.01))
            return cls(np.tile(noise[:, None], horizon), horizon * noise, np.zeros(len(noise), int))
        noise = np.sqrt(recent.deviation**2 + level**2 / recent.known_count.clip(1) + (0.01 * spreads) ** 2)
        # As for a count, the deviation of demand grows with the square root of its expected value.
        offset = 0.1 * level + 0.01 * spreads + 1e-300
        period = noise[:, None] * np.sqrt((estimate.point + offset[:, None]) / (level + offset)[:, None])
        drift = 0.15 * np.maximum(estimate.total, horizon * level)  # an error in the level accumulates linearly
        total = np.sqrt(horizon * noise**2 + drift**2)
        return cls(period, total, np.searchsorted(_ACTIVITY_BOUNDS, recent.active_share))

    def select(self, index: np.ndarray) -> "ErrorScale":
        """The scales at `index`: a mask or an array of indices."""
        return ErrorScale(self.period[index], self.total[index], self.group[index])
