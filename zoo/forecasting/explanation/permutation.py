"""Permutation importance: how much the error grows when each window gets an input from another window."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from zoo.core.model import Model
from zoo.core.windows import Inputs, Origins, Windows
from zoo.forecasting.explanation.names import DATE, InputNames
from zoo.forecasting.inputs.history import gather_actuals
from zoo.forecasting.predictor import Predictor
from zoo.io.dataset import Dataset
from zoo.options.covariates import CovariateOptions

_SEGMENT_COUNT, _MAX_SERIES, _MIN_WINDOWS = 6, 64, 8

Selection = dict[str, tuple[slice | list[int], ...]]
"""What a window takes from another: an index into each of some fields of `Inputs`, or into "periods", its origin."""


class Importance(NamedTuple):
    """The tables of these names in `Explanation`."""

    inputs: pd.DataFrame
    lookback: pd.DataFrame


def compute_permutation_importance(
    predictor: Predictor, dataset: Dataset, forecast_count: int, seed: int
) -> Importance | None:
    """Permute each input, and each segment of the look-back. None if under two of the newest windows can be forecast.

    Args:
        predictor: A fitted model.
        dataset: Its newest windows with a known outcome are sampled.
        forecast_count: About how many forecasts to make.
        seed: Seeds the sample.
    """
    model, horizon = predictor.model, predictor.plan.horizon
    names = InputNames.from_encoding(predictor.encoding, dataset)
    variant_count = 2 + len(names.past) + len(names.future) + len(names.static) + _SEGMENT_COUNT
    window_count = max(_MIN_WINDOWS, forecast_count // variant_count)
    dataset, origins = _sample_windows(predictor, dataset, window_count, np.random.default_rng(seed))
    if not len(origins.period):
        return None
    data = predictor.encode(dataset)
    windows = Windows(data.select_panel(np.arange(len(dataset.ids)), dataset.period_count), origins, horizon)
    lookback = predictor.plan.lookback
    if not predictor.reads_lookback:
        lookback = min(predictor.get_max_history(dataset), int(np.median(windows.history_lengths)))
    windows = windows.select(windows.history_lengths >= lookback)  # not every history is padded
    if len(windows) < 2:
        return None
    series, periods = windows.origins
    arrays = {**windows.gather_inputs(lookback)._asdict(), "periods": periods}
    actual = gather_actuals(dataset, windows.origins, horizon)
    actual = (actual - data.centres[series, None]) / data.spreads[series, None]

    def compute_errors(selection: Selection) -> np.ndarray:
        permuted = dict(arrays)
        for name, index in selection.items():
            permuted[name] = arrays[name].copy()
            permuted[name][:, *index] = np.roll(arrays[name], 1, 0)[:, *index]  # the windows are in random order
        permuted_periods = permuted.pop("periods")
        forecasts = model.predict_all(Windows.from_inputs(Inputs(**permuted), permuted_periods, windows.axis, horizon))
        return np.nanmean(np.abs(forecasts[:, :, 0, model.median_index] - actual), 1)

    baseline = compute_errors({})
    blocks = np.unique([series, periods // horizon], axis=1, return_inverse=True)[1].ravel()

    def measure_importance(selection: Selection) -> dict[str, float]:
        increase = (compute_errors(selection) - baseline) / (baseline.mean() or 1)
        return {"importance": float(increase.mean()), "standard_error": compute_standard_error(increase, blocks)}

    inputs = [
        {"input": name, "kind": kind, **measure_importance(selection)}
        for name, kind, selection in _list_inputs(names, model)
    ]
    segments = [
        {
            "nearest": int(lookback - steps[-1]),
            "furthest": int(lookback - steps[0]),
            **measure_importance(dict.fromkeys(("target", "past"), (steps.tolist(),))),
        }
        for steps in np.array_split(np.arange(lookback), min(_SEGMENT_COUNT, lookback))
    ]
    ranked = pd.DataFrame(inputs).sort_values("importance", ascending=False, ignore_index=True)
    return Importance(ranked, pd.DataFrame(segments))


def compute_standard_error(values: np.ndarray, blocks: np.ndarray) -> float:
    """Of the mean of `values`. Those with the same number in `blocks`, from 0 up, overlap and so count as one."""
    sums = np.bincount(blocks, values - values.mean())
    by_block = np.sqrt(len(sums) * sums.var(ddof=1)) / len(values) if len(sums) > 1 else 0
    return float(max(by_block, values.std(ddof=1) / np.sqrt(len(values))))


def _sample_windows(
    predictor: Predictor, dataset: Dataset, count: int, random: np.random.Generator
) -> tuple[Dataset, Origins]:
    """Some series, and in random order some of their newest windows whose outcome is known."""
    horizon, end, order = predictor.plan.horizon, dataset.period_count, dataset.ids.argsort()
    periods = np.arange(max(1, end - max(predictor.plan.held_out_count, 2 * horizon)), end - horizon + 1)
    known = order[predictor.is_known_series(dataset)[order]]
    dataset = dataset.select_indices(known[random.permutation(len(known))[: 8 * _MAX_SERIES]])
    candidate_count = len(dataset.ids) * len(periods)
    picks = random.choice(candidate_count, min(candidate_count, 16 * count), replace=False)
    period_indices, series = np.divmod(picks, max(len(dataset.ids), 1))
    origins = Origins(series, periods[period_indices])
    has_outcome = ~np.isnan(gather_actuals(dataset, origins, horizon)).all(1)
    origins = origins.select(has_outcome & predictor.can_forecast(dataset, origins))
    origins = origins.select(np.isin(origins.series, np.unique(origins.series)[:_MAX_SERIES])).select(slice(count))
    series, renumbered = np.unique(origins.series, return_inverse=True)
    return dataset.select_indices(series), Origins(renumbered, origins.period)


def _list_inputs(names: InputNames, model: Model) -> Iterator[tuple[str, str, Selection]]:
    """The name, the kind and the selection of each input that the model reads."""
    every, derived_count = slice(None), len(names.derived)
    # The target is permuted together with what is derived from it, which would otherwise substitute for it.
    yield names.target, "history", {"target": (every,), "past": (every, slice(derived_count))}
    for column, name in enumerate(names.past, derived_count):
        yield name, "past", {"past": (every, [column])}
    for column, name in enumerate(names.future):
        yield name, "future", {"future": (every, [column])}
    if model.traits.reads_calendar:
        yield DATE, "future", {"periods": ()}
    if not isinstance(model.options, CovariateOptions) or model.options.use_static_covariates:
        for column, name in enumerate(names.static):
            yield name, "static", {"static": ([column],)}
