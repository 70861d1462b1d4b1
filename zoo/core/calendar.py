"""Calendar features: as category codes, as ratios, and relative to Easter."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dateutil.easter import easter

from zoo.core.panel import Panel


class CalendarField(NamedTuple):
    """A cyclic part of a date.

    Attributes:
        category_count: How many values it takes.
        encode: Gives its code, from 0, for each time of a `DatetimeIndex`.
    """

    category_count: int
    encode: Callable[[pd.DatetimeIndex], Any]


CALENDAR_FIELDS = {
    "hour": CalendarField(24, lambda times: times.hour),
    "weekday": CalendarField(7, lambda times: times.dayofweek),
    "day": CalendarField(31, lambda times: times.day - 1),
    "day of year": CalendarField(366, lambda times: times.dayofyear - 1),
    "month": CalendarField(12, lambda times: times.month - 1),
}
CALENDAR_FEATURES = ("hour", "weekday", "day", "day of year")
"""The fields that a network with the `calendar` option reads."""


def compute_calendar_features(times: pd.Index) -> np.ndarray:
    """[times, 4]: the `CALENDAR_FEATURES` of `times` in [−0.5, 0.5], or zeros if they are not dates."""
    if not isinstance(times, pd.DatetimeIndex):
        return np.zeros((len(times), len(CALENDAR_FEATURES)))
    fields = (CALENDAR_FIELDS[name] for name in CALENDAR_FEATURES)
    return np.stack([np.asarray(encode(times)) / (count - 1) for count, encode in fields], 1) - 0.5


def gather_calendar_features(panel: Panel, series: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """[B, …, 4]: the features of `periods` [B, …], each on the axis of its `series` [B] of `panel`."""
    features = np.empty((*periods.shape, len(CALENDAR_FEATURES)), panel.target.values.dtype)
    for axis, mask in panel.group_by_axis(series):
        first, last = periods[mask].min(), periods[mask].max()
        features[mask] = compute_calendar_features(axis.get_times(first, last + 1))[periods[mask] - first]
    return features


def count_days_from_easter(days: np.ndarray, method: int) -> np.ndarray:
    """How far each of `days` (`datetime64`) lies after Easter Sunday of its year, by dateutil's Easter `method`."""
    days = days.astype("datetime64[D]")
    years, year_indices = np.unique(days.astype("datetime64[Y]"), return_inverse=True)
    sundays = np.array([easter(year.item().year, method) for year in years], "datetime64[D]")
    return (days - sundays[year_indices]).astype(int)
