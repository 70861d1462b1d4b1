"""From windows to quantiles. Windows are in reverse time order, and padded with NaN at the end.

The process models the square roots of the values. A quantile is its forecast times that quantile of the past ratios
of values to backcasts. So it keeps the zeros and the skew of the series' own demand.
"""

import numpy as np

from zoo_gp.kernels import Cycles
from zoo_gp.posterior import compute_posterior

_OUTLIER_DEVIATIONS = 2.5
_RECENT_WEEK_COUNT = 26
_MIN_MEAN_SALES_PER_WEEKDAY = 4  # with fewer, a weekday without a sale may be chance
_RATIO_COUNT, _RATIO_HALF_LIFE = 200, 90


def forecast_quantiles(
    windows: np.ndarray, season_factors: np.ndarray, cycles: Cycles, levels: tuple[float, ...]
) -> np.ndarray:
    """[B, H, levels]

    Args:
        windows: [B, L], newest first.
        season_factors: [B, L + H]: the shared season over each window and its horizon, oldest first.
        cycles: The seasonal cycles of the data.
        levels: The quantile levels to forecast.
    """
    windows = _mask_constant_padding(windows)
    length, minimum = windows.shape[1], np.nanmin(windows, 1, keepdims=True)
    # Signed values are shifted so far from zero that roots and ratios act on them as sums and differences do.
    is_signed = minimum < 0
    floor = np.where(is_signed, minimum - 1e4 * (np.nanmax(windows, 1, keepdims=True) - minimum), 0)
    season_factors = np.where(is_signed, 1, season_factors)
    past_factors, future_factors = season_factors[:, :length][:, ::-1], season_factors[:, length:]
    roots, horizon = np.sqrt(windows - floor), future_factors.shape[1]

    forecast, backcast = compute_posterior(_cap_outliers(roots / past_factors), horizon, cycles)
    min_root = 0.05 * np.nanmean(roots, 1, keepdims=True) + 1e-150
    expected = np.maximum((backcast * past_factors)[:, :_RATIO_COUNT], min_root) ** 2
    ratios = np.nan_to_num(roots[:, :_RATIO_COUNT] ** 2 / expected)
    weights = np.nan_to_num(expected) * 0.5 ** (np.arange(expected.shape[1]) / _RATIO_HALF_LIFE)
    ratio_quantiles = np.quantile(ratios, levels, axis=1, weights=weights, method="inverted_cdf").T
    is_open = is_signed | _find_open_weekdays(roots, horizon, cycles.short)
    point = (forecast * future_factors).clip(0) ** 2 * is_open
    return floor[..., None] + point[..., None] * ratio_quantiles[:, None]


def _mask_constant_padding(windows: np.ndarray) -> np.ndarray:
    """A series that starts by repeating one value was padded with it. Zeros are kept: they are days without a sale."""
    oldest = windows[np.arange(len(windows)), (~np.isnan(windows)).sum(1) - 1, None]
    in_first_run = np.logical_and.accumulate(((windows == oldest) | np.isnan(windows))[:, ::-1], 1)[:, ::-1]
    is_padding = in_first_run & np.roll(in_first_run, 1, 1) & (oldest != 0) & ~in_first_run[:, :1]
    return np.where(is_padding, np.nan, windows)


def _find_open_weekdays(roots: np.ndarray, horizon: int, week_length: int) -> np.ndarray:
    """[B, H]: false on a weekday without any recent sale, if the average weekday has had several."""
    week_count = min(roots.shape[1] // week_length, _RECENT_WEEK_COUNT)
    weeks = roots[:, : week_count * week_length].reshape(len(roots), week_count, week_length)
    sale_counts = (weeks[..., ::-1] > 0).sum(1)  # column j is the weekday of lead j
    is_sparse = sale_counts.mean(1, keepdims=True) < _MIN_MEAN_SALES_PER_WEEKDAY
    return ((sale_counts > 0) | is_sparse)[:, np.arange(horizon) % week_length]


def _cap_outliers(roots: np.ndarray) -> np.ndarray:
    """So that one bulk order is not fitted as a new level or a season."""
    is_sale = roots > 0
    counts = is_sale.sum(1, keepdims=True).clip(1)
    mean = roots.sum(1, keepdims=True, where=is_sale) / counts
    deviation = np.sqrt(((roots - mean) ** 2).sum(1, keepdims=True, where=is_sale) / counts)
    return np.minimum(roots, mean + _OUTLIER_DEVIATIONS * deviation)
