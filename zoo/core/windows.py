"""What a model is given to forecast from: windows that end at their origins."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from zoo.core.calendar import gather_calendar_features
from zoo.core.panel import Panel
from zoo.core.ragged import Array, RaggedArray
from zoo.core.time_axis import TimeAxis
from zoo.errors import InputError


class Origins(NamedTuple):
    """Where forecasts start.

    Attributes:
        series: [B]: the index of each window's series in its panel.
        period: [B]: the first period to be forecast.
    """

    series: Array
    period: Array

    def select(self, index: Any) -> "Origins":
        """The origins at `index`: a slice, a mask or an array of indices."""
        return Origins(self.series[index], self.period[index])


class Inputs(NamedTuple):
    """A batch of B windows with a look-back of L and a horizon of H. Absent covariates have no columns.

    Attributes:
        target: [B, L, channels]
        past: [B, L, past covariates]
        future: [B, L + H, future covariates]
        static: [B, static covariates]
    """

    target: Array
    past: Array
    future: Array
    static: Array


@dataclass(frozen=True, eq=False)
class WindowSource:
    """The arrays from which any batch of `Inputs` is one gather each, in NumPy or on a torch device.

    Attributes:
        target: The panel's, like `past` and `future`.
        static: [series, columns]
        steps: The periods of a window relative to its origin: the look-back, and then the horizon.
        lookback: How many of the `steps` are the look-back.
    """

    target: RaggedArray
    past: RaggedArray
    future: RaggedArray
    static: Array
    steps: Array
    lookback: int

    @classmethod
    def from_panel(cls, panel: Panel, origins: Origins, lookback: int, horizon: int, shift: int = 0) -> Self:
        """Raises `InputError` unless `panel` has all inputs at `origins`. `shift` periods precede the `horizon`."""
        require_periods("Series", panel.target, origins, lookback, 0)
        require_periods("past_covariates", panel.past, origins, lookback, 0)
        require_periods("future_covariates", panel.future, origins, lookback, shift + horizon)
        steps = np.r_[-lookback:0, shift : shift + horizon]
        return cls(panel.target, panel.past, panel.future, panel.static_values, steps, lookback)

    def convert(self, function: Callable[[Array], Array]) -> Self:
        """With `function` applied to every array, to make tensors of them."""
        target, past, future = (array.convert(function) for array in (self.target, self.past, self.future))
        return type(self)(target, past, future, function(self.static), function(self.steps), self.lookback)

    def gather_inputs(self, origins: Origins, channels: Array | None = None) -> Inputs:
        """The inputs at `origins`. With `channels` [B, k], only those channels of each window's target."""
        before = self.steps[: self.lookback]
        covariates = self.past.gather(*origins, before), self.future.gather(*origins, self.steps)
        return Inputs(self.target.gather(*origins, before, channels), *covariates, self.static[origins.series])


class SeriesHistory(NamedTuple):
    """One series, for a model that serves all its origins in one causal pass.

    Attributes:
        window_indices: Which windows of the batch are of this series.
        lengths: For each of those, how many of the `values` precede its origin.
        values: [periods, channels], up to the latest of those origins.
        axis: Its period 0 is the first of the `values`.
    """

    window_indices: np.ndarray
    lengths: np.ndarray
    values: np.ndarray
    axis: TimeAxis


