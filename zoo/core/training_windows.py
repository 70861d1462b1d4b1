"""Windows together with the values that follow them, to learn from or to validate on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from zoo.core.panel import Panel
from zoo.core.ragged import RaggedArray
from zoo.core.windows import Inputs, Origins, WindowSource
from zoo.errors import InputError


@dataclass(frozen=True, eq=False)
class TrainingWindows:
    """Windows whose look-back and horizon both lie within the panel.

    Attributes:
        panel: The data.
        origins: By series, and within a series the newest first.
        lookback: Periods before an origin.
        horizon: Periods to forecast.
        shift: Periods that are skipped between the two.
    """

    panel: Panel
    origins: Origins
    lookback: int
    horizon: int
    shift: int = 0

    @classmethod
    def from_panel(
        cls,
        panel: Panel,
        lookback: int,
        horizon: int,
        first_origins: np.ndarray | None = None,
        shift: int = 0,
        stride: int = 1,
        max_per_series: int | None = None,
    ) -> Self:
        """Every window of every series. Raises `InputError` if a series is too short for one.

        Args:
            panel: The data.
            lookback: Periods before an origin.
            horizon: Periods to forecast.
            first_origins: [series]: no window starts its forecast before these periods.
            shift: Periods that are skipped before the horizon.
            stride: Periods between origins.
            max_per_series: Keep only so many of each series' newest windows.
        """
        if stride < 1:
            raise InputError(f"stride must be at least 1, not {stride}.")
        lengths, min_length = panel.target.lengths, lookback + shift + horizon
        if (too_short := lengths < min_length).any():
            raise InputError(
                f"Series {too_short.argmax()} has {lengths[too_short.argmax()]} steps, but a look-back of {lookback} "
                f"with a horizon of {horizon} needs {min_length}."
            )
        first, last = panel.starts + lookback, panel.ends - shift - horizon
        first = first if first_origins is None else np.maximum(first, first_origins)
        counts = ((last - first) // stride + 1).clip(0, max_per_series)
        series = np.repeat(np.arange(len(panel)), counts)
        ages = np.arange(len(series)) - (np.cumsum(counts) - counts)[series]
        return cls(panel, Origins(series, last[series] - stride * ages), lookback, horizon, shift)

    def __len__(self) -> int:
        return len(self.origins.period)

    def select(self, index: Any) -> Self:
        """The windows at `index`: a slice, a mask or an array of indices."""
        return replace(self, origins=self.origins.select(index))

    @cached_property
    def source(self) -> WindowSource:
        return WindowSource.from_panel(self.panel, self.origins, self.lookback, self.horizon, self.shift)

    @cached_property
    def weights(self) -> RaggedArray | None:
        """Like the target: the sample weights, and 0 where a value was not observed. None if all count alike."""
        panel, target = self.panel, self.panel.target
        if panel.weights is not None:
            return target.replace_values(panel.weights * panel.observed)
        gap_rows = np.flatnonzero(~panel.observed.all(1))
        if (gap_rows >= (target.offsets + target.starts)[target.row_series[gap_rows]] + self.lookback).any():
            return target.replace_values(panel.observed.astype(np.float32))
        return None

    @property
    def nonzero_weight_channels(self) -> np.ndarray:
        """The indices of the channels that count in a loss: all but those whose weight is always zero."""
        if self.weights is None:
            return np.arange(self.panel.channel_count)
        return np.flatnonzero(self.weights.values.any(0))

    def gather_inputs(self, channels: np.ndarray | None = None) -> Inputs:
        """The inputs of all these windows. With `channels` [B, k], only those channels of each."""
        return self.source.gather_inputs(self.origins, channels)

    def gather_targets(self, channels: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The values to forecast and their weights, each [B, horizon, channels]. `channels` is as for the inputs."""
        steps = np.arange(self.shift, self.shift + self.horizon)
        targets = self.panel.target.gather(*self.origins, steps, channels)
        if self.weights is None:
            return targets, np.ones_like(targets)
        return targets, self.weights.gather(*self.origins, steps, channels)


class Validation(NamedTuple):
    """Periods that are held out of a fit, to stop it or to choose among its settings.

    Attributes:
        panel: The held-out periods, with all the history before them.
        first_origins: [series]: the first held-out period of each.
    """

    panel: Panel
    first_origins: np.ndarray

    def build_windows(self, lookback: int, horizon: int) -> TrainingWindows:
        """Every window with this `lookback` whose `horizon` is held out."""
        return TrainingWindows.from_panel(self.panel, lookback, horizon, self.first_origins)


def hold_out(panel: Panel, first_origins: Any, validated: np.ndarray | None = None) -> tuple[Panel, Validation]:
    """Split a panel in time, into what may be learnt from and what validates.

    Args:
        panel: The data.
        first_origins: The first held-out period: one, or one for each series.
        validated: The indices of the series to validate on. None is all.
    """
    first_origins = np.broadcast_to(first_origins, len(panel))
    train = panel.select(ends=first_origins)
    if validated is None:
        return train, Validation(panel, first_origins)
    return train, Validation(panel.select(validated), first_origins[validated])
