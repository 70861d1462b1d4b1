"""The last value, or the last season, repeated."""

import numpy as np

from zoo.core.extrapolation import repeat_seasonal_mean
from zoo.core.time_axis import TimeAxis
from zoo.core.windows import Windows
from zoo.modeling.local import LocalModel


class Naive(LocalModel):
    """Repeats the mean of the newest values: a season of one period."""

    parameter_count = 0

    def get_season(self, axis: TimeAxis) -> int:
        """The periods that are repeated, for data on this `axis`."""
        return 1

    def get_min_history(self, axis: TimeAxis) -> int:
        """The values that are averaged, on any `axis`."""
        return self.options.mean_of

    def predict(self, windows: Windows) -> np.ndarray:
        """The mean of each phase over the newest seasons of the `windows`."""
        history = windows.gather_history(self.get_min_history(windows.axis))
        return repeat_seasonal_mean(history, self.get_season(windows.axis), windows.horizon)[..., None]


class SeasonalNaive(Naive):
    """Repeats the mean of the newest seasons."""

    def get_season(self, axis: TimeAxis) -> int:
        """The option, or else the season of the `axis`."""
        return self.options.season or axis.season

    def get_min_history(self, axis: TimeAxis) -> int:
        """The seasons that are averaged, for data on this `axis`."""
        return self.options.seasons * self.get_season(axis)
