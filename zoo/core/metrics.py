"""Error metrics: streamed over the windows of a split, and over arrays of forecasts."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from zoo.errors import ZooError


class WindowErrors(NamedTuple):
    """The errors of all windows of a split.

    Attributes:
        by_window: [2, window_count]: the sum of squared errors, and their count.
        by_lead: [2, H]: the same, by lead time.
    """

    window_count: int
    mse: float
    mae: float
    by_window: np.ndarray
    by_lead: np.ndarray


def measure_errors(forecasts: Iterable[np.ndarray], actuals: np.ndarray, horizon: int) -> WindowErrors:
    """Score batches of forecasts without holding them all in memory.

    Args:
        forecasts: Batches [B, H, C] that cover every window of `actuals`, in order.
        actuals: [T, C]. NaN values are not scored.
        horizon: H.
    """
    targets = sliding_window_view(actuals, horizon, axis=0).mT
    counts = sliding_window_view((~np.isnan(actuals)).sum(1), horizon)
    has_gaps = np.isnan(actuals).any()
    window_count, absolute_sum, by_window, by_lead = 0, 0.0, np.zeros(len(targets)), np.zeros(targets[0].size)
    for batch in forecasts:
        target = targets[window_count : window_count + len(batch)]
        if batch.shape != target.shape:
            raise ZooError(f"The model returned forecasts of shape {batch.shape}, not {target.shape}.")
        errors = np.subtract(batch, target, dtype=np.float64, order="C").reshape(len(batch), -1)
        if has_gaps:
            errors[np.isnan(errors)] = 0
        absolute_sum += np.abs(errors, out=errors).sum()
        by_window[window_count : window_count + len(batch)] = np.square(errors, out=errors).sum(1)
        by_lead += errors.sum(0)
        window_count += len(batch)
    if window_count != len(targets):
        raise ZooError(f"The model forecast {window_count} of {len(targets)} windows.")
    means = float(by_window.sum() / counts.sum()), float(absolute_sum / counts.sum())
    leads = by_lead.reshape(horizon, -1).sum(1)
    return WindowErrors(window_count, *means, np.stack([by_window, counts.sum(1)]), np.stack([leads, counts.sum(0)]))


def compute_pooled_mean(values: np.ndarray) -> np.ndarray:
    """The mean of `values` over all axes but the first, ignoring NaN."""
    return np.nanmean(values.reshape(len(values), -1), 1)


def compute_accuracy(actual: np.ndarray, forecast: np.ndarray, prefix: str = "") -> dict[str, np.ndarray]:
    """The mae, rmse and r2 of `forecast`, pooled over all axes but the first, under names that start with `prefix`."""
    squared, variance = compute_pooled_mean((actual - forecast) ** 2), np.nanvar(actual.reshape(len(actual), -1), 1)
    return {
        f"{prefix}mae": compute_pooled_mean(np.abs(actual - forecast)),
        f"{prefix}rmse": np.sqrt(squared),
        f"{prefix}r2": 1 - squared / np.where(variance > 0, variance, np.nan),
    }


def compute_coverage(actual: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """1 where `actual` is between the outermost `quantiles` [..., Q], 0 where it is not, and NaN where it is NaN."""
    tolerance = 1e-6 * np.abs(actual)  # forecasts pass through float32
    inside = (quantiles[..., 0] <= actual + tolerance) & (actual - tolerance <= quantiles[..., -1])
    return np.where(np.isnan(actual), np.nan, inside)


@contextmanager
def suppress_empty_warnings() -> Iterator[None]:
    """Suppress NumPy's warning about an empty or all-NaN slice, for callers that expect NaN."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield
