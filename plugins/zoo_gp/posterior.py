"""The posterior mean for many windows at once. Windows are in reverse time order, and padded with NaN at the end.

In that order, the leading block of one Cholesky factor is the factor of every shorter window. So series of any
length share it, and a batch costs one triangular solve for each noise variance.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular, toeplitz
from scipy.special import softmax

from zoo_gp.kernels import Cycles, compute_series_kernel

NOISE_VARIANCES = (0.025, 0.1, 0.4, 1.6, 6.4, 25.6)
_FACTOR_SIZE_STEP = 128  # batches of similar lengths share one cached factorisation


class Posterior(NamedTuple):
    """Posterior means of B windows of length L.

    Attributes:
        forecast: [B, horizon]
        backcast: [B, L]: each value of a window, predicted from the newer ones alone.
    """

    forecast: np.ndarray
    backcast: np.ndarray


def compute_posterior(windows: np.ndarray, horizon: int, cycles: Cycles) -> Posterior:
    """Average over the `NOISE_VARIANCES` by their likelihood, with each window's own variance profiled out.

    Args:
        windows: [B, L], newest first.
        horizon: How many periods to forecast.
        cycles: The seasonal cycles of the data.
    """
    is_known, length = ~np.isnan(windows), windows.shape[1]
    counts, mean = is_known.sum(1), np.nanmean(windows, 1, keepdims=True)
    centred = np.where(is_known, windows - mean, 0)
    scale = np.abs(centred).max(1, keepdims=True) + 1e-300
    z = (centred / scale).astype(np.float32)

    log_likelihoods, forecasts, residuals = [], [], []
    for full_factor, projection in _factorise_kernels(cycles, length + -length % _FACTOR_SIZE_STEP, horizon):
        factor = full_factor[:length, :length]
        innovations = solve_triangular(factor, z.T, lower=True, check_finite=False).T * is_known
        variance = np.einsum("bl,bl->b", innovations, innovations, dtype=np.float64) / counts + 1e-12
        log_determinant = np.log(factor.diagonal(), dtype=float).cumsum()[counts - 1]
        log_likelihoods.append(-0.5 * counts * np.log(variance) - log_determinant)
        forecasts.append(innovations @ projection[:length])
        residuals.append(innovations * factor.diagonal())
    weights = softmax(log_likelihoods, 0).astype(np.float32)[..., None]
    forecast, residual = (sum(map(np.multiply, weights, parts)) for parts in (forecasts, residuals))
    return Posterior(mean + scale * forecast, windows - scale * residual)


@lru_cache(maxsize=2)
def _factorise_kernels(cycles: Cycles, length: int, horizon: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each noise variance, the Cholesky factor [L, L], and the map [L, H] from its innovations to a forecast."""
    lags = np.arange(length + horizon)
    signal, factorisations = compute_series_kernel(cycles, lags), []
    cross_covariance = signal[1 + lags[:length, None] + lags[:horizon]]
    for noise_variance in NOISE_VARIANCES:
        factor = cholesky(toeplitz((signal + noise_variance * cycles.compute_noise(lags))[:length]), lower=True)
        projection = solve_triangular(factor, cross_covariance, lower=True)
        factorisations.append((factor.astype(np.float32), projection.astype(np.float32)))
    return factorisations
