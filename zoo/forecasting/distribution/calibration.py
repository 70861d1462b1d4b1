"""Conformal quantiles, for periods and for totals, from scaled errors at held-out origins.

Each quantile is the model's own, or else its point forecast, plus an offset times the series' error scale. Offsets are
pooled over series of similar activity. Totals have their own offsets, as the errors of periods are correlated.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from zoo.core.metrics import suppress_empty_warnings
from zoo.core.quantiles import fit_error_growth
from zoo.forecasting.distribution.estimates import ACTIVITY_GROUP_COUNT, ErrorScale, Estimate
from zoo.forecasting.distribution.normal import compute_normal_scores

_MAX_WIDTH_RATIO = 1.5  # of the model's interval to that of its errors
_OUTLIER_SCORE = 20  # times the expected error of a total
_MIN_GROUP_WINDOWS = 100  # independent ones, for a group to have its own offsets
_MIN_WINDOWS = 4


@dataclass(frozen=True, eq=False)
class Calibration:
    """The offsets that turn an `Estimate` into quantiles.

    Attributes:
        levels: [Q]: the quantile levels.
        growth: [H]: the relative size of the errors at each lead time.
        period_offsets: [activity groups, Q]
        total_offsets: [activity groups, Q]
        window_count: How many held-out forecasts it rests on. With none, errors are assumed to be normal.
        ignores_model_quantiles: Whether the offsets count from the point forecast although the model has quantiles.
    """

    levels: tuple[float, ...]
    growth: np.ndarray
    period_offsets: np.ndarray
    total_offsets: np.ndarray
    window_count: int
    ignores_model_quantiles: bool

    @classmethod
    def from_normal_errors(cls, levels: tuple[float, ...], horizon: int, has_model_quantiles: bool) -> Self:
        """At these `levels` over a `horizon`, without data. If `has_model_quantiles`, the periods keep those."""
        scores = np.tile(compute_normal_scores(levels), (ACTIVITY_GROUP_COUNT, 1))
        return cls(levels, np.ones(horizon), np.zeros_like(scores) if has_model_quantiles else scores, scores, 0, False)

    @classmethod
    def from_errors(
        cls,
        estimate: Estimate,
        scale: ErrorScale,
        actual: np.ndarray,
        levels: tuple[float, ...],
        overlap: float,
        factors: np.ndarray | None = None,
        checks_width: bool = False,
    ) -> Self:
        """Fit the offsets to held-out forecasts.

        Args:
            estimate: The forecasts at N origins.
            scale: Their expected errors.
            actual: [N, H], with NaN in gaps.
            levels: The quantile levels.
            overlap: How many of the windows make one independent window.
            factors: [draws, N]. Each window counts once for each draw, with its actuals times that factor.
            checks_width: Ignore model quantiles that are far too wide, as offsets could cancel all of their width.
        """
        horizon, is_usable = actual.shape[1], scale.total > 0
        window_count = int(is_usable.sum())
        if window_count < max(overlap, _MIN_WINDOWS) or np.isnan(actual[is_usable]).all():
            return cls.from_normal_errors(levels, horizon, estimate.quantiles is not None)
        ignores_quantiles = checks_width and _are_quantiles_too_wide(estimate, scale, actual, levels)
        estimate = estimate.collapse_quantiles() if ignores_quantiles else estimate
        with suppress_empty_warnings():
            growth = _fit_growth(np.abs((actual - estimate.point) / scale.period)[is_usable])
            drawn = actual[None] if factors is None else actual * factors[..., None]
            period_scores = (drawn[..., None] - estimate.base_quantiles) / (scale.period * growth)[..., None]
            totals = np.where(np.isnan(actual), estimate.point, drawn).sum(2)  # a gap counts as forecast exactly
            total_scores = (totals - estimate.total) / scale.total
        period_offsets, total_offsets = np.zeros((2, ACTIVITY_GROUP_COUNT, len(levels)))
        for group in range(ACTIVITY_GROUP_COUNT):
            mask = _select_group_windows(scale, group, overlap)
            independent_count = mask.sum() / overlap
            scores = period_scores[:, mask].reshape(-1, period_scores.shape[-1])
            period_offsets[group] = _compute_offsets(scores, levels, independent_count * horizon)
            scores = _drop_outliers(total_scores[:, mask].ravel(), group)[:, None]
            total_offsets[group] = _compute_offsets(scores, levels, independent_count)
        if estimate.quantiles is not None:
            period_offsets[:, np.equal(levels, 0.5)] = 0
        return cls(levels, growth, period_offsets, total_offsets, window_count, ignores_quantiles)

    def compute_quantiles(self, estimate: Estimate, scale: ErrorScale, floor: float) -> tuple[np.ndarray, np.ndarray]:
        """Sorted quantiles, at least `floor`, of the periods [N, H, Q] and totals [N, Q] of `estimate` at `scale`."""
        estimate = estimate.collapse_quantiles() if self.ignores_model_quantiles else estimate
        offsets = (scale.period * self.growth)[..., None] * self.period_offsets[scale.group, None]
        period, point = estimate.base_quantiles + offsets, estimate.point[..., None]
        if estimate.quantiles is not None:  # the model's median stays the median
            period = np.where(np.less(self.levels, 0.5), period.clip(max=point), period.clip(point))
        total = estimate.total[:, None] + scale.total[:, None] * self.total_offsets[scale.group]
        return np.sort(period, 2).clip(floor), np.sort(total, 1).clip(floor)


def _are_quantiles_too_wide(
    estimate: Estimate, scale: ErrorScale, actual: np.ndarray, levels: tuple[float, ...]
) -> bool:
    """A network's are after too few training steps."""
    if estimate.quantiles is None:
        return False
    is_usable = scale.total > 0
    error_width = np.ptp(np.nanquantile((actual - estimate.point)[is_usable] / scale.period[is_usable], levels))
    model_width = np.mean(np.ptp(estimate.quantiles[is_usable], axis=2) / scale.period[is_usable])
    return bool(model_width > _MAX_WIDTH_RATIO * error_width)


