"""Selects calendar features by the frequency and the length of the history, and counts public holidays."""

import numpy as np
import pandas as pd

from zoo.errors import InputError
from zoo.io.dataset import Dataset

_MAX_TESTED_SERIES = 1000
_SIGNIFICANCE_LEVEL = 0.01


def find_suitable_fields(times: pd.Index) -> list[str]:
    """The calendar fields that vary between `times` and whose cycle repeats in them. Any other would overfit."""
    if not isinstance(times, pd.DatetimeIndex) or len(times) < 2:
        return []
    span_days = (times[-1] - times[0]) / pd.Timedelta(days=1)
    step_days = span_days / (len(times) - 1)
    is_suitable = {
        "hour": step_days < 1 and span_days >= 3,
        "weekday": step_days < 2 and span_days >= 14,
        "day": step_days < 2 and span_days >= 180,
        "month": step_days < 100 and span_days >= 400,
    }
    return [name for name in is_suitable if is_suitable[name]]


def select_calendar_fields(dataset: Dataset) -> list[str]:
    """The suitable fields, but "day" only if `dataset` depends on it, as its 31 categories overfit most easily."""
    return [name for name in find_suitable_fields(dataset.times) if name != "day" or _depends_on_day_of_month(dataset)]


def _depends_on_day_of_month(dataset: Dataset) -> bool:
    """A rank test on the deviations of the series' mean from that of the same weekday in the adjacent weeks."""
    frame = dataset.select_indices(np.arange(0, len(dataset.ids), 1 + len(dataset.ids) // _MAX_TESTED_SERIES)).frame
    level = ((frame - frame.mean()) / frame.std()).mean(axis=1).resample("D").mean().dropna()
    baseline = level.groupby(level.index.dayofweek).transform(lambda days: days.rolling(5, 1, center=True).mean())
    deviations = (level - baseline).round(9)
    return deviations.nunique() > 1 and compute_kruskal_p_value(deviations, level.index.day) < _SIGNIFICANCE_LEVEL


def compute_kruskal_p_value(values: pd.Series, groups: pd.Index) -> float:
    """The Kruskal-Wallis test of `values` by `groups`, with ties corrected, without the slow import of scipy.stats."""
    from scipy.special import chdtrc

    ranks = values.rank() - (len(values) + 1) / 2
    by_group = ranks.groupby(groups)
    statistic = (by_group.sum() ** 2 / by_group.size()).sum() / ranks.var()
    return float(chdtrc(by_group.ngroups - 1, statistic))


def count_holidays(times: pd.Index, country_code: str) -> np.ndarray:
    """The number of public holidays in each period of `times`, for a `country_code` such as "FR" or "DE-BY"."""
    import holidays

    if not isinstance(times, pd.DatetimeIndex):
        raise InputError("--holidays needs dates, but the times are plain numbers.")
    country, _, subdivision = country_code.partition("-")
    years, day = range(times[0].year - 1, times[-1].year + 2), pd.Timedelta(days=1)
    days = pd.DatetimeIndex(sorted(holidays.country_holidays(country, subdiv=subdivision or None, years=years)))
    is_labelled_by_end = times.freq.name.startswith(("ME", "QE", "YE"))
    starts = (times - times.freq + day if is_labelled_by_end else times).normalize()
    ends = np.maximum(starts + day, (times + (day if is_labelled_by_end else times.freq)).normalize())
    return days.searchsorted(ends) - days.searchsorted(starts)
