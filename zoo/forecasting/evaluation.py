"""The demand protocol: one fit, then consecutive test windows, scored by period and by total."""

from dataclasses import dataclass
from functools import cached_property
from time import perf_counter
from typing import Any, Self

import numpy as np
import pandas as pd

from zoo.core.metrics import compute_accuracy, compute_coverage, compute_pooled_mean, suppress_empty_warnings
from zoo.core.progress import ProgressCallback
from zoo.core.quantiles import compute_pinball_loss
from zoo.core.windows import Origins
from zoo.errors import InputError
from zoo.forecasting.forecaster import Forecaster, Forecasts
from zoo.forecasting.plan import ForecastPlan
from zoo.frequency import format_time
from zoo.io.dataset import Dataset
from zoo.report import run_details

DECILES = tuple(level / 10 for level in range(1, 10))
METRICS = ("rmse", "r2", "total_mae", "total_rmse", "total_r2", "mase", "wql", "coverage80", "total_coverage80")
_MIN_TRAINING_PERIODS = 2


@dataclass(frozen=True, eq=False)
class FoldEvaluation:
    """A dataset divided into training data and consecutive test windows.

    Attributes:
        dataset: The selected series, up to the end of the last window.
        horizon: The periods in a window.
        origins: The first period of each window.
    """

    dataset: Dataset
    horizon: int
    origins: list[int]

    @classmethod
    def from_dataset(
        cls, dataset: Dataset, horizon: int, fold_count: int, top: int | None = None, split: str = "test"
    ) -> Self:
        """Place the windows at the end of a dataset.

        Args:
            dataset: All the data.
            horizon: The periods in a window.
            fold_count: The number of windows.
            top: Keep only so many series, the largest by their training data. None is all.
            split: With "validation", the whole protocol runs on what precedes the test windows.
        """
        period_count, window_count = dataset.period_count, (2 * fold_count if split == "validation" else fold_count)
        if (window_count + 1) * horizon + _MIN_TRAINING_PERIODS > period_count:
            limit = (period_count - _MIN_TRAINING_PERIODS) // (window_count + 1)
            raise InputError(
                f"{dataset.name} has too few periods ({period_count}) for {fold_count} folds of {horizon} after a "
                f"validation window. Choose fewer --folds{f', or a horizon from 1 to {limit}' * (limit > 0)}."
            )
        first = period_count - window_count * horizon
        selected = dataset.truncate_history(first + fold_count * horizon).select_largest(top, before=first - horizon)
        if not dataset.is_demand:  # a measurement that has not begun cannot be forecast
            selected = selected.select_indices(np.flatnonzero(selected.panel.starts < first))
        return cls(selected, horizon, list(range(first, selected.period_count, horizon)))

    @cached_property
    def training_dataset(self) -> Dataset:
        """All that a model may be fitted on."""
        return self.dataset.truncate_history(self.origins[0])

    def evaluate_plan(self, plan: ForecastPlan, device: str, on_progress: ProgressCallback) -> dict[str, Any]:
        """Fit `plan`, whose quantiles must be the deciles, on `device` with `on_progress`, and score its forecasts."""
        start_time, (on_progress, losses) = perf_counter(), run_details.record_losses(on_progress)
        forecaster = Forecaster.fit(self.training_dataset, plan, device, on_progress, len(self.origins))
        fit_end_time, model = perf_counter(), forecaster.predictor.model
        forecasts = forecaster.forecast(self.dataset, self.origins)
        seconds = {"fit_seconds": fit_end_time - start_time, "predict_seconds": perf_counter() - fit_end_time}
        parameter_count = model.parameter_count if forecaster.predictor.is_fitted else None
        details = run_details.compute_optional_details(
            "some figures", lambda: self._build_details(forecaster, forecasts)
        )
        details["losses"] = run_details.summarize_losses(losses)
        if members := model.member_records:
            details["members"] = members
        return {**self.score_forecasts(forecasts), **seconds, "parameters": parameter_count, "details": details}

    def score_forecasts(self, forecasts: Forecasts) -> dict[str, Any]:
        """The metrics of `forecasts` of the deciles, ordered by window and then by series, overall and as "items"."""
        fold_count, actual = len(self.origins), self._get_actuals()
        *numbers, methods = (part.reshape(fold_count, -1, *part.shape[1:]).swapaxes(0, 1) for part in forecasts)
        with suppress_empty_warnings():
            naive_errors = compute_pooled_mean(
                np.abs(np.diff(self.dataset.values[:, : self.origins[0] - self.horizon]))
            )
            overall = _compute_metrics(actual[None], [part[None] for part in numbers])
            items = pd.DataFrame({"id": self.dataset.ids, **_compute_metrics(actual, numbers)})
            items["mase"] = items["mae"] / np.where(naive_errors > 0, naive_errors, np.nan)
        items["actual_total"], items["forecast_total"] = np.nansum(actual, (1, 2)), numbers[2].sum(1)
        items["fallbacks"] = np.char.startswith(methods.astype(str), "fallback").sum(1)
        return {
            "windows": fold_count,
            **{name: float(values[0]) for name, values in overall.items()},
            "mase": float(items["mase"].mean()),
            "mase_left_out": int(items["mase"].isna().sum()),
            "fallbacks": int(items["fallbacks"].sum()),
            "items": items.to_dict("list"),
        }

    def _get_actuals(self) -> np.ndarray:
        """[series, folds, H]. Demand is 0 before a first sale too."""
        actual = self.dataset.values[:, self.origins[0] :].reshape(-1, len(self.origins), self.horizon)
        return np.nan_to_num(actual) if self.dataset.is_demand else actual

    def _build_details(self, forecaster: Forecaster, forecasts: Forecasts) -> dict[str, Any]:
        actual = self._get_actuals().swapaxes(0, 1)
        errors = np.abs(actual - forecasts.point.reshape(actual.shape))
        sums_and_counts = np.stack([np.nan_to_num(errors), ~np.isnan(errors)])
        examples = run_details.find_typical_and_worst(compute_pooled_mean(errors.reshape(-1, self.horizon)))
        return {
            "by_window": {**run_details.bin_errors(sums_and_counts.sum((2, 3))), "overlap": 1},
            "by_lead": run_details.bin_errors(sums_and_counts.sum((1, 2))),
            "examples": {kind: self._build_example(forecaster, forecasts, index) for kind, index in examples.items()},
        }

    def _build_example(self, forecaster: Forecaster, forecasts: Forecasts, index: int) -> dict[str, Any]:
        """The forecast at `index`, with the model's forecasts at coarser scales if it has any."""
        fold, series = divmod(index, len(self.dataset.ids))
        dataset, origin, scales = self.dataset.select_indices(np.array([series])), self.origins[fold], {}
        if forecasts.method[index] == forecaster.plan.model:
            predictor, origins = forecaster.predictor, Origins(np.array([0]), np.array([origin]))
            data = predictor.encode(dataset)
            outputs = predictor.model.predict_scales(predictor.build_windows(data, origins))
            scales = {scale: data.unscale(values, origins.series).ravel() for scale, values in outputs.items()}
        scales = {scale: values for scale, values in scales.items() if scale > 1} | {1: forecasts.point[index]}
        start = format_time(dataset.times[origin])
        return run_details.build_example(dataset.ids[0], start, dataset.values[0], origin, scales)


def _compute_metrics(actual: np.ndarray, forecasts: list[np.ndarray]) -> dict[str, np.ndarray]:
    """Each pooled over all axes but the first. NaN actuals are left out, and so are totals that hold one."""
    point, quantiles, total, total_quantiles = forecasts
    losses, magnitude = (
        compute_pinball_loss(actual[..., None] - quantiles, np.array(DECILES)),
        compute_pooled_mean(np.abs(actual)),
    )
    return {
        "mse": compute_pooled_mean((actual - point) ** 2),
        **compute_accuracy(actual, point),
        "coverage80": compute_pooled_mean(compute_coverage(actual, quantiles)),
        **compute_accuracy(actual.sum(-1), total, "total_"),
        "total_coverage80": compute_pooled_mean(compute_coverage(actual.sum(-1), total_quantiles)),
        "wql": compute_pooled_mean(losses) / np.where(magnitude > 0, magnitude, np.nan),
    }
