"""Covariance as a function of the lag. Time scales are in days, with the long cycle scaled to one year."""

from typing import NamedTuple, Self

import numpy as np
from pandas.tseries.offsets import BaseOffset

from zoo.frequency import get_frequency_defaults

_DAYS_PER_YEAR = 365.25
_MEAN_VARIANCE = 10  # a wide prior on the unknown mean


class Cycles(NamedTuple):
    """The two seasonal cycles: a week and a year for daily data, a day and a week for finer data.

    Attributes:
        short: Periods in the short cycle, or 1 if there is none.
        long: Periods in the long cycle.
        is_periodic: If false, the long cycle does not repeat, and only sets the time scale.
    """

    short: int
    long: float
    is_periodic: bool = True

    @classmethod
    def from_frequency(cls, frequency: BaseOffset | int) -> Self:
        """For data of this `frequency`, which is an integer for undated data."""
        if not isinstance(frequency, BaseOffset):
            return cls(1, _DAYS_PER_YEAR, is_periodic=False)
        start, season = frequency.rollforward(np.datetime64("2001-01-01")), get_frequency_defaults(frequency).season
        step_days = (start + 60 * frequency - start).total_seconds() / 60 / 86_400
        if step_days < 1:
            return cls(season, 7 * season)
        if step_days < 7:
            return cls(season if step_days < 2 else 1, _DAYS_PER_YEAR / step_days)
        return cls(1, _DAYS_PER_YEAR / step_days if step_days < 28 else season, is_periodic=season > 1)

    def compute_decay(self, lags: np.ndarray, scale_days: float) -> np.ndarray:
        """The exponential kernel at `lags`, with a length scale of `scale_days`."""
        return np.exp(-self._convert_to_days(lags) / scale_days)

    def compute_weekly(self, lags: np.ndarray) -> np.ndarray:
        """1 at the `lags` that are whole short cycles, and otherwise 0."""
        return (lags % self.short == 0) * (self.short > 1)

    def compute_yearly(self, lags: np.ndarray, scale_days: float) -> np.ndarray:
        """The Matérn 3/2 kernel of `lags` modulo the long cycle, with length scale `scale_days`, and a slow decay."""
        half_year = _DAYS_PER_YEAR / 2
        phase_days = np.abs((self._convert_to_days(lags) + half_year) % _DAYS_PER_YEAR - half_year)
        distance = np.sqrt(3) * phase_days / scale_days
        return (1 + distance) * np.exp(-distance) * self.compute_decay(lags, 15 * _DAYS_PER_YEAR) * self.is_periodic

    def compute_noise(self, lags: np.ndarray) -> np.ndarray:
        """The white-noise kernel at `lags`. A longer period averages out more of the noise."""
        return (lags == 0) * min(1, self.long / _DAYS_PER_YEAR)

    def _convert_to_days(self, lags: np.ndarray) -> np.ndarray:
        return lags * _DAYS_PER_YEAR / self.long


def compute_series_kernel(cycles: Cycles, lags: np.ndarray) -> np.ndarray:
    """The noise-free covariance of one series with these `cycles`, at `lags`.

    It adds a drifting level, short-term variation, a yearly season, and a weekly one that varies over the year.
    """
    yearly, weekly = cycles.compute_yearly(lags, 30), cycles.compute_weekly(lags)
    level = _MEAN_VARIANCE + 0.5 * cycles.compute_decay(lags, 300) + 0.3 * cycles.compute_decay(lags, 6)
    return level + 0.5 * yearly + weekly * (0.5 * cycles.compute_decay(lags, 500) + 0.2 * yearly)


def compute_shared_season_kernel(cycles: Cycles, lags: np.ndarray) -> np.ndarray:
    """The covariance at `lags` of the part of the mean of all series that repeats with the long one of `cycles`."""
    detail = cycles.compute_yearly(lags, 5) + cycles.compute_weekly(lags) * cycles.compute_yearly(lags, 20)
    return cycles.compute_yearly(lags, 30) + 0.05 * detail


def compute_shared_residual_kernel(cycles: Cycles, lags: np.ndarray) -> np.ndarray:
    """The covariance at `lags` of the rest of that mean, which each series models itself, for these `cycles`."""
    level = _MEAN_VARIANCE + 0.3 * cycles.compute_decay(lags, 300) + 0.2 * cycles.compute_decay(lags, 10)
    weekly = 0.5 * cycles.compute_weekly(lags) * cycles.compute_decay(lags, 500)
    return level + weekly + 0.4 * cycles.compute_noise(lags)
