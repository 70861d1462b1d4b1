"""The properties of the data from which a portfolio is chosen."""

from typing import NamedTuple, Self

import pandas as pd

from zoo.core.panel import Panel
from zoo.frequency import get_frequency_defaults
from zoo_auto.options import AutoOptions

_YEAR = pd.Timedelta(days=365)


class DataProfile(NamedTuple):
    """The size and kind of the training data.

    Attributes:
        length: Training periods of the longest series.
        years: The time that they span. 0 for undated data.
        max_lookback: The longest that a member can have.
        default_lookback: That of the frequency, and at most `max_lookback`.
        channel_count: Of each series.
        series_count: In the training data.
        window_count: How many forecasts, each of all channels, follow the fit.
        has_covariates: Of any kind.
        has_numeric_future: Whether a future covariate is a number, such as a price, and not a calendar category.
    """

    length: int
    years: float
    max_lookback: int
    default_lookback: int
    channel_count: int
    series_count: int
    window_count: int
    has_covariates: bool = False
    has_numeric_future: bool = False

    @classmethod
    def from_panel(cls, train: Panel, options: AutoOptions, lookback: int, horizon: int, window_count: int) -> Self:
        """Of `train`, for an ensemble with these `options`, `lookback` and `horizon`, and this `window_count`."""
        axis, lengths = train.axis, train.target.lengths
        length, years = int(lengths.max()), 0.0
        if axis.is_dated:
            first_duration = axis.get_time(train.ends[0] - 1) - axis.get_time(train.starts[0])
            years = length * (first_duration / int(lengths[0]) / _YEAR)
        max_lookback = min(lookback, length - horizon)
        has_static = options.use_static_covariates and train.static.shape[1]
        return cls(
            length=length,
            years=years,
            max_lookback=max_lookback,
            default_lookback=min(get_frequency_defaults(axis.step).lookback, max_lookback),
            channel_count=train.channel_count,
            series_count=len(train),
            window_count=window_count,
            has_covariates=bool(has_static or train.past.width or train.future.width),
            has_numeric_future=bool(train.future.width) and 0 in (options.future_categories or (0,)),
        )
