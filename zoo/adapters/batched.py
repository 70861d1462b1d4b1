"""Darts' `historical_forecasts` and `backtest` of a fitted model, in batches.

Darts builds every window, forecast and score in Python, which costs ten times a linear network's arithmetic.
Calls with samples, transformers, encoders, refits or other metrics stay with Darts.
"""

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
from darts import TimeSeries, metrics
from darts.models.forecasting.forecasting_model import ForecastingModel
from darts.utils.historical_forecasts.optimized_historical_forecasts_torch import _create_dataset_bounds
from darts.utils.ts_utils import series2seq
from numpy.lib.stride_tricks import sliding_window_view

from zoo.adapters.any_horizon import predict_steps
from zoo.adapters.conversion import DartsData, build_series_like, to_panel
from zoo.core.model import Model
from zoo.core.windows import Origins

Arguments = dict[str, Any]
_SIGNATURES = {
    "historical_forecasts": inspect.signature(ForecastingModel.historical_forecasts),
    "backtest": inspect.signature(ForecastingModel.backtest),
}
_UNSUPPORTED_ARGUMENTS = (
    *("retrain", "apply_globally", "overlap_end", "data_transformers"),
    *("predict_likelihood_parameters", "predict_kwargs", "historical_forecasts", "metric_kwargs"),
)
_METRICS_BY_CHANNEL = {  # of errors [B, C, H]
    metrics.mse: lambda errors: np.vecdot(errors, errors) / errors.shape[2],
    metrics.rmse: lambda errors: np.sqrt(np.vecdot(errors, errors) / errors.shape[2]),
    metrics.mae: lambda errors: np.abs(errors).mean(2),
}


class BatchedBacktests:
    """For a Darts model that is backed by a `Model`. It comes before the Darts class among the bases."""

    def to_model(self) -> Model:
        """The fitted model behind the Darts interface."""
        raise NotImplementedError

    def can_predict_in_batches(self, series: TimeSeries, horizon: int) -> bool:
        """Whether that model gives what `predict` would, for `horizon` steps after any point of `series`."""
        raise NotImplementedError

    def historical_forecasts(self, *args: Any, **kwargs: Any) -> Any:
        """As in Darts, with its `args` and `kwargs`."""
        if not (arguments := _bind_batchable(self, "historical_forecasts", args, kwargs)):
            return super().historical_forecasts(*args, **kwargs)  # type: ignore[misc]
        horizon, results = arguments["forecast_horizon"], list[Any]()
        for series, rows, batches in _forecast_each_series(self, arguments):
            times = series.time_index
            if arguments["last_points_only"]:
                last_points = np.concatenate([batch[:, -1].copy() for batch in batches])
                last_times = times[rows.start + horizon - 1 :: rows.step][: len(rows)]
                results.append(build_series_like(series, last_times, last_points))
            else:
                paths = zip(rows, np.concatenate(list(batches)), strict=True)
                results.append([build_series_like(series, times[row : row + horizon], path) for row, path in paths])
        return results[0] if isinstance(arguments["series"], TimeSeries) else results

    def backtest(self, *args: Any, **kwargs: Any) -> Any:
        """As in Darts, with its `args` and `kwargs`."""
        if not (arguments := _bind_batchable(self, "backtest", args, kwargs)):
            return super().backtest(*args, **kwargs)  # type: ignore[misc]
        results = []
        for series, rows, batches in _forecast_each_series(self, arguments):
            values = np.asfortranarray(series.values(copy=False))
            actuals = sliding_window_view(values, arguments["forecast_horizon"], axis=0)[rows.start :: rows.step]
            parts = []
            for batch in batches:
                errors, actuals = np.subtract(batch.mT, actuals[: len(batch)], order="C"), actuals[len(batch) :]
                parts.append([_METRICS_BY_CHANNEL[metric](errors).mean(1) for metric in _get_metrics(arguments)])
            scores = np.concatenate(parts, 1)  # [metrics, windows]
            scores = scores if arguments["reduction"] is None else arguments["reduction"](scores, axis=1)
            results.append(scores[0] if len(scores) == 1 else np.moveaxis(scores, 0, -1))
        return results[0] if isinstance(arguments["series"], TimeSeries) else results


def can_batch(darts_model: Any, data: DartsData, horizon: int) -> bool:
    """Whether the `Model` behind `darts_model` can forecast `horizon` steps of `data` with no help from Darts."""
    provided = data.past_covariates is not None, data.future_covariates is not None
    if darts_model.add_encoders or provided != (darts_model.uses_past_covariates, darts_model.uses_future_covariates):
        return False
    return (
        len(data.series) > 0
        and all(parts is None or len(parts) == len(data.series) for parts in data)
        and all(_is_complete(item) for parts in data for item in parts or ())
        and all(darts_model.can_predict_in_batches(series, horizon) for series in data.series)
    )


def _is_complete(series: object) -> bool:
    is_deterministic = isinstance(series, TimeSeries) and series.is_deterministic
    return is_deterministic and bool(np.isfinite(series.all_values(copy=False)).all())  # type: ignore[attr-defined]


def _bind_batchable(darts_model: Any, method: str, args: tuple[Any, ...], kwargs: Arguments) -> Arguments | None:
    """The arguments by name, once Darts has checked them. None if the call is for Darts to answer."""
    bound = _SIGNATURES[method].bind(darts_model, *args, **kwargs)
    bound.apply_defaults()
    arguments = {name: value for name, value in bound.arguments.items() if name != "self"}
    if any(map(arguments.get, _UNSUPPORTED_ARGUMENTS)) or arguments["num_samples"] != 1:
        return None
    has_other_metric = method == "backtest" and any(item not in _METRICS_BY_CHANNEL for item in _get_metrics(arguments))
    if has_other_metric or (method == "backtest" and arguments["last_points_only"]):
        return None
    if not arguments["enable_optimization"]:
        return None
    darts_model._historical_forecasts_sanity_checks(arguments["series"], **arguments)
    return arguments if can_batch(darts_model, _get_data(arguments), arguments["forecast_horizon"]) else None


def _get_data(arguments: Arguments) -> DartsData:
    return DartsData._make(series2seq(arguments[name]) for name in DartsData._fields)


def _get_metrics(arguments: Arguments) -> list[Any]:
    return arguments["metric"] if isinstance(arguments["metric"], list) else [arguments["metric"]]


def _forecast_each_series(
    darts_model: Any, arguments: Arguments
) -> Iterator[tuple[TimeSeries, range, Iterator[np.ndarray]]]:
    """Each series, the rows that Darts would forecast from, and the forecasts in batches of [B, H, C]."""
    data, model = _get_data(arguments), darts_model.to_model()
    placement = ("start", "start_format", "forecast_horizon", "stride", "show_warnings")
    bounds, _ = _create_dataset_bounds(darts_model, *data, **{name: arguments[name] for name in placement})
    for index, (series, (first, last)) in enumerate(zip(data.series, bounds.tolist(), strict=True)):
        own_data = DartsData._make(parts and [parts[index]] for parts in data)
        panel, rows = (
            to_panel(own_data, darts_model.uses_static_covariates),
            range(first, last + 1, arguments["stride"]),
        )
        origins = Origins(np.zeros(len(rows), int), np.array(rows))
        batches = predict_steps(model, panel, origins, arguments["forecast_horizon"])
        yield series, rows, (batch[..., model.median_index].astype(series.dtype, copy=False) for batch in batches)
