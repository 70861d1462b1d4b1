"""Period numbers and the times that they stand for."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from zoo.frequency import get_frequency_defaults


@dataclass(frozen=True)
class TimeAxis:
    """A regular axis without bounds, so that a period may lie before the data or after it.

    Attributes:
        start: The time of period 0: a `pd.Timestamp`, or an integer for undated data.
        step: A pandas offset, or an integer for undated data.
    """

    start: Any
    step: Any

    @classmethod
    def from_index(cls, index: pd.Index) -> Self:
        """The axis whose period 0 is the first of `index`, a `DatetimeIndex` with a frequency or a `RangeIndex`."""
        return cls(index[0], index.freq) if isinstance(index, pd.DatetimeIndex) else cls(index.start, index.step)

    @property
    def is_dated(self) -> bool:
        return isinstance(self.start, pd.Timestamp)

    @property
    def season(self) -> int:
        """The periods in the main seasonal cycle; 1 if there is none."""
        return get_frequency_defaults(self.step).season

    def get_time(self, period: int) -> Any:
        """The time at which `period` starts."""
        if period < 0:  # the last step is forwards, as backwards a business hour ends up at closing time
            return self.start + int(period - 1) * self.step + self.step
        return self.start + int(period) * self.step if period else self.start

    def get_times(self, start: int, end: int) -> pd.Index:
        """The times of the periods from `start` up to, but without, `end`."""
        if self.is_dated:
            return pd.date_range(self.get_time(start), periods=int(end - start), freq=self.step)
        return pd.RangeIndex(self.get_time(start), self.get_time(end), self.step)

    def find_period(self, time: Any) -> int:
        """The last period that starts at or before `time`. Found by bisection, as months differ in length."""
        bound = 1
        while self.get_time(bound) <= time if time >= self.start else self.get_time(-bound) > time:
            bound *= 2
        periods = range(bound) if time >= self.start else range(-bound, 0)
        return periods[bisect_right(periods, time, key=self.get_time) - 1]
