"""What a forecast's report shows beyond the tables, as plain data. Series are in the order of the tables."""

from typing import Any

import numpy as np

from zoo.forecasting.backtest import Backtest
from zoo.forecasting.explanation.explanation import Explanation
from zoo.forecasting.forecaster import Forecaster
from zoo.frequency import format_time
from zoo.io.dataset import Dataset
from zoo.report.files import pack_array
from zoo.report.run_details import compute_optional_details, summarize_losses

_MAX_SHOWN_PERIODS, _MAX_SHOWN_VALUES = 400, 700_000
_PERMUTATION_FORECAST_COUNT = 3000


def build_history_details(dataset: Dataset, horizon: int) -> dict[str, Any]:
    """The newest values of `dataset`, as many as suit this `horizon`, and its static labels."""
    dataset, count = dataset.sort_series(), _count_shown_periods(dataset, horizon)
    return {
        "times": list(map(format_time, dataset.local(dataset.times[-count:]))),
        "history": pack_array(dataset.values[:, -count:]),
        "labels": dataset.static.to_dict("list"),
    }


def build_fit_details(forecaster: Forecaster, dataset: Dataset, losses: list[list[float | None]]) -> dict[str, Any]:
    """The training `losses`, the backtest and the explanation of a `forecaster` that was just fitted on `dataset`."""
    return {
        "losses": summarize_losses(losses),
        **compute_optional_details("backtests", lambda: _build_backtest_details(forecaster, dataset)),
        **compute_optional_details("an explanation", lambda: _build_explanation_details(forecaster, dataset)),
    }


def _count_shown_periods(dataset: Dataset, horizon: int) -> int:
    preferred = min(max(4 * horizon, 3 * dataset.panel.axis.season, 90), _MAX_SHOWN_PERIODS)
    return min(preferred, max(8, _MAX_SHOWN_VALUES // len(dataset.ids)))


def _build_backtest_details(forecaster: Forecaster, dataset: Dataset) -> dict[str, Any]:
    if (backtest := Backtest.from_forecaster(forecaster, dataset)) is None:
        return {}
    order, starts, times = dataset.ids.argsort(), np.unique(backtest.origins.period), dataset.local(dataset.times)
    shown_count = min(len(times) - starts[0], _count_shown_periods(dataset, forecaster.plan.horizon))
    series_scores = backtest.compute_series_scores().reindex(order)
    return {
        "backtest": {
            "starts": [format_time(times[period]) for period in starts],
            "season": backtest.season,
            "scores": backtest.compute_scores(),
            "coverage": backtest.compute_coverage(),
            "items": {name: pack_array(column.to_numpy()) for name, column in series_scores.items()},
            "forecasts": pack_array(backtest.align_forecasts(dataset)[order, -shown_count:]),
        }
    }


def _build_explanation_details(forecaster: Forecaster, dataset: Dataset) -> dict[str, Any]:
    count = forecaster.predictor.model.limit_window_count(_PERMUTATION_FORECAST_COUNT)
    # Such a model's run is mostly its calibration's forecasts, and each permuted window is a new series to it.
    if forecaster.predictor.is_slow_per_series:
        count = min(count // 8, forecaster.calibration.window_count // 15)
    explanation = Explanation.from_predictor(
        forecaster.predictor, dataset, count, forecaster.plan.seed, forecaster.held_out_predictor
    )
    return {"explanation": explanation.build_summary()}
