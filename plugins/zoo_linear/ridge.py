"""Ridge regression from each channel's centred window to its horizon, fitted on every window."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from zoo.core.context import FitContext
from zoo.core.model import Model, State, Traits
from zoo.core.panel import Panel
from zoo.core.scaling import Scaling, normalise_windows
from zoo.core.training_windows import TrainingWindows, hold_out
from zoo.core.windows import Windows
from zoo.errors import InputError
from zoo_linear.normal_equations import NormalEquations
from zoo_linear.window_sums import sum_over_windows

_PENALTIES = np.logspace(-6, 1, 15)
_HELD_OUT_SHARE = 0.2
_UNVALIDATED_PENALTY = 0.1


class Ridge(Model):
    """With no validation periods, the newest fifth of the windows chooses the settings, and then joins the fit.

    Attributes:
        coefficients: [1 or channels, lookback + 1, horizon]
    """

    traits = Traits(uses_validation=True)
    coefficients = np.zeros(0)

    def fit(self, panel: Panel, context: FitContext) -> None:
        """Choose the settings that are unset on `context.validation`, and solve on all windows of `panel`."""
        windows = TrainingWindows.from_panel(panel, self.lookback, self.horizon)
        if context.validation is None:
            penalty, individual = self._choose_settings(*_split_windows(windows))
        else:
            held_out = context.validation.build_windows(self.lookback, self.horizon)
            penalty, individual = self._choose_settings(windows, held_out)

        def solve(equations: NormalEquations) -> np.ndarray:
            return equations.solve(penalty * equations.mean_square).astype(np.float32)

        shared = solve(reduce(NormalEquations.add, _sum_by_channel(windows, panel)))
        own = (solve(equations) if equations.gram.any() else shared for equations in _sum_by_channel(windows, panel))
        self.coefficients = np.stack(list(own)) if individual else shared[None]

    def _choose_settings(self, train: TrainingWindows, held_out: TrainingWindows) -> tuple[float, bool]:
        """The penalty and `individual`: whichever are not options, by their squared error on the held-out windows."""
        penalty, individual = self.options.penalty, self.options.individual if train.panel.channel_count > 1 else False
        if not len(train) or (penalty and individual is not None):
            return penalty or _UNVALIDATED_PENALTY, bool(individual)
        penalties = np.array([penalty]) if penalty else _PENALTIES

        def compute_errors(fitted: NormalEquations, scored: NormalEquations) -> np.ndarray:
            return fitted.compute_held_out_errors(scored, penalties * fitted.mean_square)

        pooled, errors = None, np.zeros((2, len(penalties)))  # shared, and then individual
        # One channel at a time, as all channels' sums may not fit in memory.
        for pair in zip(_sum_by_channel(train, train.panel), _sum_by_channel(held_out, train.panel), strict=True):
            pooled = pair if pooled is None else (pooled[0].add(pair[0]), pooled[1].add(pair[1]))
            errors[1] += np.inf if individual is False else compute_errors(*pair)
        assert pooled is not None
        errors[0] = np.inf if individual else compute_errors(*pooled)
        if not pooled[1].gram.any():  # the held-out windows are all gaps, or constant
            return penalty or _UNVALIDATED_PENALTY, bool(individual)
        is_individual, index = np.unravel_index(errors.argmin(), errors.shape)
        return float(penalties[index]), bool(is_individual)

    def predict(self, windows: Windows) -> np.ndarray:
        """One matrix product for each channel of the `windows`."""
        coefficients = self.coefficients
        if len(coefficients) not in (1, windows.channel_count):
            raise InputError(f"ridge has weights for {len(coefficients)} components, not for {windows.channel_count}.")
        z, centre, spread = normalise_windows(windows.gather_history(self.lookback))
        forecasts = np.ascontiguousarray(z.transpose(2, 0, 1)) @ coefficients[:, :-1] + coefficients[:, -1:]
        return (forecasts.transpose(1, 2, 0) * spread + centre)[..., None]

    @property
    def parameter_count(self) -> int:
        return self.coefficients.size

    def export_state(self) -> State:
        """The `coefficients`."""
        return {"coefficients": self.coefficients}

    def restore_state(self, state: State) -> None:
        """Take back the `state` from `export_state`."""
        self.coefficients = state["coefficients"]


def _split_windows(windows: TrainingWindows) -> tuple[TrainingWindows, TrainingWindows]:
    """Each series' older windows and its newest ones, with no target in common."""
    held_out_counts = np.ceil(_HELD_OUT_SHARE * np.bincount(windows.origins.series)).astype(int)
    train, validation = hold_out(windows.panel, windows.panel.ends - windows.horizon + 1 - held_out_counts)
    is_older = windows.origins.period + windows.horizon <= train.ends[windows.origins.series]
    return windows.select(is_older), validation.build_windows(windows.lookback, windows.horizon)


def _sum_by_channel(windows: TrainingWindows, train: Panel) -> Iterator[NormalEquations]:
    """Each series counts in units of its own spread, or of that of the training series which it continues."""
    target, origins = windows.panel.target, windows.origins
    centre, spread = Scaling.from_series(windows.panel).centre, Scaling.from_series(windows.panel, train).spread
    rows = target.offsets[origins.series] + origins.period
    for channel in range(target.width):
        values = target.values[:, channel].astype(np.float64) - centre[target.row_series, channel]
        weights = np.zeros(len(values) - windows.lookback - windows.horizon + 1)  # none for a window across two series
        weights[rows - windows.lookback] = _weigh_windows(windows, rows, channel)
        yield sum_over_windows(values / spread[target.row_series, channel], weights, windows.lookback)


def _weigh_windows(windows: TrainingWindows, rows: np.ndarray, channel: int) -> np.ndarray:
    """The mean weight of a window's targets. One with a gap among them is left out, unless most have one."""
    if windows.weights is None:
        return np.ones(len(rows))
    target_weights = sliding_window_view(windows.weights.values[:, channel].copy(), windows.horizon)
    mean = target_weights.mean(1, dtype=np.float64)[rows]
    without_gaps = mean * (target_weights.min(1)[rows] > 0)
    return without_gaps if 2 * without_gaps.sum() >= mean.sum() else mean
