"""The windows on which members are compared: a sample whose size does not grow with the data."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from zoo.core.panel import Panel
from zoo.core.scaling import Scaling
from zoo.core.training_windows import TrainingWindows, Validation, hold_out
from zoo.core.windows import Origins, Windows
from zoo_auto.residual_quantiles import compute_recent_spreads

_MAX_CHANNEL_WINDOWS, _MIN_WINDOWS, _MAX_VALUES = 8000, 8, 2**20
_MIN_TRAINING_LOOKBACK = 8
PRETRAINED_CHANNEL_WINDOWS = 256
"""How many windows of single channels a pretrained member forecasts, to be validated or calibrated."""


class Split(NamedTuple):
    """The data of one selection.

    Attributes:
        train: What the members are fitted to.
        validation: What they forecast. Every origin has a whole look-back before it.
        is_held_out: If false, the series were too short to hold anything out, and the forecasts are in-sample.
    """

    train: Panel
    validation: Validation
    is_held_out: bool = True


def split_panel(panel: Panel, validation: Validation | None, lookback: int, horizon: int) -> Split:
    """Raises `InputError` if a series is shorter than one window.

    Args:
        panel: The training data.
        validation: If None, the newest fifth is held out of each series that can spare a horizon.
        lookback: The longest look-back of any member.
        horizon: Periods in a forecast.
    """
    TrainingWindows.from_panel(panel if validation is None else validation.panel, lookback, horizon, max_per_series=1)
    if validation is not None:
        first_origins = np.maximum(validation.first_origins, validation.panel.starts + lookback)
        return Split(panel, validation._replace(first_origins=first_origins))
    lengths = panel.target.lengths
    train_lengths = np.maximum(lengths - np.maximum(horizon, lengths // 5), lookback)
    can_hold_out = train_lengths >= horizon + min(lookback, max(lookback // 2, _MIN_TRAINING_LOOKBACK))
    if not can_hold_out.any():
        return Split(panel, Validation(panel, panel.ends - horizon), is_held_out=False)
    first_origins = np.where(can_hold_out, panel.starts + train_lengths, panel.ends)
    train, validation = hold_out(panel, first_origins, np.flatnonzero(can_hold_out))
    # A network keeps the covariate scaling of its first fit, so that has to cover the periods of its refit too.
    return Split(replace(train, past=panel.past), validation)


class ValidationSample:
    """Validation windows in random order, so that any prefix is a sample too. Only some steps ahead are scored.

    Args:
        split: The data.
        lookback: The longest look-back of any member.
        horizon: Periods in a forecast.
        output_count: How many quantile levels a forecast has, or 1.

    Attributes:
        windows: The N windows to forecast.
        pretrained_count: How many of them a pretrained member forecasts.
        leads: The steps ahead, from 0, that are scored.
        spreads: [N, 1, channels]: the recent spread of each window.
    """

    def __init__(self, split: Split, lookback: int, horizon: int, output_count: int) -> None:
        self.split, (panel, first_origins) = split, split.validation
        random, channel_count = np.random.default_rng(0), panel.channel_count
        counts = (panel.ends - horizon + 1 - first_origins).clip(0)
        size = min(counts.sum(), max(_MIN_WINDOWS, _MAX_CHANNEL_WINDOWS // channel_count))
        picks = random.choice(counts.sum(), size, replace=False)
        series = np.searchsorted(counts.cumsum(), picks, "right")
        origins = Origins(series, first_origins[series] + picks - (counts.cumsum() - counts)[series])
        self.windows = Windows(panel, origins, horizon)
        self.pretrained_count = min(size, max(_MIN_WINDOWS, PRETRAINED_CHANNEL_WINDOWS // channel_count))
        self.leads = np.sort(
            random.permutation(horizon)[: max(1, _MAX_VALUES // (size * channel_count * output_count))]
        )
        self.spreads = compute_recent_spreads(self.windows, lookback)

        scored_windows = TrainingWindows(panel, origins, lookback, horizon)
        self._actuals, self._weights = (part[:, self.leads] for part in scored_windows.gather_targets())
        self._series_spreads = Scaling.from_series(panel, split.train).spread[series, None]
        horizons_per_series = float(np.mean((counts - 1) / horizon + 1))
        # Series are correlated, so many of them count as the square root of their number.
        self._max_effective_count = (
            horizons_per_series * (len(panel) * len(scored_windows.nonzero_weight_channels)) ** 0.5
        )

    def estimate_effective_count(self, window_count: int) -> float:
        """How many independent out-of-sample windows the first `window_count` windows are worth."""
        if not self.split.is_held_out or not self._weights[:window_count].any():
            return 0
        return min(self._max_effective_count, window_count * self.windows.channel_count**0.5)

    def compute_residuals(self, points: np.ndarray) -> np.ndarray:
        """Actuals less `points` [n, leads, channels], in units of the recent spread. NaN where uninformative."""
        spreads, count = self.spreads[: len(points)], len(points)
        is_informative = (self._weights[:count] > 0) & (spreads > 0) & self.split.is_held_out
        return (self._actuals[:count] - points) / np.where(is_informative, spreads, np.nan)

    def compute_errors(self, forecasts: np.ndarray) -> np.ndarray:
        """[channels, values, outputs]: `forecasts` [n, leads, channels, outputs] less actuals, in series' spreads.

        They are weighted so that their mean loss is that of the observed values alone.
        """
        count, _, channel_count, output_count = forecasts.shape
        weights = self._weights[:count] / (self._weights[:count].mean() or 1)
        factors = (weights if output_count > 1 else np.sqrt(weights)) / self._series_spreads[:count]
        errors = (forecasts - self._actuals[:count, ..., None]) * factors[..., None]
        return np.moveaxis(errors, 2, 0).reshape(channel_count, -1, output_count).astype(np.float32)
