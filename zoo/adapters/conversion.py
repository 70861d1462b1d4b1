"""Darts' `TimeSeries` as a `Panel`, and back. Input that would give a NaN or meaningless forecast is refused here."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from darts import TimeSeries

from zoo.core.panel import Panel
from zoo.core.ragged import RaggedArray
from zoo.core.time_axis import TimeAxis
from zoo.core.windows import Origins, require_periods
from zoo.errors import InputError

SeriesOrList: TypeAlias = TimeSeries | Sequence[TimeSeries]


class DartsData(NamedTuple):
    """Darts' series under the names of its arguments, with one covariate series for each target series."""

    series: Sequence[TimeSeries]
    past_covariates: Sequence[TimeSeries] | None = None
    future_covariates: Sequence[TimeSeries] | None = None


def to_panel(data: DartsData, use_static: bool = True, checked_length: int | None = None) -> Panel:
    """Raises `InputError` for a missing value, or for series that do not go together.

    Args:
        data: The series and their covariates.
        use_static: Whether to take the static covariates along.
        checked_length: Refuse missing values only in so many of each target series' newest steps. None is all.
    """
    axes, axis_indices, starts = _place_on_axes(data.series)
    series_axes = [axes[index] for index in axis_indices]
    target = _stack("Series", data.series, starts, checked_length)
    return Panel.from_target(
        target,
        axes[0],
        past=_stack_beside("past_covariates", data.past_covariates, series_axes),
        future=_stack_beside("future_covariates", data.future_covariates, series_axes),
        axes=tuple(axes),
        axis_indices=axis_indices,
        **({"static": _stack_static(data.series)} if use_static else {}),
    )


def add_sample_weights(panel: Panel, series: Sequence[TimeSeries], weights: Any, lookback: int) -> Panel:
    """The `panel` of these `series`, with Darts' `sample_weight` argument `weights`, due after a `lookback`."""
    if weights is None:
        return panel
    from darts.utils.data.utils import _process_sample_weight

    every = np.arange(len(panel))
    array = _stack_beside(
        "sample_weight", _process_sample_weight(weights, series), [panel.get_axis(index) for index in range(len(panel))]
    )
    if array.width not in (1, panel.channel_count) or (array.values < 0).any():
        raise InputError("sample_weight needs one component or the series' own number, and none negative.")
    target_count: Any = (panel.target.lengths - lookback).clip(0)
    require_periods("sample_weight", array, Origins(every, panel.ends), target_count, 0)
    aligned = array.resize(every, panel.starts, panel.ends, fill=0).values
    return replace(panel, weights=np.broadcast_to(aligned, panel.observed.shape))


def to_darts_data(panel: Panel) -> DartsData:
    """One `TimeSeries` for each series of `panel` and each kind of covariate, for a model that needs them."""
    statics = [pd.DataFrame(row[None]) for row in panel.static_values] if panel.static.shape[1] else None
    past, future = (to_series(panel, array) if array.width else None for array in (panel.past, panel.future))
    return DartsData(to_series(panel, panel.target, statics), past, future)


def to_series(panel: Panel, array: RaggedArray, statics: Sequence[pd.DataFrame] | None = None) -> list[TimeSeries]:
    """Each series of `array`, on its axis of `panel`, with its static covariates from `statics`."""
    components = pd.Index(map(str, range(array.width)), dtype=object)  # else most of a series' cost
    get_times = lru_cache(TimeAxis.get_times)
    return [
        TimeSeries(
            get_times(panel.get_axis(index), array.starts[index], array.ends[index]),
            array.get_series(index),
            components=components,
            static_covariates=statics and statics[index],
            copy=False,
        )
        for index in range(len(panel))
    ]


def build_series_like(series: TimeSeries, times: pd.Index, values: np.ndarray) -> TimeSeries:
    """`values` at `times`, with the components, static covariates, hierarchy and metadata of `series`."""
    return TimeSeries(
        times,
        values,
        components=series.components,
        static_covariates=series.static_covariates,
        hierarchy=series.hierarchy,
        metadata=series.metadata,
        copy=False,
    )


