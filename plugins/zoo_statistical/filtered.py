"""A model whose parameters are estimated once for each series, and that then only filters newer values."""

import hashlib
from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from zoo.config.model import ModelConfig
from zoo.core.context import FitContext
from zoo.core.model import State, Traits
from zoo.core.panel import Panel
from zoo.core.scaling import normalise_windows
from zoo.core.time_axis import TimeAxis
from zoo.core.windows import SeriesHistory, Windows
from zoo.modeling.local import LocalModel

Parameters = dict[str, np.ndarray]
_VALUES_PER_BATCH = 2**23  # each batch filters its series from their start again


class FilteredModel(LocalModel):
    """A subclass implements `estimate_parameters` and `extrapolate_series`, on standardised values of one channel.

    A channel's parameters come from its values up to the time at which training ended, whether or not it was among
    the training series, and never from values after the origin. They are estimated when they are first needed.

    Args:
        config: As for any `Model`, like `device`.
    """

    traits = Traits(reads_lookback=False, fits_each_series=True)

    def __init__(self, config: ModelConfig, device: str = "cpu") -> None:
        super().__init__(config, device)
        self._last_training_time: Any = None
        self._estimates: dict[tuple[int, bytes], Parameters] = {}

    @abstractmethod
    def estimate_parameters(self, values: np.ndarray, season: int) -> Parameters:
        """From `values`. The `season` is 1 unless they hold two."""

    @abstractmethod
    def extrapolate_series(
        self, parameters: Parameters, values: np.ndarray, lengths: np.ndarray, horizon: int
    ) -> np.ndarray:
        """[lengths, horizon], after the first `lengths` of `values`, which start where those of `parameters` did."""

    def get_max_history(self, axis: TimeAxis) -> int:
        """The periods that it estimates from, for data on this `axis`."""
        return max(self.options.history or max(730, 30 * self._get_season(axis)), self.get_min_history(axis))

    def get_batch_size(self, windows: Windows) -> int:
        """Many of the `windows`, as one pass over a series serves all of its own."""
        return max(1, _VALUES_PER_BATCH // (windows.horizon * windows.channel_count))

    def fit(self, panel: Panel, context: FitContext) -> None:
        """Note when `panel` ends. `context` is not read."""
        groups = panel.group_by_axis(np.arange(len(panel)))
        self._last_training_time = max(axis.get_time(panel.ends[mask].max() - 1) for axis, mask in groups)
        self._estimates = {}

    def predict(self, windows: Windows) -> np.ndarray:
        """One pass of the filter over each series of the `windows`."""
        forecasts = np.empty((len(windows), windows.horizon, windows.channel_count, 1))
        for history in windows.iterate_series():
            training_length = self._count_training_periods(history.axis)
            ends = np.minimum(history.lengths, training_length or history.lengths)
            for end in np.unique(ends):
                served = history._replace(lengths=history.lengths[ends == end])
                forecast = self._predict_series(served, end, windows.horizon, memoize=end == training_length)
                forecasts[history.window_indices[ends == end], ..., 0] = forecast
        return forecasts

    def export_state(self) -> State:
        """When training ended, from which the same estimates follow."""
        return _encode_time(self._last_training_time)

    def restore_state(self, state: State) -> None:
        """Take back the `state` from `export_state`."""
        if "microsecond" in state:
            self._last_training_time = pd.Timestamp(state["microsecond"].view("M8[us]")[0])
        else:
            self._last_training_time = int(state["step"][0])

    def _get_season(self, axis: TimeAxis) -> int:
        return self.options.season or axis.season

    def _count_training_periods(self, axis: TimeAxis) -> int:
        """0 for a series that had hardly begun when training ended, which is then estimated at each origin."""
        if self._last_training_time is None or axis.is_dated != isinstance(self._last_training_time, pd.Timestamp):
            return 0
        count = axis.find_period(self._last_training_time) + 1
        return count if count >= self.get_min_history(axis) else 0

    def _predict_series(self, history: SeriesHistory, end: int, horizon: int, memoize: bool) -> np.ndarray:
        """[lengths, horizon, channels], with the parameters from the periods before `end`."""
        start, season = max(0, end - self.get_max_history(history.axis)), self._get_season(history.axis)
        season, lengths = season if end - start >= 2 * season else 1, history.lengths - start
        forecasts = []
        for values in history.values[start : start + lengths.max()].astype(np.float64).T:
            z, centre, spread = (part[0] for part in normalise_windows(values[None, : end - start]))
            if not spread.item():  # nothing to estimate from
                forecasts.append(values[lengths - 1, None].repeat(horizon, 1))
                continue
            key = season, hashlib.sha256(z.tobytes()).digest()
            parameters = self._estimates.get(key) or self.estimate_parameters(z, season)
            if memoize:
                self._estimates[key] = parameters
            standardised = self.extrapolate_series(parameters, (values - centre) / spread, lengths, horizon)
            forecasts.append(standardised * spread + centre)
        return np.stack(forecasts, 2)


def extract_pickled_state(attributes: dict[str, Any]) -> State:
    """The state, from the `attributes` of a Darts pickle of release 0.3 or earlier."""
    return _encode_time(attributes["trained_until"])


def _encode_time(time: Any) -> State:
    if isinstance(time, pd.Timestamp):
        return {"microsecond": np.array([time.asm8], "M8[us]").view(np.int64)}
    return {"step": np.array([time], np.int64)}
