"""The origins in the held-out periods, and the forecasts from them that calibrate a forecaster and backtest it."""

from typing import NamedTuple, Self

import numpy as np

from zoo.core.windows import Origins
from zoo.forecasting.distribution.calibration import Calibration
from zoo.forecasting.distribution.estimates import ErrorScale, Estimate
from zoo.forecasting.distribution.shocks import resample_common_shocks
from zoo.forecasting.inputs.history import gather_actuals
from zoo.forecasting.plan import ForecastPlan
from zoo.io.dataset import Dataset

_MIN_ORIGINS, _MAX_ORIGINS, _MAX_BACKTEST_ORIGINS = 8, 64, 8
_TARGET_WINDOW_COUNT = 20_000
_MAX_CALIBRATION_WINDOWS = 32_000  # more would not change the quantiles measurably


class HeldOutOrigins(NamedTuple):
    """A grid of series and origins.

    Attributes:
        origins: By series, and within a series the oldest first.
        is_calibrating: [N]: a mask of those that calibrate. With very many series, the others only backtest.
        overlap: How many of the windows make one independent window.
    """

    origins: Origins
    is_calibrating: np.ndarray
    overlap: float

    @classmethod
    def from_plan(cls, plan: ForecastPlan, dataset: Dataset, max_count: int | None = None) -> Self:
        """Spread origins evenly over the periods of `dataset` that `plan` holds out.

        To stay within `max_count` windows, origins are dropped first, and then series.
        """
        first, last = dataset.period_count - plan.held_out_count, dataset.period_count - plan.horizon
        target_count = _TARGET_WINDOW_COUNT if max_count is None else min(max_count, _TARGET_WINDOW_COUNT)
        count = min(last - first + 1, max(_MIN_ORIGINS, target_count // max(len(dataset.ids), 1)), _MAX_ORIGINS)
        periods = np.linspace(first, last, count).round().astype(int)
        shuffled = np.random.default_rng(0).permutation(dataset.ids.argsort())
        series = np.sort(shuffled if max_count is None else shuffled[: max(1, max_count // count)])
        origins = Origins(np.repeat(series, count), np.tile(periods, len(series)))
        is_calibrating = np.isin(series, shuffled[: _MAX_CALIBRATION_WINDOWS // count]).repeat(count)
        is_kept = is_calibrating | np.isin(origins.period, select_backtest_periods(periods, plan, dataset.period_count))
        return cls(origins.select(is_kept), is_calibrating[is_kept], max(1, count * plan.horizon / plan.held_out_count))


class HeldOutForecasts(NamedTuple):
    """Uncalibrated forecasts of held-out periods, from before the model was fitted on them.

    Attributes:
        origins: Where each starts.
        estimate: The forecasts.
        scale: Their expected errors.
    """

    origins: Origins
    estimate: Estimate
    scale: ErrorScale

    def select(self, index: np.ndarray) -> "HeldOutForecasts":
        """The forecasts at `index`: a mask or an array of indices."""
        return HeldOutForecasts(self.origins.select(index), self.estimate.select(index), self.scale.select(index))

    def fit_calibration(self, dataset: Dataset, levels: tuple[float, ...], overlap: float) -> Calibration:
        """Calibrate these `levels` on `dataset` up to the last window. `overlap` windows make an independent one."""
        horizon, periods = self.estimate.point.shape[1], self.origins.period
        actual, factors = gather_actuals(dataset, self.origins, horizon), None
        if dataset.is_demand:
            history = dataset.values[:, : periods.max(initial=0) + horizon]
            factors = resample_common_shocks(periods, self.estimate, self.scale, actual, history, overlap)
        return Calibration.from_errors(
            self.estimate, self.scale, actual, levels, overlap, factors, checks_width=not dataset.is_demand
        )


def select_backtest_periods(periods: np.ndarray, plan: ForecastPlan, period_count: int) -> list[int]:
    """Of the ascending origin `periods`, some whose windows do not overlap, the newest first.

    Except for the newest, they lie in the last two thirds of what `plan` holds out of `period_count` periods, so that
    earlier windows are left to calibrate on.
    """
    earliest = max(period_count - 2 * plan.held_out_count // 3, periods[0] + plan.horizon)
    selected = [int(periods[-1])]
    for period in periods[::-1].tolist():
        if earliest <= period <= selected[-1] - plan.horizon and len(selected) < _MAX_BACKTEST_ORIGINS:
            selected.append(period)
    return selected
