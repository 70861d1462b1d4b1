"""`zoo.explain`."""

import os
from typing import Any

from zoo.config.reading import ReadOptions
from zoo.errors import InputError
from zoo.forecasting.explanation.explanation import Explanation
from zoo.forecasting.run import ForecastResult
from zoo.forecasting.saved import SavedModel, load
from zoo.io.sources import Source

_DEFAULT_FORECAST_COUNT, _SLOW_MODEL_FORECAST_COUNT = 10_000, 400


def explain(
    model: ForecastResult | SavedModel | str | os.PathLike[str],
    data: Source | None = None,
    *,
    forecasts: int | None = None,
    seed: int = 0,
    device: str = "auto",
    **reading: Any,
) -> Explanation:
    """Find which inputs a model relies on.

    Args:
        model: The result of `zoo.forecast`, a loaded model, or a path as for `zoo.load`.
        data: Read as by `zoo.predict`. For a result of `zoo.forecast`, None is its training data.
        forecasts: About how many forecasts the permutations make. More take longer, and have a smaller standard error.
        seed: Seeds the sample of windows.
        device: Where a model that is loaded here runs.
        reading: Keywords of `zoo.read`.
    """
    if not isinstance(model, ForecastResult | SavedModel | str | os.PathLike):
        raise InputError(
            f"zoo.explain takes the result of zoo.forecast or a saved model, not a {type(model).__name__}."
        )
    is_count_valid = forecasts is None or (isinstance(forecasts, int) and forecasts > 0)
    if not isinstance(seed, int) or seed < 0 or not is_count_valid:
        raise InputError("forecasts must be a whole number from 1 up, and seed one from 0 up.")
    saved = model.model if isinstance(model, ForecastResult) else model
    saved = saved if isinstance(saved, SavedModel) else load(saved, device)
    if data is not None:
        dataset, held_out_predictor = saved.read_dataset(data, ReadOptions.from_arguments(reading)), None
    elif isinstance(model, ForecastResult) and not reading:
        dataset, held_out_predictor = model.dataset, saved.forecaster.held_out_predictor
    else:
        raise InputError("zoo.explain needs data to explain the model on, as in zoo.explain(model, 'sales.csv').")
    predictor, count = saved.forecaster.predictor, _DEFAULT_FORECAST_COUNT
    if predictor.is_slow_per_series or predictor.model.limit_window_count(count) < count:
        count = _SLOW_MODEL_FORECAST_COUNT
    explanation = Explanation.from_predictor(predictor, dataset, forecasts or count, seed, held_out_predictor)
    if explanation.inputs.empty and explanation.variables.empty:
        raise InputError(f"{dataset.name} has too little history for {predictor.plan.model} to be explained.")
    return explanation
