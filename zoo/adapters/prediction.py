"""Darts' `predict`, answered by a `Model`."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from darts import TimeSeries

from zoo.adapters.any_horizon import predict_steps
from zoo.adapters.conversion import DartsData, build_series_like, get_axis, to_panel
from zoo.core.model import Model
from zoo.core.quantiles import interpolate_quantiles
from zoo.core.time_axis import TimeAxis
from zoo.core.windows import Origins
from zoo.errors import InputError


def predict_from_ends(model: Model, data: DartsData, step_count: int, use_static: bool) -> np.ndarray:
    """[series, step_count, channels, outputs]: what the `model` forecasts after the end of each series of `data`.

    With `use_static` it is given their static covariates.
    """
    axes = {axis.step: axis for axis in map(get_axis, data.series)}
    min_lengths = {step: model.get_min_history(axis) for step, axis in axes.items()}
    for index, series in enumerate(data.series):
        if len(series) < (min_length := min_lengths[series.freq]):
            raise InputError(f"Series {index} has {len(series)} steps, but {model.config.model} needs {min_length}.")
    panel = to_panel(data, use_static, max(map(model.get_max_history, axes.values())))
    return np.concatenate(list(predict_steps(model, panel, Origins(np.arange(len(panel)), panel.ends), step_count)))


def build_forecast_series(
    series: Sequence[TimeSeries], values: Sequence[np.ndarray] | np.ndarray, quantile_levels: Sequence[float] = ()
) -> list[TimeSeries]:
    """Forecasts that continue each of `series`.

    Args:
        series: What was forecast.
        values: For each series, [steps, channels, samples], or with `quantile_levels`, [steps, channels, levels].
        quantile_levels: If any, each channel and level becomes a component, as for Darts' likelihood parameters.
    """
    step_count = len(values[0])
    get_times = cache(lambda end, step, name: TimeAxis(end, step).get_times(1, step_count + 1).rename(name))
    forecasts = []
    for item, forecast in zip(series, values, strict=True):
        times = get_times(item.end_time(), item.freq, item._time_index.name)
        if quantile_levels:
            names = [f"{component}_q{level:.3f}" for component in item.components for level in quantile_levels]
            flat = forecast.reshape(step_count, -1)
            forecasts.append(TimeSeries(times, flat, components=names, metadata=item.metadata, copy=False))
        else:
            forecasts.append(build_series_like(item, times, forecast))
    return forecasts


def draw_samples(quantiles: np.ndarray, levels: Sequence[float], count: int, seed: int | None) -> np.ndarray:
    """[…, count]: independent draws, by this `seed`, from the distributions that have `quantiles` at `levels`."""
    return interpolate_quantiles(quantiles, levels, np.random.default_rng(seed).random((*quantiles.shape[:-1], count)))
