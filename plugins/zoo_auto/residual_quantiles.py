"""Quantiles for a member that gives only a point: its past residuals, in units of each window's recent spread."""

import numpy as np
from scipy.special import ndtri

from zoo.core.quantiles import fit_error_growth
from zoo.core.windows import Windows

_MIN_RESIDUAL_COUNT = 30
_MIN_SPREAD_PERIODS = 28


def compute_recent_spreads(windows: Windows, lookback: int) -> np.ndarray:
    """[B, 1, channels]: the standard deviation of the newest values of `windows`, at most `lookback` of them."""
    return windows.gather_history(min(lookback, max(2 * windows.horizon, _MIN_SPREAD_PERIODS))).std(1, keepdims=True)


def fit_quantile_offsets(
    residuals: np.ndarray, leads: np.ndarray, horizon: int, levels: tuple[float, ...], is_point_median: bool
) -> np.ndarray:
    """[horizon, levels]: how far each quantile lies above the point forecast, in units of the recent spread.

    Args:
        residuals: [N, leads, channels]: actuals less forecasts in those units, and NaN where unknown.
        leads: The steps ahead, from 0, that the residuals are of.
        horizon: Periods in a forecast.
        levels: The quantile levels, the median among them.
        is_point_median: Whether to keep the point as the median. On skewed data, a mean lies above it.
    """
    is_known = np.isfinite(residuals)
    if is_known.sum() < _MIN_RESIDUAL_COUNT:
        return np.tile(ndtri(levels), (horizon, 1))
    mean_errors = np.where(is_known, np.abs(residuals), 0).sum((0, 2)) / is_known.sum((0, 2)).clip(1)
    growth = np.arange(1, horizon + 1) ** fit_error_growth(mean_errors, leads + 1)
    quantiles = np.quantile((residuals / growth[leads, None])[is_known], levels)
    return np.outer(growth, quantiles - (quantiles[levels.index(0.5)] if is_point_median else 0))
