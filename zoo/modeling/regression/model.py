"""`RegressionModel`: the base of a regression from a window to its horizon.

Neighbouring windows are nearly the same, and the steps ahead have much in common. So one estimator on a sample of
the windows is both faster and more accurate than Darts' one estimator per step on all of them.
"""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from zoo.core.context import FitContext
from zoo.core.model import Model, State
from zoo.core.panel import Panel
from zoo.core.progress import ProgressCallback
from zoo.core.scaling import Scaling, normalise_windows
from zoo.core.training_windows import TrainingWindows
from zoo.core.windows import Inputs, Windows
from zoo.errors import InputError

_STEPS_PER_BATCH = 2**17
_VALIDATION_WINDOW_COUNT = 2000


class Examples(NamedTuple):
    """Windows of single channels, each normalised by its own look-back.

    Attributes:
        inputs: With a target of [B, L].
        targets: [B, H]
        weights: [B, H]. Times a squared error, they give it in units of its series' spread.
    """

    inputs: Inputs
    targets: np.ndarray
    weights: np.ndarray


class RegressionTask(NamedTuple):
    """What an estimator is fitted with.

    Attributes:
        train: The examples to learn from.
        validation: Examples to score while learning, if the model's traits have `uses_validation` and there are any.
        random: For every random choice.
        on_progress: To call with those scores.
    """

    train: Examples
    validation: Examples | None
    random: np.random.Generator
    on_progress: ProgressCallback


class RegressionModel(Model):
    """A subclass implements the four methods on its estimator. Its options derive from `TabularOptions`.

    Attributes:
        season: The periods in a season of the training data.
    """

    season = 1
    _widths = (0, 0, 0, 0)  # of the target and of the past, future and static covariates

    @abstractmethod
    def fit_estimator(self, task: RegressionTask) -> None:
        """Learn the examples of `task`."""

    @abstractmethod
    def predict_normalised(self, inputs: Inputs) -> np.ndarray:
        """[B, H], from normalised `inputs` whose target is [B, L]."""

    @abstractmethod
    def export_estimator(self) -> State:
        """All that `fit_estimator` learnt."""

    @abstractmethod
    def restore_estimator(self, state: State) -> None:
        """Take back the `state` from `export_estimator`."""

    def fit(self, panel: Panel, context: FitContext) -> None:
        """Fit the estimator to a sample of the windows of `panel`, and let it score `context.validation`."""
        panel, random = self._drop_unused_static(panel), np.random.default_rng(self.seed)
        self.season = panel.axis.season
        self._widths = panel.channel_count, panel.past.width, panel.future.width, panel.static.shape[1]
        windows = TrainingWindows.from_panel(panel, self.lookback, self.horizon)
        train, validation = _sample_examples(windows, panel, self.options.windows, random), None
        if context.validation is not None:
            held_out = context.validation._replace(panel=self._drop_unused_static(context.validation.panel))
            windows = held_out.build_windows(self.lookback, self.horizon)
            validation = _sample_examples(windows, panel, _VALIDATION_WINDOW_COUNT, np.random.default_rng(0))
        train = train._replace(weights=train.weights / train.weights.mean())
        self.fit_estimator(RegressionTask(train, validation, random, context.on_progress))

    def _drop_unused_static(self, panel: Panel) -> Panel:
        return panel if self.options.use_static_covariates else panel.drop_covariates(past=False, future=False)

    def get_batch_size(self, windows: Windows) -> int:
        """Fewer of the `windows` than by default, as each step ahead may become a row of features."""
        return max(1, _STEPS_PER_BATCH // (windows.horizon * windows.channel_count))

    def predict(self, windows: Windows) -> np.ndarray:
        """Forecast each channel of the `windows` by itself."""
        windows = windows if self._widths[3] else windows.drop_covariates(past=False, future=False)
        inputs = windows.gather_inputs(self.lookback)
        for kind, part, expected in zip(Inputs._fields[1:], inputs[1:], self._widths[1:], strict=True):
            if part.shape[-1] != expected:
                raise InputError(f"The model was fitted with {expected} {kind} covariates, not {part.shape[-1]}.")
        window_count, _, channel_count = inputs.target.shape
        z, centre, spread = normalise_windows(inputs.target)
        covariates = (part.repeat(channel_count, 0) for part in inputs[1:])
        rows = _to_float32(Inputs(z.mT.reshape(window_count * channel_count, -1), *covariates), slice(None))
        forecasts = self.predict_normalised(rows).reshape(window_count, channel_count, -1).mT
        return (forecasts * spread + centre).astype(inputs.target.dtype)[..., None]

    def export_state(self) -> State:
        """The estimator's arrays, and a "layout": the season, three widths, and the shape of the static covariates."""
        *widths, static = self._widths
        return {"layout": np.array([self.season, *widths, min(static, 1), static]), **self.export_estimator()}

    def restore_state(self, state: State) -> None:
        """Take back the `state` from `export_state`."""
        self.season, target, past, future, static_rows, static_columns = state["layout"].tolist()
        self._widths = target, past, future, static_rows * static_columns
        self.restore_estimator({name: array for name, array in state.items() if name != "layout"})


def _sample_examples(windows: TrainingWindows, train: Panel, max_count: int, random: np.random.Generator) -> Examples:
    weighted = windows.nonzero_weight_channels
    count = len(windows) * len(weighted)
    picks = np.sort(random.choice(count, min(count, max_count), replace=False))
    windows, channels = windows.select(picks // len(weighted)), weighted[picks % len(weighted), None]
    inputs, (targets, weights) = windows.gather_inputs(channels), windows.gather_targets(channels)
    z, centre, spread = normalise_windows(inputs.target[..., 0])
    # Errors count in units of the series' own spread, so a nearly flat window cannot dominate.
    series_spread = Scaling.from_series(windows.panel, train).spread[windows.origins.series[:, None], channels]
    weights = (spread / series_spread) ** 2 * weights[..., 0].astype(np.float64)
    targets = (targets[..., 0] - centre) / (spread + (spread == 0))
    is_kept = weights.any(1)
    if not is_kept.any():  # every window is constant, and will be forecast as such
        is_kept, weights = ~is_kept, weights + 1
    return Examples(_to_float32(inputs._replace(target=z), is_kept), targets[is_kept], weights[is_kept])


def _to_float32(inputs: Inputs, rows: Any) -> Inputs:
    """In one memory layout, as sums round by it, and a tree can turn the last bit into another forecast."""
    return Inputs(*(np.ascontiguousarray(part[rows], np.float32) for part in inputs))
