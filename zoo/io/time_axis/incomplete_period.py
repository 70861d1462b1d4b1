"""Detect an export that was made during its last period, which would look like a drop in demand."""

import numpy as np
import pandas as pd
from pandas.tseries import offsets

_REFERENCE_PERIOD_COUNT = 8


def is_last_period_incomplete(times: pd.Series, positions: np.ndarray, axis: pd.Index) -> bool:
    """Return whether the rows of the last day or sub-daily period end well before those of comparable periods.

    Args:
        times: The time of each row with a value.
        positions: The index in `axis` of each of those rows.
        axis: The period labels.
    """
    freq = getattr(axis, "freq", None)
    if not isinstance(freq, offsets.Tick | offsets.Day | offsets.BusinessDay):
        return False
    last_position = positions.max()
    periods_per_week = {"D": 7, "B": 5}.get(freq.freqstr, 1)
    recent_times = pd.DatetimeIndex(
        times[positions >= max(0, last_position - _REFERENCE_PERIOD_COUNT * periods_per_week)].unique()
    )
    periods = axis.searchsorted(recent_times, side="right") - 1
    rows = pd.DataFrame({"lag": last_position - periods, "elapsed": recent_times - axis[periods]})
    last_elapsed, reference_rows = rows["elapsed"][rows["lag"] == 0].max(), rows[rows["lag"] > 0]
    same_weekday = reference_rows[reference_rows["lag"] % periods_per_week == 0]  # hours vary by weekday
    reference_rows = same_weekday if same_weekday["lag"].nunique() >= 2 else reference_rows
    reference_ends = reference_rows.groupby("lag")["elapsed"].max()
    if len(reference_ends) < 2 or (reference_ends <= last_elapsed).any():
        return False
    is_later = reference_rows["elapsed"] > last_elapsed
    # With random arrival times, a few absent rows are not significant.
    return bool(reference_ends.nunique() == 1 or (is_later.mean() > 0.15 and is_later.sum() >= 5 * len(reference_ends)))