def _select_group_windows(scale: ErrorScale, group: int, overlap: float) -> np.ndarray:
    """A mask of the group's own windows if they are enough, or else of all active series', or else of all."""
    is_usable = scale.total > 0
    if (is_member := is_usable & (scale.group == group)).sum() / overlap >= _MIN_GROUP_WINDOWS:
        return is_member
    is_active = is_usable & (scale.group > 0)  # the errors of series without sales say nothing of the others
    return is_active if is_active.sum() >= _MIN_WINDOWS else is_usable


def _drop_outliers(scores: np.ndarray, group: int) -> np.ndarray:
    """For the most active group. Among few products, one exceptional order would set the quantiles of all totals."""
    is_inlier = scores < _OUTLIER_SCORE
    return scores[is_inlier] if group == ACTIVITY_GROUP_COUNT - 1 and is_inlier.mean() > 0.5 else scores


def _fit_growth(errors: np.ndarray) -> np.ndarray:
    """[H]: a power of the lead time with a geometric mean of 1, fitted to absolute errors [N, H]."""
    leads = np.arange(1, errors.shape[1] + 1)
    power = fit_error_growth(np.nanmean(errors.clip(max=np.nanquantile(errors, 0.99)), 0), leads)
    return np.exp(power * (np.log(leads) - np.log(leads).mean()))


def _compute_offsets(scores: np.ndarray, levels: tuple[float, ...], independent_count: float) -> np.ndarray:
    """The quantile of the scores [n, Q or 1] at each level, with the finite-sample correction outwards."""
    shares = (0.5 + (np.array(levels) - 0.5) * (independent_count + 1) / independent_count).clip(0, 1)
    with suppress_empty_warnings():
        by_column = map(np.nanquantile, scores.T, shares.reshape(scores.shape[1], -1))
        return np.nan_to_num(np.hstack(list(by_column)))