def get_axis(series: TimeSeries) -> TimeAxis:
    """The axis whose period 0 is the start of `series`."""
    return TimeAxis(series.start_time(), series.freq)


def require_finite(kind: str, index: int, series: TimeSeries, checked_length: int | None = None) -> None:
    """Refuse a missing value in the newest `checked_length` steps of `series`, the one at `index` of its `kind`."""
    start = 0 if checked_length is None else max(0, len(series) - checked_length)
    is_finite = np.isfinite(series.all_values(copy=False)[start:])
    if not is_finite.all():
        row, column, _ = np.unravel_index(is_finite.argmin(), is_finite.shape)
        raise InputError(
            f"{kind} {index} has a missing or infinite value in {series.components[column]!r} at "
            f"{series.time_index[start + row]}. Fill the gaps first; sample_weight can keep them out of the loss."
        )


@lru_cache(4096)  # thousands of series share a few starts
def _find_exact_period(axis: TimeAxis, time: Any) -> int | None:
    """The period of `axis` that starts at `time`, or None if `time` is between two steps."""
    period = axis.find_period(time)
    return period if axis.get_time(period) == time else None


def _place_on_axes(series: Sequence[TimeSeries]) -> tuple[list[TimeAxis], np.ndarray, np.ndarray]:
    """As few axes as will do, the index of each series' axis, and the period at which it starts there."""
    axes: list[TimeAxis] = []

    @lru_cache(None)
    def place(own: TimeAxis) -> tuple[int, int]:
        for index, axis in enumerate(axes):
            if axis.step == own.step and (period := _find_exact_period(axis, own.start)) is not None:
                return index, period
        axes.append(own)
        return len(axes) - 1, 0

    axis_indices, starts = np.array([place(get_axis(item)) for item in series]).T
    return axes, axis_indices, starts


def _stack(
    kind: str, parts: Sequence[TimeSeries], starts: np.ndarray, checked_length: int | None = None
) -> RaggedArray:
    for index, part in enumerate(parts):
        if part.width != parts[0].width:
            raise InputError(f"{kind} {index} has {part.width} components, but the first has {parts[0].width}.")
        require_finite(kind, index, part, checked_length)
    return RaggedArray.from_arrays([part.values(copy=False) for part in parts], starts)


def _stack_beside(kind: str, parts: Sequence[TimeSeries] | None, axes: Sequence[TimeAxis]) -> RaggedArray:
    """Covariates or weights, each on the axis of its target series."""
    if parts is None:
        return RaggedArray.without_columns(len(axes))
    if len(parts) != len(axes):
        raise InputError(f"There are {len(axes)} series but {len(parts)} {kind}.")
    for part, axis in zip(parts, axes, strict=True):
        if part.has_datetime_index != axis.is_dated or part.freq != axis.step:
            step = axis.step.freqstr if axis.is_dated else axis.step
            raise InputError(f"{kind} has the frequency {part.freq_str}, but its series has {step}.")
    periods = [_find_exact_period(axis, part.start_time()) for part, axis in zip(parts, axes, strict=True)]
    for index, (part, period) in enumerate(zip(parts, periods, strict=True)):
        if period is None:
            raise InputError(f"{kind} {index} starts at {part.start_time()}, which is between two steps of its series.")
    starts = np.array(periods)
    if len(parts) > 1 and all(part is parts[0] for part in parts) and len(set(axes)) == 1:
        return RaggedArray.from_shared(_stack(kind, parts[:1], starts[:1]).values, starts[0], len(parts))
    return _stack(kind, parts, starts)


def _stack_static(series: Sequence[TimeSeries]) -> pd.DataFrame:
    """A row for each series, with the static covariates of all its components."""
    arrays = (item.static_covariates_values(copy=False) for item in series)
    rows = [np.zeros(0) if array is None else array.ravel() for array in arrays]
    if len({len(row) for row in rows}) > 1:
        raise InputError(
            "Static covariates must be numbers, the same ones for every series. "
            "Give each series the same, or pass use_static_covariates=False."
        )
    return pd.DataFrame(np.array(rows))
