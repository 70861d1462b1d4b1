"""The season, default horizon and default look-back of a frequency."""

from typing import NamedTuple

import pandas as pd
from pandas.tseries import offsets

_DAY = pd.Timedelta(days=1)


class FrequencyDefaults(NamedTuple):
    season: int
    horizon: int
    lookback: int


def get_frequency_defaults(freq: offsets.BaseOffset | int | None) -> FrequencyDefaults:
    """The defaults for `freq`, in periods. An integer or None means that the rows have no dates."""
    if not isinstance(freq, offsets.BaseOffset):
        return FrequencyDefaults(1, 24, 96)
    if isinstance(freq, offsets.BusinessDay):
        return FrequencyDefaults(5, 96, 96)
    start = freq.rollforward(pd.Timestamp("2001-01-01"))
    step = (start + 12 * freq - start) / 12
    if step < _DAY:
        return FrequencyDefaults(max(1, round(_DAY / step)), 96, 336)
    if step < 7 * _DAY:
        return FrequencyDefaults(7, 96, 96)
    per_year = max(1, round(365.25 * _DAY / step))
    if step < 28 * _DAY:
        return FrequencyDefaults(per_year, 24, 104)
    return FrequencyDefaults(per_year, max(per_year, 4), max(4 * per_year, 12))


def get_demand_horizon(freq: offsets.BaseOffset | None) -> int:
    """The default horizon of demand at `freq`: a month of days, a quarter of weeks, or else one season."""
    season = get_frequency_defaults(freq).season
    return {5: 23, 7: 31, 52: 13}.get(season, season)


def format_time(time: object) -> str:
    """Format the period `time`, omitting a time of day of 00:00:00."""
    return str(time).removesuffix(" 00:00:00")
