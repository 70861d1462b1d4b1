"""Arithmetic on quantile forecasts, whose last axis holds the levels."""

from collections.abc import Sequence

import numpy as np

from zoo.core.ragged import Array


def compute_pinball_loss(errors: Array, levels: Array) -> Array:
    """Twice the pinball loss, so that the median's is its absolute error. For arrays and tensors alike.

    Args:
        errors: [..., Q]: the actual values less the quantiles.
        levels: [Q], of the same array type.
    """
    return abs(errors) + errors * (2 * levels - 1)


def interpolate_quantiles(quantiles: np.ndarray, levels: Sequence[float] | np.ndarray, requested: Array) -> np.ndarray:
    """[..., R]: linear between the levels, and flat beyond the outermost.

    Args:
        quantiles: [..., Q]
        levels: [Q], ascending. Pass normal scores, here and as `requested`, to interpolate along those.
        requested: [R], or [..., R] to give each forecast its own.
    """
    position = np.asarray(np.interp(requested, levels, np.arange(len(levels))))
    lower = np.broadcast_to(position.astype(int), (*quantiles.shape[:-1], position.shape[-1]))
    below, above = (
        np.take_along_axis(quantiles, index, -1) for index in (lower, (lower + 1).clip(max=len(levels) - 1))
    )
    return below + (position % 1) * (above - below)


def fit_error_growth(mean_errors: np.ndarray, leads: np.ndarray) -> float:
    """The power of the lead time, from 0 to 1, that best fits the noisy `mean_errors` at `leads`, counted from 1."""
    is_known = mean_errors > 0
    if is_known.sum() <= 2:
        return 0.0
    return float(np.clip(np.polyfit(np.log(leads[is_known]), np.log(mean_errors[is_known]), 1)[0], 0, 1))
