"""The normal equations of a regression on every window of a series, in time linear in its length.

A window x with mean μ and spread σ has the features φ = [x − μ; σ], and the target y − μ.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from zoo_linear.normal_equations import NormalEquations

_CHANGES_PER_PRODUCT = 4096


def sum_over_windows(values: np.ndarray, weights: np.ndarray, lookback: int) -> NormalEquations:
    """Of the series `values`, with `weights` for each of its runs of `lookback` + horizon values."""
    mean, square = (_compute_running_mean(part, lookback)[: len(weights)] for part in (values, values**2))
    spread = np.sqrt((square - mean**2).clip(0))
    products = compute_window_gram(values, weights)
    with_mean = products[:, :lookback].mean(1)
    centred = products[:lookback] - with_mean[:lookback, None] - with_mean + with_mean[:lookback].mean()
    with_spread = np.correlate(values, weights * spread) - weights @ (spread * mean)
    past, ahead = np.split(np.vstack([centred, with_spread]), [lookback], axis=1)
    return NormalEquations(np.c_[past, np.r_[with_spread[:lookback], weights @ spread**2]], ahead)


def compute_window_gram(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """G[i, j] = Σₜ `weights`[t]·`values`[t + i]·`values`[t + j].

    One step down a diagonal moves every window by one, which matters only where the weight changes.
    """
    length = len(values) - len(weights) + 1
    changes = -np.diff(weights, prepend=0, append=0)
    changed, runs = np.flatnonzero(changes), sliding_window_view(values, length - 1)
    products = np.zeros((length, length))
    for part in np.split(changed, range(_CHANGES_PER_PRODUCT, len(changed), _CHANGES_PER_PRODUCT)):
        products[1:, 1:] += (runs[part].T * changes[part]) @ runs[part]
    products[0] = products[:, 0] = np.correlate(values, weights * values[: len(weights)])
    for row in range(1, length):
        products[row, 1:] += products[row - 1, :-1]
    return products


def _compute_running_mean(values: np.ndarray, window: int) -> np.ndarray:
    sums = np.r_[0, values.cumsum()]
    return (sums[window:] - sums[:-window]) / window
