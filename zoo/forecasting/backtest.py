"""A forecaster's accuracy on the periods that it held out, beside that of the seasonal naive forecast.

The forecasts are those that it made before its refit, so this costs no fit. The later ones are scored, with quantiles
that are calibrated afresh on only the earlier ones.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from zoo.core.extrapolation import repeat_seasonal_mean
from zoo.core.metrics import compute_accuracy, compute_coverage, compute_pooled_mean
from zoo.core.windows import Origins
from zoo.forecasting.forecaster import Forecaster, Forecasts
from zoo.forecasting.held_out import select_backtest_periods
from zoo.forecasting.inputs.history import gather_actuals, gather_recent_filled
from zoo.io.dataset import Dataset


class Backtest(NamedTuple):
    """Forecasts at N origins whose windows do not overlap, with what happened.

    Attributes:
        origins: Where each forecast starts.
        actual: [N, H]
        forecasts: The model's.
        baseline: [N, H]: the seasonal naive forecasts.
        season: The periods that the baseline repeats.
        is_calibrated: Whether there were earlier windows to calibrate the quantiles on.
    """

    origins: Origins
    actual: np.ndarray
    forecasts: Forecasts
    baseline: np.ndarray
    season: int
    is_calibrated: bool

    @classmethod
    def from_forecaster(cls, forecaster: Forecaster, dataset: Dataset) -> Self | None:
        """Of a `forecaster` that has just been fitted on `dataset`. None if it made no held-out forecast."""
        held_out, plan = forecaster.held_out_forecasts, forecaster.plan
        if held_out is None or not len(periods := held_out.origins.period):
            return None
        scored = select_backtest_periods(np.unique(periods), plan, dataset.period_count)
        earlier, later = (
            held_out.select(periods + plan.horizon <= scored[-1]),
            held_out.select(np.isin(periods, scored)),
        )
        starts = np.unique(earlier.origins.period)
        overlap = len(starts) * plan.horizon / (np.ptp(starts) + plan.horizon) if len(starts) else 1
        calibration = earlier.fit_calibration(dataset, plan.quantiles, max(1, overlap))

        season = dataset.panel.axis.season if dataset.panel.axis.season <= scored[-1] else 1
        recent = gather_recent_filled(dataset, later.origins, season)
        recent = np.where(np.isnan(recent), recent[:, -1:], recent)  # a series shorter than a season repeats its last
        return cls(
            later.origins,
            gather_actuals(dataset, later.origins, plan.horizon),
            forecaster.apply_calibration(dataset, later.estimate, later.scale, calibration),
            repeat_seasonal_mean(recent, season, plan.horizon),
            season,
            calibration.window_count > 0,
        )

    def compute_scores(self) -> dict[str, dict[str, float]]:
        """The accuracy of the "model" and of the "baseline", pooled over all windows."""

        def score_forecasts(point: np.ndarray, total: np.ndarray) -> dict[str, float]:
            scores = compute_accuracy(self.actual[None], point[None])
            scores |= compute_accuracy(self.actual.sum(1)[None], total[None], "total_")
            return {metric: float(value[0]) for metric, value in scores.items()}

        return {
            "model": score_forecasts(self.forecasts.point, self.forecasts.total),
            "baseline": score_forecasts(self.baseline, self.baseline.sum(1)),
        }

    def compute_series_scores(self) -> pd.DataFrame:
        """A row for each series that was scored, by its index. Totals are means over its windows."""
        errors = self.actual - self.forecasts.point
        by_window = {
            "mae": compute_pooled_mean(np.abs(errors)),
            "rmse": compute_pooled_mean(errors**2),
            "baseline_mae": compute_pooled_mean(np.abs(self.actual - self.baseline)),
            "actual_total": self.actual.sum(1),
            "forecast_total": np.where(np.isnan(self.actual).any(1), np.nan, self.forecasts.total),
        }
        by_series = pd.DataFrame(by_window).groupby(self.origins.series).mean()
        return by_series.assign(rmse=np.sqrt(by_series["rmse"]))

    def compute_coverage(self) -> dict[str, float | list[float]]:
        """How often the outermost quantiles held the actual value. Empty if that cannot be told out of sample."""
        if not self.is_calibrated or self.forecasts.quantiles.shape[2] < 2:
            return {}
        periods = compute_coverage(self.actual, self.forecasts.quantiles)
        totals = compute_coverage(self.actual.sum(1), self.forecasts.total_quantiles)
        return {
            "periods": np.nanmean(periods),
            "totals": np.nanmean(totals),
            "by_lead": compute_pooled_mean(periods.T).tolist(),
            "windows": int((~np.isnan(totals)).sum()),
        }

    def align_forecasts(self, dataset: Dataset) -> np.ndarray:
        """[series, periods]: the point forecasts at their periods of `dataset`, with NaN where there is none."""
        aligned = np.full((len(dataset.ids), dataset.period_count), np.nan)
        periods = self.origins.period[:, None] + np.arange(self.actual.shape[1])
        aligned[self.origins.series[:, None], periods] = self.forecasts.point
        return aligned
