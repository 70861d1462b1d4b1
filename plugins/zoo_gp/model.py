"""`gp` as a `Model`."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zoo.config.model import ModelConfig
from zoo.core.context import FitContext
from zoo.core.model import State
from zoo.core.panel import Panel
from zoo.core.ragged import RaggedArray
from zoo.core.time_axis import TimeAxis
from zoo.core.windows import Windows
from zoo.modeling.local import LocalModel
from zoo_gp.kernels import Cycles
from zoo_gp.quantiles import forecast_quantiles
from zoo_gp.shared_season import SharedSeason

_VALUES_PER_BATCH = 2**18
_MIN_HISTORY = 4
_DEFAULT_CYCLE_COUNT, _DEFAULT_HISTORY_BOUNDS = 6, (24, 1100)


class _FittedSeason(NamedTuple):
    """A shared season, with the time of its period 0 and the cycles of its training data."""

    start: pd.Timestamp
    cycles: Cycles
    season: SharedSeason


class GaussianProcessModel(LocalModel):
    """A Gaussian process for each series and channel, on top of a yearly season that is fitted to all of them.

    Args:
        config: As for any `Model`, like `device`.
    """

    def __init__(self, config: ModelConfig, device: str = "cpu") -> None:
        super().__init__(config, device)
        self.quantile_levels = self.options.quantiles
        self._fitted: _FittedSeason | None = None  # stays None for undated data

    def get_min_history(self, axis: TimeAxis) -> int:
        """A few periods, on any `axis`."""
        return min(_MIN_HISTORY, self.get_max_history(axis))

    def get_max_history(self, axis: TimeAxis) -> int:
        """The `history` option, or by default several long cycles of the `axis`."""
        default_length = _DEFAULT_CYCLE_COUNT * Cycles.from_frequency(axis.step).long
        return self.options.history or int(np.clip(default_length, *_DEFAULT_HISTORY_BOUNDS))

    def get_batch_size(self, windows: Windows) -> int:
        """Fewer of the `windows` than by default, as each holds its whole history."""
        return max(1, _VALUES_PER_BATCH // ((self._get_read_length(windows) + windows.horizon) * windows.channel_count))

    def fit(self, panel: Panel, context: FitContext) -> None:
        """Fit the shared season to the series of `panel` that have the first one's frequency. Ignores `context`."""
        self._fitted, step = None, panel.axis.step
        if not panel.axis.is_dated:
            return
        start, target = _align_series(panel)
        cycles, first_day = Cycles.from_frequency(step), (start - pd.Timestamp(0)).days if step.freqstr == "D" else None
        season = SharedSeason.from_values(target, cycles, self.get_max_history(panel.axis), first_day)
        self._fitted = _FittedSeason(start, cycles, season)

    def predict(self, windows: Windows) -> np.ndarray:
        """Forecast each channel of the `windows` by itself."""
        length, cycles = self._get_read_length(windows), Cycles.from_frequency(windows.axis.step)
        histories = windows.gather_history(length)[:, ::-1].mT.astype(np.float64, order="C").reshape(-1, length)
        factors = self._compute_season_factors(windows, length, cycles).repeat(windows.channel_count, 0)
        quantiles = forecast_quantiles(histories, factors, cycles, self.quantile_levels or (0.5,))
        return quantiles.reshape(len(windows), windows.channel_count, windows.horizon, -1).swapaxes(1, 2)

    def export_state(self) -> State:
        """The shared season, with its "start" as the bytes of an ISO time, and its "cycles"."""
        if self._fitted is None:
            return {}
        start, cycles, season = self._fitted
        parts = {"start": [*start.isoformat().encode()], "cycles": cycles, **season._asdict()}
        return {name: np.array(part) for name, part in parts.items()}

    def restore_state(self, state: State) -> None:
        """Take back the `state` from `export_state`."""
        self._fitted = None
        if state:
            start = pd.Timestamp(bytes(state["start"].tolist()).decode())
            season = SharedSeason._make(state[name] for name in SharedSeason._fields)
            short, long, is_periodic = state["cycles"].tolist()
            self._fitted = _FittedSeason(start, Cycles(int(short), long, bool(is_periodic)), season)

    def _get_read_length(self, windows: Windows) -> int:
        return min(self.get_max_history(windows.axis), int(windows.history_lengths.max()))

    def _compute_season_factors(self, windows: Windows, length: int, cycles: Cycles) -> np.ndarray:
        """[B, length + horizon]. All 1 if there is no shared season, or it was fitted at another frequency."""
        steps = np.arange(-length, windows.horizon)
        if self._fitted is None or self._fitted.cycles != cycles or not len(self._fitted.season.steps):
            return np.ones((len(windows), len(steps)))
        shift = TimeAxis(self._fitted.start, windows.axis.step).find_period(windows.axis.start)
        origins, indices = np.unique(windows.origins.period + shift, return_inverse=True)
        return (self._fitted.season.compute_factors(origins[:, None] + steps, cycles) ** self.options.pooling)[indices]


def extract_pickled_state(attributes: dict[str, Any]) -> State:
    """The state among the `attributes` of a Darts pickle of release 0.3."""
    return attributes["shared"]


def _align_series(panel: Panel) -> tuple[pd.Timestamp, RaggedArray]:
    """The earliest time of the series that have the first one's frequency, and those series, counted from it."""
    step = panel.axis.step
    groups = [(axis, mask) for axis, mask in panel.group_by_axis(np.arange(len(panel))) if axis.step == step]
    start = min(axis.get_time(panel.starts[mask].min()) for axis, mask in groups)
    series = np.flatnonzero(np.any([mask for _, mask in groups], 0))
    shifts = sum(mask * TimeAxis(start, step).find_period(axis.start) for axis, mask in groups)
    target = panel.target.select(series)
    return start, RaggedArray.from_rows(target.values, (panel.starts + shifts)[series], (panel.ends + shifts)[series])
