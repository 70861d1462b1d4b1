"""Shocks that are common to all products, such as a season that starts early.

The held-out periods hold only a few of them, however many products there are, so calibrating on them would bias every
later interval in their direction. The common factor is therefore divided out of the held-out demand, and resampled
symmetrically.
"""

import numpy as np

from zoo.core.metrics import suppress_empty_warnings
from zoo.forecasting.distribution.estimates import ErrorScale, Estimate
from zoo.forecasting.distribution.normal import compute_stratified_normal_scores

_TARGET_DRAW_COUNT = 2000
_UNPREDICTED_SHARE = 0.5  # of the change in all demand from one horizon to the next
_PRIOR_WEIGHT = 4  # of the history, in independent held-out origins


def resample_common_shocks(
    periods: np.ndarray, estimate: Estimate, scale: ErrorScale, actual: np.ndarray, history: np.ndarray, overlap: float
) -> np.ndarray:
    """Factors [draws, N] that replace the common shock in each window's actuals by a symmetric draw.

    Args:
        periods: [N]: the origin of each window.
        estimate: The forecasts of the windows.
        scale: Their expected errors.
        actual: [N, H]
        history: [series, periods]: the demand up to the end of the last window.
        overlap: How many of the windows make one independent window.
    """
    is_informative = (scale.group > 0) & ~np.isnan(actual).any(1)
    if not is_informative.any():
        return np.ones((1, len(periods)))
    unique_periods, period_indices = np.unique(periods, return_inverse=True)

    def sum_by_origin(totals: np.ndarray) -> np.ndarray:
        scaled = totals[is_informative] / scale.total[is_informative] + 0.05
        return np.bincount(period_indices[is_informative], scaled, len(unique_periods))

    actual_totals = actual.sum(1)
    sold = sum_by_origin(np.minimum(actual_totals, estimate.total + 5 * scale.total))
    expected = sum_by_origin(estimate.total)
    has_data = expected > 0
    shocks = np.log(np.where(has_data, sold, 1) / np.where(has_data, expected, 1))
    sample_variance, sample_weight = np.mean(shocks[has_data] ** 2), has_data.sum() / overlap
    prior_variance = max(
        _UNPREDICTED_SHARE**2 * _compute_change_variance(history, actual.shape[1]), sample_variance / 25
    )
    weight = sample_weight + _PRIOR_WEIGHT
    variance = (
        sample_variance ** (sample_weight / weight) * prior_variance ** (_PRIOR_WEIGHT / weight) * (1 + 1 / weight)
    )
    draws = _draw_normal_scores(np.lexsort([actual_totals, estimate.total, periods]))
    return np.exp(np.sqrt(variance) * draws - shocks[period_indices])


def _compute_change_variance(history: np.ndarray, horizon: int) -> float:
    """The mean square of the relative change in all demand from one horizon to the next."""
    span = max(1, min(horizon, history.shape[1] // 3))
    with suppress_empty_warnings():
        level = np.nan_to_num(np.nanmean(history / np.nanmean(history, 1, keepdims=True), 0))
    logs = np.log(np.convolve(level, np.ones(span) / span, "valid") + 0.05)
    return float(np.mean((logs[span:] - logs[:-span]) ** 2))


def _draw_normal_scores(order: np.ndarray) -> np.ndarray:
    """[draws, N]. They go to the windows in this order, so that the order of the series does not matter."""
    pair_count = _TARGET_DRAW_COUNT // (2 * len(order))
    scores = compute_stratified_normal_scores(max(1, pair_count) * len(order))
    draws = np.random.default_rng(0).permutation(scores).reshape(-1, len(order))
    return (np.concatenate([draws, -draws]) if pair_count else draws)[:, order.argsort()]