class Windows:
    """A batch of forecasts to make. A window's values end at its origin, so that a backtest does not leak.

    Args:
        panel: The data.
        origins: Where each forecast starts.
        horizon: How many periods to forecast.
    """

    def __init__(self, panel: Panel, origins: Origins, horizon: int) -> None:
        self._panel, self.origins, self.horizon = panel, origins, horizon

    @classmethod
    def from_ends(cls, panel: Panel, horizon: int) -> Self:
        """One window for each series of `panel`, to forecast the `horizon` periods after its end."""
        return cls(panel, Origins(np.arange(len(panel)), panel.ends), horizon)

    @classmethod
    def from_inputs(cls, inputs: Inputs, periods: np.ndarray, axis: TimeAxis, horizon: int) -> Self:
        """Windows that hold only `inputs`, with their origins at `periods` [B] of `axis`."""
        starts = periods - inputs.target.shape[1]
        target, past, future = (RaggedArray.from_dense(part, starts) for part in inputs[:3])
        panel = Panel.from_target(target, axis, past=past, future=future, static=pd.DataFrame(inputs.static))
        return cls.from_ends(panel, horizon)

    def __len__(self) -> int:
        return len(self.origins.period)

    @property
    def channel_count(self) -> int:
        return self._panel.channel_count

    @property
    def axis(self) -> TimeAxis:
        """The axis on which the `origins` count their periods."""
        return self._panel.get_axis(self.origins.series[0])

    @property
    def history_lengths(self) -> np.ndarray:
        """[B]: the periods from each series' start up to the origin."""
        return self.origins.period - self._panel.starts[self.origins.series]

    def select(self, index: Any) -> Self:
        """The windows at `index`: a slice, a mask or an array of indices."""
        return type(self)(self._panel, self.origins.select(index), self.horizon)

    def split(self, batch_size: int) -> Iterator[Self]:
        """In order, batches of at most `batch_size` windows. The windows of a batch share their axis."""
        axis_indices = self._panel.axis_indices[self.origins.series]
        bounds = [0, *(np.flatnonzero(np.diff(axis_indices)) + 1), len(self)]
        for first, last in pairwise(bounds):
            for start in range(first, last, batch_size):
                yield self.select(slice(start, min(start + batch_size, last)))

    def drop_covariates(self, past: bool = True, future: bool = True, static: bool = True) -> Self:
        """Without the kinds of covariate for which `past`, `future` or `static` is true."""
        return type(self)(self._panel.drop_covariates(past, future, static), self.origins, self.horizon)

    def gather_history(self, length: int) -> np.ndarray:
        """[B, length, channels]: the `length` values before each origin, with NaN before the series' start."""
        return self._panel.target.gather_padded(*self.origins, np.arange(-length, 0))

    def gather_observed(self, length: int) -> np.ndarray:
        """Like `gather_history` of this `length`: true where the value was observed, and not imputed."""
        observed = self._panel.target.replace_values(self._panel.observed)
        return observed.gather_padded(*self.origins, np.arange(-length, 0), fill=False)

    def gather_inputs(self, lookback: int) -> Inputs:
        """The last `lookback` values with their covariates. Raises `InputError` if any is lacking."""
        return WindowSource.from_panel(self._panel, self.origins, lookback, self.horizon).gather_inputs(self.origins)

    def gather_calendar(self, lookback: int) -> np.ndarray:
        """[B, lookback + horizon, 4]: hour, weekday, day of month and day of year, from `lookback` periods back."""
        periods = self.origins.period[:, None] + np.arange(-lookback, self.horizon)
        return gather_calendar_features(self._panel, self.origins.series, periods)

    def iterate_series(self) -> Iterator[SeriesHistory]:
        """Each series that has a window in the batch. The caller must keep each window to its own length."""
        order, lengths = np.argsort(self.origins.series, kind="stable"), self.history_lengths
        for indices in np.split(order, np.flatnonzero(np.diff(self.origins.series[order])) + 1):
            series = self.origins.series[indices[0]]
            axis, values = self._panel.get_axis(series), self._panel.target.get_series(series)
            own_axis = replace(axis, start=axis.get_time(self._panel.starts[series]))
            yield SeriesHistory(indices, lengths[indices], values[: lengths[indices].max()], own_axis)

    def to_panel(self, max_length: int) -> Panel:
        """A series for each window, with at most `max_length` periods, that ends at the window's origin."""
        return self._panel.select(self.origins.series, self.origins.period - max_length, self.origins.period)


def require_periods(name: str, array: RaggedArray, origins: Origins, before: int, after: int) -> None:
    """Refuse an `array`, called `name`, that lacks any of the periods from `before` to `after` the `origins`."""
    if not array.width:
        return
    early = array.starts[origins.series] - (origins.period - before)
    late = origins.period + after - array.ends[origins.series]
    for shortfall, requirement in ((early, "start {} steps earlier"), (late, "run {} steps further")):
        if shortfall.max(initial=0) > 0:
            raise InputError(f"{name} {origins.series[shortfall.argmax()]} must {requirement.format(shortfall.max())}.")
